//! Which calls an entity accepts.

use crate::error::{Error, Result, error};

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
    /// The statuses that an outside format may name.
    #[cfg(any(feature = "amqp", feature = "topology"))]
    pub(crate) const ALL: [EntityStatus; 4] = [
        EntityStatus::Active,
        EntityStatus::Disabled,
        EntityStatus::SendDisabled,
        EntityStatus::ReceiveDisabled,
    ];

    /// The status as Azure spells it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            EntityStatus::Active => "Active",
            EntityStatus::Disabled => "Disabled",
            EntityStatus::SendDisabled => "SendDisabled",
            EntityStatus::ReceiveDisabled => "ReceiveDisabled",
        }
    }

    pub(crate) fn check_send(self, path: &str) -> Result<()> {
        let allows = matches!(self, EntityStatus::Active | EntityStatus::ReceiveDisabled);
        if allows { Ok(()) } else { Err(self.refusal(path)) }
    }

    pub(crate) fn check_receive(self, path: &str) -> Result<()> {
        let allows = matches!(self, EntityStatus::Active | EntityStatus::SendDisabled);
        if allows { Ok(()) } else { Err(self.refusal(path)) }
    }

    /// Checks a call that neither sends nor receives.
    pub(crate) fn check_enabled(self, path: &str) -> Result<()> {
        if self == EntityStatus::Disabled { Err(self.refusal(path)) } else { Ok(()) }
    }

    fn refusal(self, path: &str) -> Error {
        error!(
            MessagingEntityDisabled,
            "Messaging entity '{path}' is currently disabled{}. Set its status to Active",
            self.extent()
        )
    }

    /// What is disabled, as the end of a sentence.
    fn extent(self) -> &'static str {
        match self {
            EntityStatus::Active => unreachable!("an active entity accepts every call"),
            EntityStatus::Disabled => "",
            EntityStatus::SendDisabled => " for Send operations",
            EntityStatus::ReceiveDisabled => " for Receive operations",
        }
    }
}
