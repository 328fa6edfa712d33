//! A send's way through the shell: route, lock one fragment, admit, store.

use std::sync::atomic::Ordering;

use super::entity::Entity;
use super::fragments::GuardedFragment;
use super::shards::{LockedShards, as_memory};
use crate::bus::fragment::{CatchUp, EntityWideMemory, Fragment, Provenance};
use crate::bus::model::receipt::Receipt;
use crate::call::{Addressee, Call};
use crate::error::{Error, ErrorKind, Result};
use crate::explain::Forecast;
use crate::message::Message;
use crate::sync::MutexGuard;
use crate::time::Time;

/// One message or many. A single message needs no list of its own, and no list of receipts.
pub(crate) trait Batch: AsRef<[Message]> {
    type Receipts;

    fn store_in(
        self,
        fragment: &mut Fragment,
        provenance: &Provenance,
        entity_wide: EntityWideMemory<'_, '_>,
    ) -> Self::Receipts;
}

impl Batch for [Message; 1] {
    type Receipts = Receipt;

    fn store_in(
        self,
        fragment: &mut Fragment,
        provenance: &Provenance,
        entity_wide: EntityWideMemory<'_, '_>,
    ) -> Receipt {
        let [message] = self;
        fragment.store(message, provenance, entity_wide)
    }
}

impl Batch for Vec<Message> {
    type Receipts = Vec<Receipt>;

    fn store_in(
        self,
        fragment: &mut Fragment,
        provenance: &Provenance,
        entity_wide: EntityWideMemory<'_, '_>,
    ) -> Vec<Receipt> {
        fragment.store_all(self, provenance, entity_wide)
    }
}

impl Entity {
    /// Stores all of a client's messages or none.
    #[inline]
    pub(crate) fn send<B: Batch>(&self, batch: B, call: &mut Call<'_>) -> Result<B::Receipts> {
        self.broker.expire_if_full();
        self.pay_for_sending(batch.as_ref().len())?;
        self.store(batch, Provenance::FIRST_HAND, call)
    }

    /// Sending costs one credit for each message, and one for each filter that sees it.
    #[inline]
    pub(crate) fn pay_for_sending(&self, messages: usize) -> Result<()> {
        let credits_each = 1 + self.rule_count.load(Ordering::Relaxed);
        self.broker.throttle.spend(messages * credits_each)
    }

    /// Stores all of the messages or none, whether a client or the forwarder brings them.
    #[inline(always)]
    pub(super) fn store<B: Batch>(
        &self,
        batch: B,
        provenance: &Provenance,
        call: &mut Call<'_>,
    ) -> Result<B::Receipts> {
        let messages = batch.as_ref();
        let keyed = self.check_and_route(messages, provenance)?;
        let first = keyed.unwrap_or_else(|| self.take_turn());
        let mut shards = self.lock_shards(messages);
        let offer = Offer { messages, provenance, has_key: keyed.is_some() };
        let (index, mut guarded) = self.find_room(first, offer, &mut shards, call)?;
        if index != first {
            self.rotation.store(index + 1, Ordering::Relaxed);
        }
        let receipts = batch.store_in(&mut guarded.fragment, provenance, as_memory(&mut shards));
        self.fragments.publish(index, &mut guarded, call);
        self.top_level.record_activity(call.now);
        self.expect_trim(&shards);
        Ok(receipts)
    }

    /// Goes a send's way up to the storing, and so changes nothing.
    pub(crate) fn forecast(&self, messages: &[Message]) -> Result<Vec<Forecast>> {
        self.broker.expire_if_full();
        let mut call = Call::internal(self.services());
        let provenance = Provenance::FIRST_HAND;
        let keyed = self.check_and_route(messages, provenance)?;
        let next_turn = self.rotation.load(Ordering::Relaxed) % self.fragments.len();
        let first = keyed.unwrap_or(next_turn);
        let mut shards = self.lock_shards(messages);
        let offer = Offer { messages, provenance, has_key: keyed.is_some() };
        let (index, mut guarded) = self.find_room(first, offer, &mut shards, &mut call)?;
        self.fragments.publish(index, &mut guarded, &mut call);
        Ok(guarded.fragment.forecast(messages, as_memory(&mut shards)))
    }

    /// Makes the checks that need no lock, and gives the batch's fragment if it has a key.
    #[inline(always)]
    fn check_and_route(
        &self,
        messages: &[Message],
        provenance: &Provenance,
    ) -> Result<Option<usize>> {
        // What the broker has added to a message must not keep it from moving on.
        if !provenance.is_forwarded() {
            messages.iter().try_for_each(Message::validate)?;
        }
        let key = self.fixed_config.batch_key(messages)?;
        self.broker.check_room()?;
        Ok(key.map(|key| self.fixed_config.fragment_of(key)))
    }

    /// Batches without a key go to the fragments in turn.
    fn take_turn(&self) -> usize {
        match self.fragments.len() {
            1 => 0,
            count => self.rotation.fetch_add(1, Ordering::Relaxed) % count,
        }
    }

    /// Gives the fragment that admits the batch, locked, with its index.
    ///
    /// A batch without a key goes round a fragment that is down or full, to the next that admits it.
    /// If all are one or the other, the outage is reported, since it may pass.
    #[inline(always)]
    fn find_room(
        &self,
        first: usize,
        offer: Offer<'_>,
        shards: &mut Option<LockedShards<'_>>,
        call: &mut Call<'_>,
    ) -> Result<(usize, MutexGuard<'_, GuardedFragment>)> {
        let Offer { messages, provenance, has_key } = offer;
        let mut index = first;
        let mut outage: Option<Error> = None;
        loop {
            let mut guarded = self.fragments.lock(index, CatchUp::ForSend, call);
            let admitted = guarded.fragment.admit_batch(messages, provenance, as_memory(shards));
            let Err(refusal) = admitted else { return Ok((index, guarded)) };
            let is_down_or_full =
                matches!(refusal.kind(), ErrorKind::ServiceBusy | ErrorKind::QuotaExceeded);
            index = (index + 1) % self.fragments.len();
            if has_key || !is_down_or_full || index == first {
                return Err(outage.unwrap_or(refusal));
            }
            if refusal.is_transient() {
                outage.get_or_insert(refusal);
            }
        }
    }

    pub(super) fn lock_shards(&self, messages: &[Message]) -> Option<LockedShards<'_>> {
        self.shards.as_ref().map(|shards| shards.lock(messages))
    }

    /// Sets the alarm that frees the shards' expired ids, unless it is set already.
    pub(super) fn expect_trim(&self, shards: &Option<LockedShards<'_>>) {
        if let Some(shards) = shards
            && self.id_alarm.due() == Time::NEVER
            && shards.first_trim() != Time::NEVER
        {
            self.id_alarm.ring_by(shards.first_trim(), self.clock());
        }
    }

    pub(crate) fn cancel_scheduled(&self, number: u64, call: &mut Call<'_>) -> Result<()> {
        self.broker.throttle.spend(1)?;
        let index = self.fragment_of_number(number)?;
        self.fragments.with(index, CatchUp::All, call, |fragment| {
            fragment.check_cancellation(number)?;
            fragment.cancel(number);
            Ok(())
        })
    }
}

/// A batch that is looking for a fragment to admit it.
#[derive(Clone, Copy)]
struct Offer<'a> {
    messages: &'a [Message],
    provenance: &'a Provenance,
    has_key: bool,
}
