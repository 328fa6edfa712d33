//! A settlement's way through the shell: find the message's fragment, and end or renew its lock.

use super::link::ReceiverLink;
use crate::bus::fragment::{CatchUp, Fragment, lock_lost};
use crate::bus::model::received::{DeliveryKind, ReceivedMessage, Stamps};
use crate::bus::model::settlement::Settlement;
use crate::call::{Addressee, Call};
use crate::error::{Error, Result};
use crate::faults::Injected;
use crate::time::Time;

impl ReceiverLink {
    pub(crate) fn settle(
        &self,
        message: &ReceivedMessage,
        settlement: &Settlement,
        call: &mut Call<'_>,
    ) -> Result<()> {
        let index = self.fragment_of_lock(message)?;
        let injected = call.injected;
        self.fragments().with(index, CatchUp::ForSettlement, call, |fragment| {
            self.stage_lost_lock(fragment, message, injected);
            fragment.check_and_settle(&self.requester, message.lock(), settlement)
        })
    }

    /// Settles each message on its own, locking a fragment once for each run of its messages.
    pub(crate) fn settle_all(
        &self,
        messages: &[ReceivedMessage],
        settlement: &Settlement,
        call: &mut Call<'_>,
    ) -> Result<()> {
        let injected = call.injected;
        let mut failures = Vec::new();
        let mut position = 0;
        while let Some(first) = messages.get(position) {
            match self.fragment_of_lock(first) {
                Err(error) => {
                    failures.push((position, error.on(self.path())));
                    position += 1;
                }
                Ok(index) => {
                    self.fragments().with(index, CatchUp::ForSettlement, call, |fragment| {
                        while let Some(message) = messages.get(position)
                            && self.fragment_of_lock(message).is_ok_and(|found| found == index)
                        {
                            self.stage_lost_lock(fragment, message, injected);
                            let settled = fragment.check_and_settle(
                                &self.requester,
                                message.lock(),
                                settlement,
                            );
                            if let Err(error) = settled {
                                failures.push((position, error.on(self.path())));
                            }
                            position += 1;
                        }
                    })
                }
            }
        }
        Error::sum_up(failures, messages.len())
    }

    /// An injected fault may end the message's lock just before the lock is used.
    fn stage_lost_lock(
        &self,
        fragment: &mut Fragment,
        message: &ReceivedMessage,
        injected: Injected,
    ) {
        if injected.loses_lock {
            fragment.lose_lock(&self.requester, message.lock());
        }
    }

    /// Tells when the renewed lock ends.
    pub(crate) fn renew(&self, message: &ReceivedMessage, call: &mut Call<'_>) -> Result<Time> {
        let index = self.fragment_of_lock(message)?;
        let injected = call.injected;
        self.fragments().with(index, CatchUp::ForSettlement, call, |fragment| {
            self.stage_lost_lock(fragment, message, injected);
            fragment.renew(&self.requester, message.lock())
        })
    }

    /// The fragment of a message, if it was locked through this link's address.
    #[inline(always)]
    pub(crate) fn fragment_of_lock(&self, message: &ReceivedMessage) -> Result<usize> {
        let stamps = &message.stamps;
        if stamps.delivery_kind != DeliveryKind::Locked || stamps.origin != self.requester.origin {
            return Err(self.refuse_without_lock_here(stamps));
        }
        let index = self.entity.fragment_of_number(stamps.number)?;
        if !self.may_use_fragment(index) {
            return Err(lock_lost(&self.requester, None));
        }
        Ok(index)
    }

    fn refuse_without_lock_here(&self, stamps: &Stamps) -> Error {
        if let Err(no_lock) = stamps.delivery_kind.check_has_lock() {
            return no_lock;
        }
        let is_from_this_broker = stamps.delivery_kind == DeliveryKind::Locked
            && stamps.broker_nonce() == self.broker().nonce;
        let text = if is_from_this_broker {
            "The lock supplied is invalid: the message was received from another entity. Settle it \
             with a receiver of that one"
        } else {
            "The lock supplied is invalid: the message was received before this namespace \
             restarted, or from another entity in another namespace. No lock outlives a restart"
        };
        Error::new(lock_lost(&self.requester, None).kind(), text)
    }
}
