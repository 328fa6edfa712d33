//! Messages that have been delivered, and whose receiver is waiting for the disk.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::Entity;
use crate::bus::client::link::ReceiverLink;
use crate::bus::model::address::Requester;
use crate::bus::model::received::ReceivedMessage;

/// A namespace's deliveries that have not reached their receivers. They are listed so that closing
/// can take them back, since their receives may never be polled again.
#[derive(Default)]
pub(crate) struct PendingDeliveries(Mutex<(u64, HashMap<u64, Delivery>)>);

struct Delivery {
    entity: Weak<Entity>,
    requester: Requester,
    messages: Vec<ReceivedMessage>,
}

/// If the receive is dropped before `hand_over`, the messages go back as they were.
pub(crate) struct Pending<'a>(&'a PendingDeliveries, u64);

impl PendingDeliveries {
    pub(crate) fn add(&self, link: &ReceiverLink, messages: &[ReceivedMessage]) -> Pending<'_> {
        let (entity, requester) = (Arc::downgrade(&link.entity), link.requester.clone());
        let delivery = Delivery { entity, requester, messages: messages.to_vec() };
        let (serial, all) = &mut *self.0.lock();
        *serial += 1;
        all.insert(*serial, delivery);
        Pending(self, *serial)
    }

    pub(crate) fn undo_all(&self) {
        let all = std::mem::take(&mut self.0.lock().1);
        all.into_values().for_each(Delivery::undo);
    }
}

impl Delivery {
    fn undo(self) {
        self.entity.upgrade().inspect(|own| own.undo_deliveries(&self.requester, &self.messages));
    }
}

impl Pending<'_> {
    fn take(&self) -> Option<Delivery> {
        self.0.0.lock().1.remove(&self.1)
    }

    /// False if closing has taken the messages back.
    pub(crate) fn hand_over(self) -> bool {
        self.take().is_some()
    }
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        self.take().into_iter().for_each(Delivery::undo);
    }
}
