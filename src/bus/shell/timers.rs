//! What an entity does when its alarms ring.

use std::sync::atomic::Ordering;

use super::Entity;
use crate::bus::fragment::CatchUp;
use crate::call::Call;
use crate::time::Time;

impl Entity {
    /// For a call that looks at only some fragments, and must not miss what is due in the others.
    pub(super) fn play_overdue(&self, call: &mut Call<'_>) {
        if self.alarm.due() <= call.now {
            self.play_deadlines(call);
        }
    }

    #[cold]
    pub(super) fn play_deadlines(&self, call: &mut Call<'_>) {
        let due = |index: usize| Time(self.cells[index].due.load(Ordering::SeqCst));
        for index in 0..self.cells.len() {
            if due(index) <= call.now {
                self.with(index, CatchUp::All, call, |_| ());
            }
        }
        let next = || (0..self.cells.len()).map(due).min().unwrap_or(Time::NEVER);
        self.alarm.reset(&self.broker.services.clock, next);
        call.recheck_timer(self.alarm.due());
    }

    /// Ids have expired, which frees the shards' memory and may let a stalled forward in.
    pub(super) fn forget_ids(&self) {
        let mut call = Call::internal(&self.broker.services);
        self.id_alarm.stop(&self.broker.services.clock);
        let next = self.shards.as_ref().map_or(Time::NEVER, |shards| shards.trim(call.now));
        self.id_alarm.expect(next, &self.broker.services.clock);
        self.broker.retry_stalled_forwards(&mut call);
    }

    /// Asks to have the stalled forwards tried again when this entity next has more room.
    pub(crate) fn report_room(&self) {
        let mut frees_ids = self.shards.as_ref().map_or(Time::NEVER, |shards| shards.full_until());
        for cell in &self.cells {
            let mut guarded = cell.guarded.lock();
            guarded.awaits_less_than = guarded.fragment.bytes();
            frees_ids = frees_ids.min(guarded.fragment.index_full_until());
        }
        self.id_alarm.expect(frees_ids, &self.broker.services.clock);
    }
}
