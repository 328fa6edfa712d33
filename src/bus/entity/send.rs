//! A send's way through the shell: route, lock one fragment, store.

use std::sync::atomic::Ordering;

use super::Entity;
use super::shards::{LockedShards, shared};
use crate::bus::call::Call;
use crate::bus::fragment::{Need, Trail, not_found};
use crate::bus::receipt::Receipt;
use crate::error::{ErrorKind, Result};
use crate::message::Message;
use crate::routing::fragment_of_sequence_number;

impl Entity {
    /// Stores all of the messages or none.
    #[inline(always)]
    pub(crate) fn send(
        &self,
        batch: impl AsRef<[Message]> + IntoIterator<Item = Message>,
        trail: &Trail,
        call: &mut Call<'_>,
        mut report: impl FnMut(Receipt),
    ) -> Result<()> {
        let messages = batch.as_ref();
        let keyed = self.fixed.batch_key(messages)?.map(|key| self.fixed.fragment_of(key));
        self.broker.check_room()?;
        let count = self.cells.len();
        let (mut index, mut others) = match keyed {
            Some(index) => (index, 0),
            None if count == 1 => (0, 0),
            None => (self.rotation.fetch_add(1, Ordering::Relaxed) % count, count - 1),
        };
        let mut shards = self.lock_shards(messages);
        let mut refusal = None;
        loop {
            let mut guarded = self.lock(index, Need::Send, call);
            let (fragment, messages) = (&mut guarded.fragment, batch.as_ref());
            let checked = fragment.check_batch(messages);
            let Err(error) = checked.and_then(|()| fragment.admit(messages, shared(&mut shards)))
            else {
                for message in batch {
                    report(fragment.store(message, trail, shared(&mut shards)));
                }
                self.publish(index, &mut guarded, call);
                self.home.touch(call.now);
                return Ok(());
            };
            // A keyless send goes round a fragment that is down or full. If all are one or the
            // other, the outage is reported, since it may pass.
            let is_local =
                matches!(error.kind(), ErrorKind::ServiceBusy | ErrorKind::QuotaExceeded);
            let error = refusal.filter(crate::error::Error::is_transient).unwrap_or(error);
            if !is_local || others == 0 {
                return Err(error);
            }
            (refusal, others) = (Some(error), others - 1);
            index = (index + 1) % count;
            self.rotation.store(index + 1, Ordering::Relaxed);
        }
    }

    #[inline(always)]
    pub(crate) fn lock_shards(&self, messages: &[Message]) -> Option<LockedShards<'_>> {
        self.shards.as_ref().map(|shards| shards.lock(messages))
    }

    /// The credits that sending costs: one for each message, and one for each filter that sees it.
    #[inline(always)]
    pub(crate) fn send_credits(&self, messages: usize) -> usize {
        messages * (1 + self.rule_count.load(Ordering::Relaxed))
    }

    /// The fragment that gave out a sequence number, if it is one of this entity's.
    #[inline(always)]
    pub(crate) fn fragment_of_number(&self, number: u64) -> Result<usize> {
        match (self.fixed.fragments, fragment_of_sequence_number(number as i64)) {
            (None, _) => Ok(0),
            (Some(count), Some(index)) if index < count => Ok(index),
            _ => Err(not_found(number)),
        }
    }

    pub(crate) fn cancel_scheduled(&self, number: u64, call: &mut Call<'_>) -> Result<()> {
        let index = self.fragment_of_number(number)?;
        self.with(index, Need::All, call, |fragment| fragment.cancel_scheduled(number))
    }
}
