//! The settings of a queue, topic or subscription as a user gave them, and which are allowed.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use crate::error::{Reason, Result, blame, ensure};
use crate::status::EntityStatus;
use crate::tier::{KIB, MAX_PARTITIONS, MAX_UNRESTRICTED_MEGABYTES, Plan, Tier, check_range};
use crate::time::minutes;

/// What refusals call each setting. A name joins a [`Reason::Setting`] to its row of the table of
/// settings.
pub(crate) mod names {
    pub(crate) const PARTITIONING: &str = "EnablePartitioning";
    pub(crate) const DETECTS_DUPLICATES: &str = "RequiresDuplicateDetection";
    pub(crate) const DUPLICATE_WINDOW: &str = "DuplicateDetectionHistoryTimeWindow";
    pub(crate) const ENTITY_WIDE_DUPLICATES: &str = "entity-wide duplicate detection";
    pub(crate) const REQUIRES_SESSION: &str = "RequiresSession";
    pub(crate) const LOCK_DURATION: &str = "LockDuration";
    pub(crate) const MAX_DELIVERY_COUNT: &str = "MaxDeliveryCount";
    pub(crate) const TIME_TO_LIVE: &str = "DefaultMessageTimeToLive";
    pub(crate) const AUTO_DELETE_ON_IDLE: &str = "AutoDeleteOnIdle";
    pub(crate) const MAX_SIZE: &str = "MaxSizeInMegabytes";
    pub(crate) const MAX_MESSAGE_SIZE: &str = "MaxMessageSizeInKilobytes";
    pub(crate) const FORWARD_TO: &str = "ForwardTo";
    pub(crate) const FORWARD_DEAD_LETTERS_TO: &str = "ForwardDeadLetteredMessagesTo";
    pub(crate) const USER_METADATA: &str = "UserMetadata";
    pub(crate) const STATUS: &str = "Status";
}

/// A partitioned entity has this many fragments, unless its namespace or its owner chooses.
const USUAL_FRAGMENTS: usize = 16;
/// The length of user metadata is counted in UTF-16 code units, as .NET counts it.
const MAX_METADATA_LENGTH: usize = 1024;
const STANDARD_MEGABYTES: &[u64] = &[1024, 2048, 3072, 4096, 5120];
const PREMIUM_MEGABYTES: &[u64] = &[1024, 2048, 3072, 4096, 5120, 10_240, 20_480, 40_960, 81_920];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Queue,
    Topic,
    Subscription,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Partitioning {
    /// The entity is not partitioned, except on Premium, where the namespace decides.
    Unasked,
    /// The entity has as many fragments as its tier gives a partitioned one.
    AsTheTierDoes,
    /// The entity has this many fragments.
    Into(usize),
}

/// Each kind of entity uses some of these, and leaves the others at their defaults.
/// `setting_table` says which, and how the outside formats spell them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Settings {
    pub(crate) partitioning: Partitioning,
    /// `None` if duplicates are not detected.
    pub(crate) duplicate_window: Option<Duration>,
    pub(crate) has_entity_wide_duplicates: bool,
    pub(crate) requires_session: bool,
    pub(crate) lock_duration: Duration,
    pub(crate) max_delivery_count: u32,
    /// `None` stands for the longest that the tier allows.
    pub(crate) time_to_live: Option<Duration>,
    pub(crate) auto_delete_on_idle: Option<Duration>,
    pub(crate) max_megabytes: u64,
    /// `None` stands for the limit of the namespace.
    pub(crate) max_message_kilobytes: Option<usize>,
    pub(crate) dead_letters_expired: bool,
    pub(crate) dead_letters_filter_errors: bool,
    pub(crate) forward_to: Option<String>,
    pub(crate) forward_dead_letters_to: Option<String>,
    pub(crate) user_metadata: Option<String>,
    pub(crate) status: EntityStatus,
    pub(crate) notes: Notes,
}

