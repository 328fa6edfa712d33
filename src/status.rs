//! Which calls an entity accepts.

use crate::error::{Result, ensure};

/// Switches sending or receiving off. The entity keeps its messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EntityStatus {
    /// Every call is accepted.
    #[default]
    Active,
    /// No sends to a topic, no receives from a subscription, and neither on a queue or hub.
    Disabled,
    /// No sends. A subscription cannot have this status.
    SendDisabled,
    /// No receives, peeks or settlements, but for dead letters. A topic cannot have this status.
    ReceiveDisabled,
}

impl EntityStatus {
    #[inline]
    pub(crate) fn check_send(self, path: &str) -> Result<()> {
        self.check(path, EntityStatus::SendDisabled, " for Send operations")
    }

    #[inline]
    pub(crate) fn check_receive(self, path: &str) -> Result<()> {
        self.check(path, EntityStatus::ReceiveDisabled, " for Receive operations")
    }

    #[inline]
    fn check(self, path: &str, half: EntityStatus, suffix: &str) -> Result<()> {
        ensure!(
            self != EntityStatus::Disabled && self != half,
            MessagingEntityDisabled,
            "Messaging entity '{path}' is currently disabled{}. Set its status to Active",
            if self == half { suffix } else { "" }
        );
        Ok(())
    }
}
