//! Valid settings with the namespace's limits worked in, and the calls that they allow.

use std::sync::Arc;
use std::time::Duration;

use super::address::SubQueueKind;
use super::settings::{Kind, Settings, names};
use crate::error::{Error, Reason, Result, ensure, error};
use crate::message::{Message, check_size};
use crate::name::fold;
use crate::status::EntityStatus;
use crate::tier::{KIB, MIB, Plan};
use crate::time::{Dates, Time};

/// One version of the settings of a queue, topic or subscription. An update makes a new one.
#[derive(Clone, Debug)]
pub(crate) struct Config {
    pub(crate) kind: Kind,
    pub(crate) path: Arc<str>,
    /// A subscription's place among its topic's, counted from 1. A queue or topic has slot 0.
    pub(crate) slot: u32,
    /// No other entity or subscription of the namespace ever has the same identity.
    pub(crate) identity: u64,
    /// Its identity at creation, under which it is stored. Each opening draws a new identity.
    pub(crate) key: Option<u64>,
    pub(crate) dates: Dates,
    pub(crate) settings: Settings,
    /// The number of fragments, or `None` if the entity is not partitioned.
    pub(crate) fragments: Option<usize>,
    /// The most that one fragment may hold.
    pub(crate) fragment_bytes: u64,
    /// The size of the largest message.
    pub(crate) message_bytes: usize,
    /// The size of the largest batch.
    pub(crate) batch_bytes: usize,
    /// The most messages in one batch.
    pub(crate) batch_messages: usize,
    /// The most live ids in one duplicate index.
    pub(crate) duplicate_ids: usize,
    /// The longest that a message lives. `Duration::MAX` is for ever.
    pub(crate) time_to_live: Duration,
}

impl Config {
    /// Checks the settings. The owner fills in the slot, identity, key and dates with
    /// [`identified`](Config::identified).
    pub(crate) fn new(
        kind: Kind,
        path: Arc<str>,
        settings: Settings,
        plan: &Plan,
    ) -> Result<Config> {
        settings.validate(kind, plan).map_err(|error| error.on(&path))?;
        let fragments = settings.fragments(plan).map_err(|error| error.on(&path))?;
        // Standard gives each fragment the whole size. Premium shares it out.
        let shares = if plan.tier.is_premium() { plan.premium_fragments } else { 1 };
        let message_bytes = match settings.max_message_kilobytes {
            Some(kilobytes) => kilobytes * KIB,
            None => plan.limits.message_bytes,
        };
        Ok(Config {
            kind,
            path,
            slot: 0,
            identity: 0,
            key: None,
            dates: Dates::default(),
            fragments,
            fragment_bytes: settings.max_megabytes * MIB as u64 / shares as u64,
            message_bytes,
            batch_bytes: plan.limits.batch_bytes,
            batch_messages: plan.limits.batch_messages,
            duplicate_ids: plan.duplicate_ids,
            time_to_live: settings.time_to_live.unwrap_or(plan.longest_time_to_live()),
            settings,
        })
    }

    /// The same entity with other settings, if they are valid and change nothing that is fixed.
    pub(crate) fn updated(&self, settings: Settings, plan: &Plan) -> Result<Config> {
        let new = Config::new(self.kind, self.path.clone(), settings, plan)?;
        self.check_change(&new).map_err(|error| error.on(&self.path))?;
        Ok(Config {
            slot: self.slot,
            identity: self.identity,
            key: self.key,
            dates: self.dates,
            ..new
        })
    }

    /// Gives the entity its place in the namespace. One that comes from disk keeps its key and dates.
    pub(crate) fn identified(mut self, slot: u32, identity: u64, now: Time) -> Config {
        self.slot = slot;
        self.identity = identity;
        if self.key.is_none() {
            self.key = Some(identity);
            self.dates = Dates::new(now);
        }
        self
    }

    /// Refuses a change to a setting that is fixed at creation.
    fn check_change(&self, new: &Config) -> Result<()> {
        let kind = self.kind;
        if self.fragments != new.fragments {
            let text = format!("Partitioning cannot be changed for {kind:?}");
            return Err(fixed_at_creation(names::PARTITIONING, &text));
        }
        let check_fixed = |name, value_in: fn(&Settings) -> bool| {
            if value_in(&self.settings) == value_in(&new.settings) {
                return Ok(());
            }
            let text = format!(
                "The value for the {name} property of an existing {kind:?} cannot be changed"
            );
            Err(fixed_at_creation(name, &text))
        };
        check_fixed(names::REQUIRES_SESSION, |settings| settings.requires_session)?;
        check_fixed(names::DETECTS_DUPLICATES, |settings| settings.duplicate_window.is_some())?;
        check_fixed(names::ENTITY_WIDE_DUPLICATES, |settings| settings.has_entity_wide_duplicates)
    }

