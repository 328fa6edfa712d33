//! A send's way through the shell: route, lock one fragment, store.

use std::sync::atomic::Ordering;

use parking_lot::MutexGuard;

use super::shards::{LockedShards, shared};
use super::{Entity, Guarded};
use crate::bus::fragment::{CatchUp, Fragment, Provenance, Shared, not_found};
use crate::bus::model::receipt::Receipt;
use crate::call::Call;
use crate::error::{Error, ErrorKind, Result};
use crate::message::Message;
use crate::routing::fragment_of_sequence_number;
use crate::time::Time;

/// One message or many. One has its own code, which needs no loop and no list of receipts.
pub(crate) trait Batch: AsRef<[Message]> + AsMut<[Message]> {
    type Receipts;
    fn store_in(
        self,
        fragment: &mut Fragment,
        provenance: &Provenance,
        shared: Shared<'_, '_>,
    ) -> Self::Receipts;
}

impl Batch for [Message; 1] {
    type Receipts = Receipt;

    fn store_in(
        self,
        fragment: &mut Fragment,
        provenance: &Provenance,
        shared: Shared<'_, '_>,
    ) -> Receipt {
        let [message] = self;
        fragment.store(message, provenance, shared)
    }
}

impl Batch for Vec<Message> {
    type Receipts = Vec<Receipt>;

    fn store_in(
        self,
        fragment: &mut Fragment,
        provenance: &Provenance,
        shared: Shared<'_, '_>,
    ) -> Vec<Receipt> {
        fragment.store_all(self, provenance, shared)
    }
}

impl Entity {
    /// Stores all of the messages or none.
    pub(crate) fn send<B: Batch>(
        &self,
        batch: B,
        provenance: &Provenance,
        call: &mut Call<'_>,
    ) -> Result<B::Receipts> {
        let messages = batch.as_ref();
        let keyed = self.place(messages, provenance)?;
        let mut index = keyed.unwrap_or_else(|| self.next_in_turn());
        let mut shards = self.lock_shards(messages);
        let mut guarded = self.lock(index, CatchUp::ForSend, call);
        if let Err(error) = guarded.fragment.admit_batch(messages, provenance, shared(&mut shards))
        {
            drop(guarded);
            if keyed.is_some() {
                return Err(error);
            }
            (index, guarded) =
                self.go_round(index, error, (messages, provenance), &mut shards, call)?;
            self.rotation.store(index + 1, Ordering::Relaxed);
        }
        let receipts = batch.store_in(&mut guarded.fragment, provenance, shared(&mut shards));
        self.publish(index, &mut guarded, call);
        self.top_level.touch(call.now);
        self.expect_trim(&shards);
        Ok(receipts)
    }

    pub(crate) fn expect_trim(&self, shards: &Option<LockedShards<'_>>) {
        if let Some(shards) = shards
            && self.id_alarm.due() == Time::NEVER
            && shards.first_trim() != Time::NEVER
        {
            self.id_alarm.expect(shards.first_trim(), &self.broker.services.clock);
        }
    }

    /// The checks that need no lock, and the fragment if the batch has a key.
    pub(super) fn place(
        &self,
        messages: &[Message],
        provenance: &Provenance,
    ) -> Result<Option<usize>> {
        if !provenance.is_forwarded() {
            messages.iter().try_for_each(Message::validate)?;
        }
        let key = self.fixed_config.batch_key(messages)?;
        self.broker.check_room()?;
        let Some(key) = key else { return Ok(None) };
        Ok(Some(self.fixed_config.fragment_of(key)))
    }

    fn next_in_turn(&self) -> usize {
        match self.cells.len() {
            1 => 0,
            count => self.rotation.fetch_add(1, Ordering::Relaxed) % count,
        }
    }

    /// A keyless send goes round a fragment that is down or full, to the next that admits it. If
    /// all are one or the other, the outage is reported, since it may pass.
    #[cold]
    pub(super) fn go_round(
        &self,
        first: usize,
        mut refusal: Error,
        (messages, provenance): (&[Message], &Provenance),
        shards: &mut Option<LockedShards<'_>>,
        call: &mut Call<'_>,
    ) -> Result<(usize, MutexGuard<'_, Guarded>)> {
        let mut kind = refusal.kind();
        for index in (first + 1..self.cells.len()).chain(0..first) {
            if !matches!(kind, ErrorKind::ServiceBusy | ErrorKind::QuotaExceeded) {
                break;
            }
            let mut guarded = self.lock(index, CatchUp::ForSend, call);
            let Err(error) = guarded.fragment.admit_batch(messages, provenance, shared(shards))
            else {
                return Ok((index, guarded));
            };
            kind = error.kind();
            if !refusal.is_transient() {
                refusal = error;
            }
        }
        Err(refusal)
    }

    pub(crate) fn lock_shards(&self, messages: &[Message]) -> Option<LockedShards<'_>> {
        self.shards.as_ref().map(|shards| shards.lock(messages))
    }

    /// The credits that sending costs: one for each message, and one for each filter that sees it.
    pub(crate) fn send_credits(&self, messages: usize) -> usize {
        messages * (1 + self.rule_count.load(Ordering::Relaxed))
    }

    /// The fragment that gave out a sequence number, if it is one of this entity's.
    pub(crate) fn fragment_of_number(&self, number: u64) -> Result<usize> {
        match (self.fixed_config.fragments, fragment_of_sequence_number(number as i64)) {
            (None, _) => Ok(0),
            (Some(count), Some(index)) if index < count => Ok(index),
            _ => Err(not_found(number)),
        }
    }

    pub(crate) fn cancel_scheduled(&self, number: u64, call: &mut Call<'_>) -> Result<()> {
        let index = self.fragment_of_number(number)?;
        self.with(index, CatchUp::All, call, |fragment| fragment.cancel_scheduled(number))
    }
}
