//! Which calls an entity accepts.

use crate::error::{Result, error, rarely};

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
    pub(crate) fn check_send(self, path: &str) -> Result<()> {
        self.check(path, EntityStatus::SendDisabled, " for Send operations")
    }

    pub(crate) fn check_receive(self, path: &str) -> Result<()> {
        self.check(path, EntityStatus::ReceiveDisabled, " for Receive operations")
    }

    /// For a call that neither sends nor receives.
    pub(crate) fn check_enabled(self, path: &str) -> Result<()> {
        self.check(path, EntityStatus::Disabled, "")
    }

    fn check(self, path: &str, half: EntityStatus, suffix: &str) -> Result<()> {
        if self == EntityStatus::Active || (self != EntityStatus::Disabled && self != half) {
            return Ok(());
        }
        Err(rarely(move || {
            let suffix = if self == half { suffix } else { "" };
            error!(
                MessagingEntityDisabled,
                "Messaging entity '{path}' is currently disabled{suffix}. Set its status to Active"
            )
        }))
    }
}
