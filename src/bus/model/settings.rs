//! The settings of a queue, topic or subscription as a user gave them, and which are allowed.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use crate::error::{Result, ensure};
use crate::status::EntityStatus;
use crate::tier::{KIB, MAX_PARTITIONS, Plan, Tier, check_range};
use crate::time::minutes;

/// For duplicate detection that is asked for without a window.
#[cfg(any(feature = "amqp", feature = "topology"))]
pub(crate) const DEFAULT_WINDOW: Duration = minutes(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Queue,
    Topic,
    Subscription,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Partitioning {
    /// None, except on Premium, where the namespace decides.
    Unasked,
    AsTheTierDoes,
    Into(usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Settings {
    pub(crate) partitioning: Partitioning,
    pub(crate) duplicate_window: Option<Duration>,
    pub(crate) has_entity_wide_duplicates: bool,
    pub(crate) requires_session: bool,
    pub(crate) lock_duration: Duration,
    pub(crate) max_delivery_count: u32,
    pub(crate) time_to_live: Option<Duration>,
    pub(crate) auto_delete_on_idle: Option<Duration>,
    pub(crate) max_megabytes: u64,
    pub(crate) max_message_kilobytes: Option<usize>,
    pub(crate) dead_letters_expired: bool,
    pub(crate) dead_letters_filter_errors: bool,
    pub(crate) forward_to: Option<String>,
    pub(crate) forward_dead_letters_to: Option<String>,
    pub(crate) user_metadata: Option<String>,
    pub(crate) status: EntityStatus,
    pub(crate) notes: Notes,
}

/// Settings that only the admin API gives a meaning to, by name. Some are secrets.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Notes(pub(crate) BTreeMap<String, String>);

impl fmt::Debug for Notes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            partitioning: Partitioning::Unasked,
            duplicate_window: None,
            has_entity_wide_duplicates: false,
            requires_session: false,
            lock_duration: minutes(1),
            max_delivery_count: 10,
            time_to_live: None,
            auto_delete_on_idle: None,
            max_megabytes: 1024,
            max_message_kilobytes: None,
            dead_letters_expired: false,
            dead_letters_filter_errors: true,
            forward_to: None,
            forward_dead_letters_to: None,
            user_metadata: None,
            status: EntityStatus::Active,
            notes: Notes::default(),
        }
    }
}

impl Settings {
    pub(crate) fn validate(&self, kind: Kind, plan: &Plan) -> Result<()> {
        self.check_tier(kind, plan)?;
        self.check_times(plan)?;
        self.check_sizes(plan)?;
        check_range("MaxDeliveryCount", self.max_delivery_count, 1, i32::MAX as u32)?;
        let metadata = self.user_metadata.as_deref().unwrap_or_default();
        ensure!(
            metadata.encode_utf16().nth(1024).is_none(),
            Argument,
            "UserMetadata cannot be longer than 1024 characters"
        );

        ensure!(
            self.duplicate_window.is_some() || !self.has_entity_wide_duplicates,
            Argument,
            "entity-wide duplicate detection needs a window; set duplicate_detection too"
        );
        ensure!(
            !matches!(
                (kind, self.status),
                (Kind::Topic, EntityStatus::ReceiveDisabled)
                    | (Kind::Subscription, EntityStatus::SendDisabled)
            ),
            Argument,
            "a {kind:?} cannot have the status {:?}; use Disabled",
            self.status
        );
        Ok(())
    }

    /// Why valid settings may still fail on Azure.
    pub(crate) fn doubt(&self) -> Option<String> {
        let text = "it requires sessions and forwards its messages. Microsoft's tests create such \
                    entities, but its documentation says that Azure refuses them. To be safe, \
                    require sessions only on the target";
        (self.requires_session && self.forward_to.is_some()).then(|| text.to_owned())
    }