    pub(crate) fn is_topic(&self) -> bool {
        self.kind == Kind::Topic
    }

    /// What all of the fragments may hold together.
    pub(crate) fn total_megabytes(&self) -> u64 {
        self.fragment_bytes / MIB as u64 * self.fragments.unwrap_or(1) as u64
    }

    /// The last part of a subscription's path.
    pub(crate) fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub(crate) fn lacks_session(&self, message: &Message) -> bool {
        self.settings.requires_session && message.session_id().is_none()
    }

    /// When a message that is enqueued at `start` expires here.
    pub(crate) fn expiry_of(&self, message: &Message, start: Time) -> Time {
        match message.time_to_live() {
            Some(span) => start.plus(span.min(self.time_to_live)),
            // Most messages never expire, and this spares them the arithmetic.
            None if self.time_to_live.as_secs() == u64::MAX => Time::NEVER,
            None => start.plus(self.time_to_live),
        }
    }

    /// A topic that is not active holds back its scheduled messages.
    pub(crate) fn pauses_schedule(&self) -> bool {
        self.is_topic() && self.settings.status != EntityStatus::Active
    }

    fn target_name(&self, subqueue: SubQueueKind) -> Option<&str> {
        match subqueue {
            SubQueueKind::Main => self.settings.forward_to.as_deref(),
            SubQueueKind::Dead => self.settings.forward_dead_letters_to.as_deref(),
            SubQueueKind::Transfer | SubQueueKind::TransferDead => None,
        }
    }

    /// The entity that a subqueue is forwarded to now. Forwarding is receiving, so a status that
    /// forbids receiving stops it.
    pub(crate) fn target(&self, subqueue: SubQueueKind) -> Option<Arc<str>> {
        let name = self.target_name(subqueue)?;
        self.check_status(subqueue).is_ok().then(|| fold(name).into())
    }

    /// The names of the entities that its settings forward to, as they were written.
    pub(crate) fn targets(&self) -> impl Iterator<Item = &str> {
        SubQueueKind::ALL.into_iter().filter_map(|subqueue| self.target_name(subqueue))
    }

    pub(crate) fn check_send(&self) -> Result<()> {
        self.settings.status.check_send(&self.path)
    }

    pub(crate) fn check_enabled(&self) -> Result<()> {
        self.settings.status.check_enabled(&self.path)
    }

    /// Dead letters can be received and settled whatever the status.
    pub(crate) fn check_status(&self, subqueue: SubQueueKind) -> Result<()> {
        if subqueue == SubQueueKind::Main {
            self.settings.status.check_receive(&self.path)
        } else {
            Ok(())
        }
    }

    pub(crate) fn check_not_forwarded(&self, subqueue: SubQueueKind) -> Result<()> {
        match self.target_name(subqueue) {
            None => Ok(()),
            Some(target) => Err(error!(
                InvalidOperation,
                "Cannot create a message receiver on an entity with auto-forwarding enabled. \
                 Receive from '{target}'"
            )),
        }
    }

    pub(crate) fn check_receive(&self, subqueue: SubQueueKind) -> Result<()> {
        self.check_not_forwarded(subqueue)?;
        self.check_status(subqueue)
    }

    #[inline(always)]
    pub(crate) fn check_batch(&self, messages: &[Message]) -> Result<()> {
        let mut total = 0;
        for size in messages.iter().map(Message::size) {
            check_size("message", size, self.message_bytes)?;
            total += size;
        }
        self.check_batch_totals(messages.len(), total)
    }

    /// Checks what can be told of a batch without looking at its messages.
    pub(crate) fn check_batch_totals(&self, count: usize, bytes: usize) -> Result<()> {
        ensure!(
            count <= self.batch_messages,
            GeneralError,
            "The service was unable to process the request: a batch may have at most {} messages, \
             not {count}. Split it",
            self.batch_messages
        );
        if count > 1 { check_size("batch", bytes, self.batch_bytes) } else { Ok(()) }
    }
}

fn fixed_at_creation(setting: &'static str, text: &str) -> Error {
    error!(Argument, "{text}. Start from its present settings, or create it anew")
        .with_rust_hint("the description's to_options() gives them")
        .because(Reason::Setting(setting))
}
