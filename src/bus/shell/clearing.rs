//! Emptying queues and topics while their handles stay open.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::broker::Broker;
use super::entity::Entity;
use crate::call::Call;

impl Broker {
    /// Hold the lock of administration, so that no subscription comes or goes meanwhile.
    pub(crate) fn clear(&self, entities: &[Arc<Entity>], call: &mut Call<'_>) {
        // A forward could otherwise carry a message into an entity that is already empty.
        let _no_forwarding = self.forwarder.pause();
        for entity in entities {
            entity.forget_messages(call);
            // The ids go second. A send that comes between then keeps its message and loses its id,
            // where the other order would leave an id that drops the retry of a forgotten message.
            entity.forget_shared_ids();
            entity.end_outages(call);
        }
    }
}

impl Entity {
    fn forget_messages(&self, call: &mut Call<'_>) {
        let queues = self.queues();
        self.fragments.change_each(call, |_, guarded, _| {
            for queue in &queues {
                let states = guarded.fragment.count_session_states(queue.config().slot);
                queue.session_states.fetch_sub(states, Ordering::Relaxed);
            }
            guarded.fragment.clear()
        });
    }

    /// Forgets the ids that no one fragment keeps: those in the shards, and those on disk.
    fn forget_shared_ids(&self) {
        if let Some(shards) = &self.shards {
            shards.clear(&self.top_level.config());
        }
        self.erase_ids();
    }

    fn end_outages(&self, call: &mut Call<'_>) {
        // Ending an outage wakes every receiver, who then loses its place in line.
        if self.fragments.are_all_up() {
            return;
        }
        let queues = self.queues();
        let is_down = false;
        for index in self.fragments.indexes() {
            self.fragments.set_down(index, is_down, &queues, call);
        }
    }
}