    fn check_tier(&self, kind: Kind, plan: &Plan) -> Result<()> {
        if plan.tier != Tier::Basic {
            return Ok(());
        }
        ensure!(
            kind == Kind::Queue,
            Argument,
            "a {kind:?} cannot be created because the namespace is using the 'Basic' Tier; use Standard"
        );
        let asked = [
            ("RequiresSession", self.requires_session),
            ("RequiresDuplicateDetection", self.duplicate_window.is_some()),
            ("AutoDeleteOnIdle", self.auto_delete_on_idle.is_some()),
            ("ForwardTo", self.forward_to.is_some()),
            ("ForwardDeadLetteredMessagesTo", self.forward_dead_letters_to.is_some()),
            (
                "DefaultMessageTimeToLive above 14 days",
                self.time_to_live > Some(plan.longest_time_to_live()),
            ),
        ];
        for (setting, is_asked) in asked {
            ensure!(
                !is_asked,
                Argument,
                "The property {setting} cannot be set when creating a Queue because the namespace \
                 is using the 'Basic' Tier; use Standard"
            );
        }
        Ok(())
    }

    fn check_times(&self, plan: &Plan) -> Result<()> {
        ensure!(!self.lock_duration.is_zero(), Argument, "LockDuration must be above zero");
        ensure!(
            self.lock_duration <= plan.longest_lock(),
            Argument,
            "The supplied lock time exceeds the allowed maximum of '{}' minutes; renew the lock \
             for longer work",
            plan.longest_lock().as_secs() / 60
        );

        let check = |name, value: Option<Duration>, least, most| {
            value.map_or(Ok(()), |value| check_range(name, value, least, most))
        };
        self.duplicate_window.map_or(Ok(()), |window| plan.check_duplicate_window(window))?;
        check(
            "DefaultMessageTimeToLive",
            self.time_to_live,
            Duration::from_secs(1),
            Duration::MAX,
        )?;
        check("AutoDeleteOnIdle", self.auto_delete_on_idle, minutes(5), Duration::MAX)
    }

    fn check_sizes(&self, plan: &Plan) -> Result<()> {
        let sizes: &[u64] = match plan.tier {
            Tier::Basic | Tier::Standard => &[1024, 2048, 3072, 4096, 5120],
            _ => &[1024, 2048, 3072, 4096, 5120, 10_240, 20_480, 40_960, 81_920],
        };
        if plan.is_unrestricted() {
            check_range("MaxSizeInMegabytes", self.max_megabytes, 1, 1 << 30)?;
        } else {
            ensure!(
                sizes.contains(&self.max_megabytes),
                Argument,
                "MaxSizeInMegabytes must be one of the following values: {}",
                sizes.iter().map(u64::to_string).collect::<Vec<_>>().join(";")
            );
        }
        let Some(kilobytes) = self.max_message_kilobytes else { return Ok(()) };
        let (least, most) = match plan.tier {
            Tier::Premium | Tier::Dedicated => (1024, 100 * 1024),
            Tier::Basic | Tier::Standard => (256, 256),
            Tier::Unrestricted => (1, plan.limits.message_bytes / KIB),
        };
        check_range(
            &format!("MaxMessageSizeInKilobytes on {:?}", plan.tier),
            kilobytes,
            least,
            most,
        )
    }

    /// The number of fragments, if the entity is partitioned.
    pub(crate) fn fragments(&self, plan: &Plan) -> Result<Option<usize>> {
        let usual = if plan.tier.is_premium() { plan.premium_fragments } else { 16 };
        let count = match self.partitioning {
            Partitioning::Unasked => return Ok(Some(plan.premium_fragments).filter(|n| *n > 1)),
            Partitioning::AsTheTierDoes => usual,
            Partitioning::Into(count) => count,
        };
        if plan.is_unrestricted() {
            return check_range("the number of partitions", count, 1, MAX_PARTITIONS)
                .map(|()| Some(count));
        }
        ensure!(
            usual > 1,
            Argument,
            rust_hint = "use NamespaceBuilder::partitions",
            "on {:?} the namespace chooses partitioning for every entity; create a partitioned \
             namespace",
            plan.tier
        );
        ensure!(
            count == usual,
            Argument,
            "a partitioned entity of this namespace has {usual} fragments, not {count}; \
             the Unrestricted tier allows any number"
        );
        Ok(Some(count))
    }
}
