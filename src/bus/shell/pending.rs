//! Messages that have been delivered, and whose receiver is still waiting for the disk.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::entity::Entity;
use crate::bus::model::address::Requester;
use crate::bus::model::received::ReceivedMessage;

/// A namespace's deliveries that have not reached their receivers. They are listed so that closing
/// can take them back, since their receives may never be polled again.
#[derive(Default)]
pub(crate) struct PendingDeliveries {
    list: Mutex<DeliveryList>,
}

#[derive(Default)]
struct DeliveryList {
    last_id: u64,
    by_id: HashMap<u64, UnconfirmedDelivery>,
}

struct UnconfirmedDelivery {
    entity: Weak<Entity>,
    requester: Requester,
    messages: Vec<ReceivedMessage>,
}

/// One receive's place in the list. If it is dropped before `hand_over`, the messages go back as
/// they were.
pub(super) struct PendingDelivery<'a> {
    deliveries: &'a PendingDeliveries,
    id: u64,
}

impl PendingDeliveries {
    pub(super) fn add(
        &self,
        entity: &Arc<Entity>,
        requester: &Requester,
        messages: &[ReceivedMessage],
    ) -> PendingDelivery<'_> {
        let delivery = UnconfirmedDelivery {
            entity: Arc::downgrade(entity),
            requester: requester.clone(),
            messages: messages.to_vec(),
        };
        let mut list = self.list.lock();
        list.last_id += 1;
        let id = list.last_id;
        list.by_id.insert(id, delivery);
        PendingDelivery { deliveries: self, id }
    }

    pub(crate) fn undo_all(&self) {
        let deliveries = std::mem::take(&mut self.list.lock().by_id);
        deliveries.into_values().for_each(UnconfirmedDelivery::undo);
    }
}

impl UnconfirmedDelivery {
    fn undo(self) {
        // An entity that has been deleted has nowhere to put the messages.
        if let Some(entity) = self.entity.upgrade() {
            entity.undo_deliveries(&self.requester, &self.messages);
        }
    }
}

impl PendingDelivery<'_> {
    /// False if closing has taken the messages back.
    pub(super) fn hand_over(self) -> bool {
        self.take().is_some()
    }

    fn take(&self) -> Option<UnconfirmedDelivery> {
        self.deliveries.list.lock().by_id.remove(&self.id)
    }
}

impl Drop for PendingDelivery<'_> {
    fn drop(&mut self) {
        if let Some(delivery) = self.take() {
            delivery.undo();
        }
    }
}
