//! The queues that a fragment has a share of, by slot.

use std::sync::Arc;

use super::context::Context;
use super::queue::QueueState;
use crate::bus::model::address::{Requester, SubQueueId};
use crate::bus::model::config::Config;

/// The slot of the queue or topic itself. Subscriptions have the slots after it.
pub(super) const TOP_LEVEL_SLOT: u32 = 0;

pub(super) struct Queues {
    /// The queue's messages, or the topic's scheduled ones.
    pub(super) top_level: QueueState,
    /// A deleted subscription leaves its slot empty, until a new one takes it.
    subscriptions: Vec<Option<QueueState>>,
    /// How many of the queues require sessions.
    with_sessions: usize,
}

impl Queues {
    pub(super) fn new(config: Arc<Config>, context: &Context) -> Queues {
        let with_sessions = if config.settings.requires_session { 1 } else { 0 };
        let top_level = QueueState::new(config, context);
        Queues { top_level, subscriptions: Vec::new(), with_sessions }
    }

    pub(super) fn get(&self, slot: u32) -> Option<&QueueState> {
        match slot {
            TOP_LEVEL_SLOT => Some(&self.top_level),
            _ => self.subscriptions.get(subscription_index(slot))?.as_ref(),
        }
    }

    pub(super) fn get_mut(&mut self, slot: u32) -> Option<&mut QueueState> {
        match slot {
            TOP_LEVEL_SLOT => Some(&mut self.top_level),
            _ => self.subscriptions.get_mut(subscription_index(slot))?.as_mut(),
        }
    }

    /// The queue of a requester whose request has been checked.
    pub(super) fn of(&mut self, requester: &Requester) -> &mut QueueState {
        self.get_mut(requester.subqueue.slot).expect("the request's checks found its queue")
    }

    /// The queue that has this message, if the message is still there.
    pub(super) fn holding(&mut self, subqueue: SubQueueId, number: u64) -> Option<&mut QueueState> {
        self.get_mut(subqueue.slot).filter(|queue| queue.entry(subqueue.kind, number).is_some())
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &QueueState> {
        std::iter::once(&self.top_level).chain(self.subscriptions.iter().flatten())
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut QueueState> {
        std::iter::once(&mut self.top_level).chain(self.subscriptions.iter_mut().flatten())
    }

    pub(super) fn count_with_sessions(&self) -> usize {
        self.with_sessions
    }

    /// The subscription's slot must be empty.
    pub(super) fn add_subscription(&mut self, subscription: QueueState) {
        let index = subscription_index(subscription.config.slot);
        if index >= self.subscriptions.len() {
            self.subscriptions.resize_with(index + 1, || None);
        }
        if subscription.config.settings.requires_session {
            self.with_sessions += 1;
        }
        self.subscriptions[index] = Some(subscription);
    }

    pub(super) fn remove_subscription(&mut self, slot: u32) -> Option<QueueState> {
        let subscription = self.subscriptions.get_mut(subscription_index(slot))?.take()?;
        if subscription.config.settings.requires_session {
            self.with_sessions -= 1;
        }
        Some(subscription)
    }
}

fn subscription_index(slot: u32) -> usize {
    slot as usize - 1
}
