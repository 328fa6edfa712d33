//! The entities of the simulation, and what must come out of them.
//!
//! "front" detects duplicates and forwards to the topic "t". Its subscription "ordered" has
//! sessions. What "plain" holds is completed, moved to "done" by a transaction, or dead-lettered to
//! "morgue". The hub "h" grows under processors that order growth. Every thread sends the same ids
//! to "race". The entities that handlers work on are in `service`.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Mutex, RwLock};
use std::time::{Duration, Instant, SystemTime};

use hearthbus::*;

use crate::service::{self, Backlog};
use crate::support::{builder, secs};

pub const KEYS: usize = 24;
pub const WINDOW: Duration = Duration::from_secs(120);

/// A message that was stored, with the clock just before and just after that.
#[derive(Clone, Copy)]
pub struct Stored {
    pub number: u64,
    pub before: SystemTime,
    pub after: SystemTime,
}

/// One key's story. It is locked for the whole of each call that could change it.
#[derive(Default)]
pub struct Ledger {
    pub last: Option<Stored>,
    /// The numbers that the subscription "ordered" has yet to deliver.
    pub in_order: VecDeque<u64>,
    /// How many copies of each number have yet to come out of "plain" or its sinks.
    pub in_any_order: BTreeMap<u64, usize>,
    pub events_sent: u64,
    pub events_seen: u64,
    /// By feed.
    pub backlogs: [Backlog; 3],
}

impl Ledger {
    pub fn next_number(&self) -> u64 {
        self.last.map_or(0, |last| last.number + 1)
    }

    /// Counts one copy of the number as come out.
    pub fn take(&mut self, number: u64) {
        let copies = self.in_any_order.remove(&number).expect("a message came out twice");
        if copies > 1 {
            self.in_any_order.insert(number, copies - 1);
        }
    }

    /// How many messages and events have yet to come out.
    pub fn outstanding(&self) -> usize {
        let events = self.events_sent - self.events_seen;
        let unhandled: usize = self.backlogs.iter().map(|backlog| backlog.unhandled.len()).sum();
        self.in_order.len() + self.in_any_order.len() + events as usize + unhandled
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    Memory,
    /// Without the `durable` feature this is memory too.
    Disk,
}

pub struct World {
    pub seed: u64,
    pub shop: Namespace,
    pub ledgers: [Mutex<Ledger>; KEYS],
    /// When each of the raced ids was last accepted.
    pub races: [Mutex<Option<SystemTime>>; 8],
    /// Held for reading while the clock must stand still.
    pub time: RwLock<()>,
    /// What handlers have seen that must not happen.
    pub violations: Mutex<Vec<String>>,
    folder: Option<tempfile::TempDir>,
}

impl World {
    pub fn new(seed: u64, storage: Storage) -> World {
        let is_durable = storage == Storage::Disk && cfg!(feature = "durable");
        let folder = is_durable.then(|| tempfile::tempdir().unwrap());
        let shop = World::open(seed, &folder);
        let any_time = SubscriptionOptions::new().max_delivery_count(1 << 30);
        shop.create_hub("h", HubOptions::new().partitions(1).retention(secs(200_000))).unwrap();
        shop.create_queue("done", QueueOptions::new()).unwrap();
        shop.create_queue("morgue", QueueOptions::new().partitions(2)).unwrap();
        shop.create_topic("t", TopicOptions::new().partitions(3)).unwrap();
        shop.create_subscription("t", "ordered", any_time.clone().requires_session()).unwrap();
        shop.create_subscription(
            "t",
            "plain",
            any_time.max_delivery_count(3).forward_dead_lettered_messages_to("morgue"),
        )
        .unwrap();
        let front = QueueOptions::new().partitions(4).duplicate_detection(WINDOW).forward_to("t");
        shop.create_queue(
            "front",
            if seed % 3 == 1 { front.entity_wide_duplicate_detection() } else { front },
        )
        .unwrap();
        let race = QueueOptions::new()
            .partitions(4)
            .duplicate_detection(WINDOW)
            .default_message_time_to_live(WINDOW);
        shop.create_queue("race", race.entity_wide_duplicate_detection()).unwrap();
        service::create_entities(&shop);
        World {
            seed,
            shop,
            ledgers: Default::default(),
            races: Default::default(),
            time: RwLock::new(()),
            violations: Mutex::default(),
            folder,
        }
    }

    fn open(seed: u64, folder: &Option<tempfile::TempDir>) -> Namespace {
        let builder = builder(Tier::Unrestricted).seed(seed);
        let builder = match folder {
            #[cfg(feature = "durable")]
            Some(folder) => {
                builder.directory(folder.path()).sync_interval(Duration::from_millis(50))
            }
            _ => builder,
        };
        builder.build().unwrap()
    }

    /// Runs `work` while another thread sleeps on a subscription of its own, and checks that it
    /// was woken for every message.
    pub fn beside_a_sleeper<T>(&self, work: impl FnOnce() -> T) -> T {
        let shop = &self.shop;
        let path = "t/Subscriptions/watched";
        shop.create_subscription("t", "watched", SubscriptionOptions::new()).unwrap();
        let receiver = shop.create_receiver_with_mode(path, ReceiveMode::ReceiveAndDelete).unwrap();
        let is_gone = |error: Error| error.kind() == ErrorKind::MessagingEntityNotFound;
        let sleeper =
            std::thread::spawn(
                move || while !receiver.receive_messages(5).wait().is_err_and(is_gone) {},
            );
        let result = work();
        // An injected delay may be holding it.
        shop.clock().advance(secs(10));
        let start = Instant::now();
        while shop.counts(path).unwrap().active() > 0 {
            assert!(start.elapsed() < secs(60), "a receiver slept through a message");
            std::thread::yield_now();
        }
        shop.delete_subscription("t", "watched").unwrap();
        sleeper.join().unwrap();
        result
    }

    pub fn reopen(&mut self) {
        if self.folder.is_some() {
            self.shop.close().unwrap();
            self.shop = World::open(self.seed, &self.folder);
        }
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("to repeat this, set HEARTHBUS_SEED={} and HEARTHBUS_ROUNDS=1", self.seed);
        }
    }
}
