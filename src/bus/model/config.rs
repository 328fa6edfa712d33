//! Valid settings with the namespace's limits worked in, and the calls that they allow.

use std::sync::Arc;
use std::time::Duration;

use super::address::SubQueueKind;
use super::settings::{Kind, Settings};
use crate::error::{Result, ensure};
use crate::message::{Message, check_size};
use crate::name::fold;
use crate::status::EntityStatus;
use crate::tier::{KIB, Plan};
use crate::time::{Dates, Time};

#[derive(Clone, Debug)]
pub(crate) struct Config {
    pub(crate) kind: Kind,
    pub(crate) path: Arc<str>,
    pub(crate) slot: u32,
    /// No other entity or subscription of the namespace ever has the same.
    pub(crate) identity: u64,
    /// Its identity at creation, under which it is stored. Each opening draws a new identity.
    pub(crate) key: Option<u64>,
    pub(crate) dates: Dates,
    pub(crate) settings: Settings,
    /// `None` if the entity is not partitioned.
    pub(crate) fragments: Option<usize>,
    pub(crate) fragment_bytes: u64,
    pub(crate) message_bytes: usize,
    pub(crate) batch_bytes: usize,
    pub(crate) batch_messages: usize,
    pub(crate) duplicate_ids: usize,
    pub(crate) time_to_live: Duration,
}

impl Config {
    /// The slot and identity are for the owner to fill in.
    pub(crate) fn new(
        kind: Kind,
        path: Arc<str>,
        settings: Settings,
        plan: &Plan,
    ) -> Result<Config> {
        let fragments = settings.validate(kind, plan).and_then(|()| settings.fragments(plan));
        let fragments = fragments.map_err(|error| error.on(&path))?;
        // Standard gives each fragment the whole size. Premium shares it out.
        let shares = if plan.tier.is_premium() { plan.premium_fragments } else { 1 };
        Ok(Config {
            kind,
            path,
            slot: 0,
            identity: 0,
            key: None,
            dates: Dates::default(),
            fragments,
            fragment_bytes: (settings.max_megabytes << 20) / shares as u64,
            message_bytes: settings
                .max_message_kilobytes
                .map_or(plan.limits.message_bytes, |k| k * KIB),
            batch_bytes: plan.limits.batch_bytes,
            batch_messages: plan.limits.batch_messages,
            duplicate_ids: plan.duplicate_ids,
            time_to_live: settings.time_to_live.unwrap_or(plan.longest_time_to_live()),
            settings,
        })
    }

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

    /// One that comes from disk keeps its key and dates.
    pub(crate) fn identified(self, slot: u32, identity: u64, now: Time) -> Config {
        let dates = if self.key.is_some() { self.dates } else { Dates::new(now) };
        Config { slot, identity, key: self.key.or(Some(identity)), dates, ..self }
    }

    fn check_change(&self, new: &Config) -> Result<()> {
        const REMEDY: &str = "Start from its present settings, or create it anew";
        const HINT: &str = "the description's to_options() gives them";
        let kind = self.kind;
        ensure!(
            self.fragments == new.fragments,
            Argument,
            rust_hint = HINT,
            "Partitioning cannot be changed for {kind:?}. {REMEDY}"
        );
        let fixed = |settings: &Settings| {
            [
                ("RequiresSession", settings.requires_session),
                ("RequiresDuplicateDetection", settings.duplicate_window.is_some()),
                ("entity-wide duplicate detection", settings.has_entity_wide_duplicates),
            ]
        };
        for (old, new) in fixed(&self.settings).into_iter().zip(fixed(&new.settings)) {
            ensure!(
                old == new,
                Argument,
                rust_hint = HINT,
                "The value for the {} property of an existing {kind:?} cannot be changed. {REMEDY}",
                old.0
            );
        }
        Ok(())
    }

    pub(crate) fn is_topic(&self) -> bool {
        self.kind == Kind::Topic
    }

    pub(crate) fn total_megabytes(&self) -> u64 {
        (self.fragment_bytes >> 20) * self.fragments.unwrap_or(1) as u64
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
            None if self.time_to_live.as_secs() == u64::MAX => Time::NEVER,
            own => start.plus(own.unwrap_or(Duration::MAX).min(self.time_to_live)),
        }
    }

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

    /// The entity that a subqueue is forwarded to. Forwarding is receiving, so the status can hold it.
    pub(crate) fn target(&self, subqueue: SubQueueKind) -> Option<Arc<str>> {
        self.target_name(subqueue)
            .filter(|_| self.check_status(subqueue).is_ok())
            .map(|name| fold(name).into())
    }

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
        ensure!(
            self.target_name(subqueue).is_none(),
            InvalidOperation,
            "Cannot create a message receiver on an entity with auto-forwarding enabled. Receive \
             from '{}'",
            self.target_name(subqueue).unwrap_or_default()
        );
        Ok(())
    }

    pub(crate) fn check_receive(&self, subqueue: SubQueueKind) -> Result<()> {
        self.check_not_forwarded(subqueue)?;
        self.check_status(subqueue)
    }

    pub(crate) fn check_batch(&self, messages: &[Message]) -> Result<()> {
        let mut total = 0;
        for size in messages.iter().map(Message::size) {
            check_size("message", size, self.message_bytes)?;
            total += size;
        }
        self.check_bulk(messages.len(), total)
    }

    /// What can be told of a batch without looking at its messages.
    pub(crate) fn check_bulk(&self, count: usize, bytes: usize) -> Result<()> {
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