/// Settings that only the admin API gives a meaning to, by name. Some are secrets, so `Debug`
/// shows only the names.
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
        if plan.tier == Tier::Basic {
            self.check_for_basic_tier(kind, plan)?;
        }
        self.check_lock_duration(plan).map_err(blame(names::LOCK_DURATION))?;
        if let Some(window) = self.duplicate_window {
            plan.check_duplicate_window(window).map_err(blame(names::DUPLICATE_WINDOW))?;
        }
        if let Some(span) = self.time_to_live {
            check_setting(names::TIME_TO_LIVE, span, Duration::from_secs(1), Duration::MAX)?;
        }
        if let Some(span) = self.auto_delete_on_idle {
            check_setting(names::AUTO_DELETE_ON_IDLE, span, minutes(5), Duration::MAX)?;
        }
        self.check_size(plan)?;
        self.check_message_size(plan).map_err(blame(names::MAX_MESSAGE_SIZE))?;
        check_setting(names::MAX_DELIVERY_COUNT, self.max_delivery_count, 1, i32::MAX as u32)?;
        self.check_user_metadata()?;
        ensure!(
            self.duplicate_window.is_some() || !self.has_entity_wide_duplicates,
            Argument,
            reason = Reason::Setting(names::ENTITY_WIDE_DUPLICATES),
            "entity-wide duplicate detection needs a window; set duplicate_detection too"
        );
        self.check_status(kind)
    }

    /// Why valid settings may still fail on Azure.
    pub(crate) fn doubt(&self) -> Option<String> {
        let text = "it requires sessions and forwards its messages. Microsoft's tests create such \
                    entities, but its documentation says that Azure refuses them. To be safe, \
                    require sessions only on the target";
        (self.requires_session && self.forward_to.is_some()).then(|| text.to_owned())
    }

    fn check_for_basic_tier(&self, kind: Kind, plan: &Plan) -> Result<()> {
        const REFUSAL: &str = "cannot be set when creating a Queue because the namespace is using \
                               the 'Basic' Tier; use Standard";
        ensure!(
            kind == Kind::Queue,
            Argument,
            "a {kind:?} cannot be created because the namespace is using the 'Basic' Tier; use Standard"
        );
        let missing_features = [
            (names::REQUIRES_SESSION, self.requires_session),
            (names::DETECTS_DUPLICATES, self.duplicate_window.is_some()),
            (names::AUTO_DELETE_ON_IDLE, self.auto_delete_on_idle.is_some()),
            (names::FORWARD_TO, self.forward_to.is_some()),
            (names::FORWARD_DEAD_LETTERS_TO, self.forward_dead_letters_to.is_some()),
        ];
        for (name, is_asked_for) in missing_features {
            ensure!(
                !is_asked_for,
                Argument,
                reason = Reason::Setting(name),
                "The property {name} {REFUSAL}"
            );
        }
        ensure!(
            self.time_to_live.is_none_or(|span| span <= plan.longest_time_to_live()),
            Argument,
            reason = Reason::Setting(names::TIME_TO_LIVE),
            "The property DefaultMessageTimeToLive above 14 days {REFUSAL}"
        );
        Ok(())
    }

    fn check_lock_duration(&self, plan: &Plan) -> Result<()> {
        ensure!(!self.lock_duration.is_zero(), Argument, "LockDuration must be above zero");
        ensure!(
            self.lock_duration <= plan.longest_lock(),
            Argument,
            "The supplied lock time exceeds the allowed maximum of '{}' minutes; renew the lock \
             for longer work",
            plan.longest_lock().as_secs() / 60
        );
        Ok(())
    }

    fn check_size(&self, plan: &Plan) -> Result<()> {
        let megabytes = self.max_megabytes;
        let allowed = match plan.tier {
            Tier::Basic | Tier::Standard => STANDARD_MEGABYTES,
            Tier::Premium | Tier::Dedicated => PREMIUM_MEGABYTES,
            Tier::Unrestricted => {
                return check_setting(names::MAX_SIZE, megabytes, 1, MAX_UNRESTRICTED_MEGABYTES);
            }
        };
        ensure!(
            allowed.contains(&megabytes),
            Argument,
            reason = Reason::Setting(names::MAX_SIZE),
            "MaxSizeInMegabytes must be one of the following values: {}",
            allowed.iter().map(u64::to_string).collect::<Vec<_>>().join(";")
        );
        Ok(())
    }

    /// The size of one fragment, if the size can only be meant for all of a Standard entity's.
    #[cfg(feature = "topology")]
    pub(crate) fn fragment_size_if_total(&self, plan: &Plan) -> Option<u64> {
        let is_standard = matches!(plan.tier, Tier::Basic | Tier::Standard);
        if !is_standard || self.partitioning == Partitioning::Unasked {
            return None;
        }
        let mut sizes = STANDARD_MEGABYTES.iter().copied();
        sizes.find(|size| size * USUAL_FRAGMENTS as u64 == self.max_megabytes)
    }

    fn check_message_size(&self, plan: &Plan) -> Result<()> {
        let Some(kilobytes) = self.max_message_kilobytes else { return Ok(()) };
        let allowed = match plan.tier {
            Tier::Basic | Tier::Standard => 256..=256,
            Tier::Premium | Tier::Dedicated => 1024..=100 * 1024,
            Tier::Unrestricted => 1..=plan.limits.message_bytes / KIB,
        };
        let name = format!("{} on {:?}", names::MAX_MESSAGE_SIZE, plan.tier);
        check_range(&name, kilobytes, *allowed.start(), *allowed.end())
    }

    fn check_user_metadata(&self) -> Result<()> {
        let metadata = self.user_metadata.as_deref().unwrap_or_default();
        let is_too_long = metadata.encode_utf16().nth(MAX_METADATA_LENGTH).is_some();
        ensure!(
            !is_too_long,
            Argument,
            reason = Reason::Setting(names::USER_METADATA),
            "UserMetadata cannot be longer than {MAX_METADATA_LENGTH} characters"
        );
        Ok(())
    }

    /// Nobody receives from a topic or sends to a subscription, so neither can be switched off.
    fn check_status(&self, kind: Kind) -> Result<()> {
        let is_meaningless = matches!(
            (kind, self.status),
            (Kind::Topic, EntityStatus::ReceiveDisabled)
                | (Kind::Subscription, EntityStatus::SendDisabled)
        );
        ensure!(
            !is_meaningless,
            Argument,
            reason = Reason::Setting(names::STATUS),
            "a {kind:?} cannot have the status {}; use Disabled",
            self.status.name()
        );
        Ok(())
    }

    /// The number of fragments, if the entity is partitioned.
    pub(crate) fn fragments(&self, plan: &Plan) -> Result<Option<usize>> {
        let count = match self.partitioning {
            Partitioning::Unasked if plan.premium_fragments > 1 => {
                return Ok(Some(plan.premium_fragments));
            }
            Partitioning::Unasked => return Ok(None),
            Partitioning::AsTheTierDoes => usual_fragments(plan),
            Partitioning::Into(count) => count,
        };
        check_fragment_count(count, plan).map_err(blame(names::PARTITIONING))?;
        Ok(Some(count))
    }
}

/// Refuses a setting's value outside `least..=most`.
fn check_setting<T: PartialOrd + fmt::Debug>(
    name: &'static str,
    value: T,
    least: T,
    most: T,
) -> Result<()> {
    check_range(name, value, least, most).map_err(blame(name))
}

fn usual_fragments(plan: &Plan) -> usize {
    if plan.tier.is_premium() { plan.premium_fragments } else { USUAL_FRAGMENTS }
}

fn check_fragment_count(count: usize, plan: &Plan) -> Result<()> {
    if plan.is_unrestricted() {
        return check_range("the number of partitions", count, 1, MAX_PARTITIONS);
    }
    let usual = usual_fragments(plan);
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
    Ok(())
}
