//! One thread of the simulation: a producer and every kind of consumer, taking turns by chance.

use std::sync::MutexGuard;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use hearthbus::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::service::{self, FEEDS, Instance};
use crate::support::secs;
use crate::world::{KEYS, Ledger, Stored, WINDOW, World};

const WITH_OUTAGES: [&str; 6] = ["front", "t", "h", "jobs", "accounts", "log"];

/// Polls a call once. One that has to wait is dropped, and must then have done nothing.
pub fn attempt<T>(call: impl Future<Output = Result<T>>) -> Result<T> {
    let Poll::Ready(result) = std::pin::pin!(call).poll(&mut Context::from_waker(Waker::noop()))
    else {
        return Err(Error::new(ErrorKind::ServiceBusy, "dropped"));
    };
    if let Err(error) = &result {
        let is_lost_lock =
            matches!(error.kind(), ErrorKind::MessageLockLost | ErrorKind::SessionLockLost);
        assert!(error.is_transient() || is_lost_lock, "{error}");
    }
    result
}

/// Whether the call took effect, which it also did if only its reply was lost.
pub fn happened<T>(result: &Result<T>) -> bool {
    match result {
        Ok(_) => true,
        Err(error) => error.to_string().contains("reply was lost"),
    }
}

/// The key and the number that a message's id is made of.
pub fn name(message: &Message) -> (usize, u64) {
    let (key, number) = message.message_id().split_once('/').unwrap();
    (key.parse().unwrap(), number.parse().unwrap())
}

/// What the broker must make of a message that is sent.
#[derive(Clone, Copy, PartialEq)]
enum Expected {
    New,
    Duplicate,
}

pub struct Worker<'a> {
    world: &'a World,
    draws: u64,
    front: Sender,
    done: Sender,
    race: Sender,
    plain: Receiver,
    sessions: Sessions,
    sinks: [Receiver; 2],
    producer: Producer,
    processor: Processor,
    /// By feed.
    instances: [Instance<'a>; 3],
    held: Vec<ReceivedMessage>,
    faults: Vec<FaultHandle>,
}

impl<'a> Worker<'a> {
    pub fn new(world: &'a World, serial: u64) -> Worker<'a> {
        let shop = &world.shop;
        let sink =
            |path| shop.create_receiver_with_mode(path, ReceiveMode::ReceiveAndDelete).unwrap();
        Worker {
            world,
            draws: serial << 40,
            front: shop.create_sender("front").unwrap(),
            done: shop.create_sender("done").unwrap(),
            race: shop.create_sender("race").unwrap(),
            plain: shop.create_receiver("t/Subscriptions/plain").unwrap(),
            sessions: shop.sessions("t/Subscriptions/ordered").unwrap(),
            sinks: ["done", "morgue"].map(sink),
            producer: shop.create_producer("h").unwrap(),
            processor: shop
                .create_processor("h", ProcessorOptions::new().ordered_growth())
                .unwrap(),
            instances: FEEDS.map(|feed| Instance::start(world, feed, world.seed + serial)),
            held: Vec::new(),
            faults: Vec::new(),
        }
    }

    fn below(&mut self, count: usize) -> usize {
        self.draws += 1;
        xxh3_64_with_seed(&self.draws.to_le_bytes(), self.world.seed) as usize % count
    }

    fn ledger(&self, key: usize) -> MutexGuard<'a, Ledger> {
        self.world.ledgers[key].lock().unwrap()
    }

    pub fn step(&mut self) {
        match self.below(1200) {
            0..130 => self.send(),
            130..150 => self.race(),
            150..200 => self.send_again(),
            200..300 => self.send_event(),
            300..400 => self.receive(),
            400..700 => self.settle(),
            700..820 => self.serve_session(),
            820..870 => self.empty_sinks(),
            870..970 => self.process(),
            970..990 => self.pass_time(),
            990..1000 => self.disturb(),
            1000..1030 => self.feed_handlers(),
            1030..1198 => self.run_handlers(),
            _ => self.stop_handlers(),
        }
    }

    pub fn checked_step(&mut self) {
        self.step();
        self.world.shop.check_invariants().unwrap();
    }

    fn store(&self, ledger: &mut Ledger, key: usize, number: u64, expected: Expected) {
        let message = Message::new("body")
            .with_message_id(format!("{key}/{number}"))
            .with_session_id(key.to_string());
        let before = self.world.shop.clock().now();
        let sent = attempt(self.front.send_message(message));
        if let Ok(receipt) = &sent {
            assert_eq!(receipt.is_duplicate(), expected == Expected::Duplicate, "{key}/{number}");
        }
        if happened(&sent) && expected == Expected::New {
            ledger.last = Some(Stored { number, before, after: self.world.shop.clock().now() });
            ledger.in_order.push_back(number);
            *ledger.in_any_order.entry(number).or_default() += 1;
        }
    }

    fn send(&mut self) {
        let key = self.below(KEYS);
        let mut ledger = self.ledger(key);
        let number = ledger.next_number();
        self.store(&mut ledger, key, number, Expected::New);
    }

    /// Repeats a key's last message, unless it is unclear whether its window has ended.
    fn send_again(&mut self) {
        let key = self.below(KEYS);
        let mut ledger = self.ledger(key);
        let _still = self.world.time.read().unwrap();
        let now = self.world.shop.clock().now();
        let Some(last) = ledger.last else { return };
        if now < last.before + WINDOW {
            self.store(&mut ledger, key, last.number, Expected::Duplicate);
        } else if now >= last.after + WINDOW {
            self.store(&mut ledger, key, last.number, Expected::New);
        }
    }

    /// Sends an id that other threads are sending too, under other keys.
    fn race(&mut self) {
        let which = self.below(self.world.races.len());
        let key = self.below(KEYS);
        let _still = self.world.time.read().unwrap();
        let now = self.world.shop.clock().now();
        let message = Message::new("").with_message_id(format!("{which} {now:?}"));
        let sent = attempt(self.race.send_message(message.with_partition_key(key.to_string())));
        if sent.is_ok_and(|receipt| !receipt.is_duplicate()) {
            let last_won = self.world.races[which].lock().unwrap().replace(now);
            assert_ne!(last_won, Some(now), "one id was accepted twice");
        }
    }

    fn send_event(&mut self) {
        let key = self.below(KEYS);
        let mut ledger = self.ledger(key);
        let event = Message::new("body").with_message_id(format!("{key}/{}", ledger.events_sent));
        let sent = attempt(self.producer.send_event(event.with_partition_key(key.to_string())));
        if happened(&sent) {
            ledger.events_sent += 1;
        }
    }

    fn receive(&mut self) {
        let max = 1 + self.below(8);
        if self.held.len() < 16 {
            self.held.extend(attempt(self.plain.receive_messages(max)).unwrap_or_default());
        }
    }

    fn settle(&mut self) {
        let which = self.below(self.held.len().max(1));
        let how = self.below(8);
        if self.held.is_empty() {
            return;
        }
        let message = self.held.swap_remove(which);
        let (key, number) = name(&message);
        match how {
            0 => drop(attempt(self.plain.abandon_message(&message))),
            1 => drop(attempt(self.plain.dead_letter_message(&message))),
            2 if attempt(self.plain.renew_message_lock(&message)).is_ok() => {
                self.held.push(message)
            }
            3 | 4 => {
                if self.move_to_done(&message, key).is_ok() {
                    assert!(attempt(self.plain.abandon_message(&message)).is_err());
                }
            }
            _ => {
                let mut ledger = self.ledger(key);
                if happened(&attempt(self.plain.complete_message(&message))) {
                    ledger.take(number);
                }
            }
        }
    }

    fn move_to_done(&self, message: &ReceivedMessage, key: usize) -> Result<()> {
        let mut transaction = self.world.shop.cross_entity_transaction().unwrap();
        let moved = Message::clone(message).with_transaction_partition_key(key.to_string());
        attempt(transaction.complete_message(&self.plain, message))?;
        attempt(transaction.send_message(&self.done, moved))?;
        attempt(transaction.commit())?;
        Ok(())
    }

    fn serve_session(&mut self) {
        let max = 1 + self.below(12);
        let stops_early = self.below(6) == 0;
        let Ok(session) = attempt(self.sessions.accept_next_session()) else { return };
        for message in attempt(session.receive_messages(max)).unwrap_or_default() {
            let (key, number) = name(&message);
            let mut ledger = self.ledger(key);
            if !happened(&attempt(session.complete_message(&message))) {
                break;
            }
            assert_eq!(ledger.in_order.pop_front(), Some(number), "key {key} is out of order");
            if stops_early {
                break;
            }
        }
    }

    fn empty_sinks(&mut self) {
        for sink in &self.sinks {
            for message in attempt(sink.receive_messages(50)).unwrap_or_default() {
                let (key, number) = name(&message);
                self.ledger(key).take(number);
            }
        }
    }

    fn process(&mut self) {
        let max = 1 + self.below(30);
        let checkpoints = self.below(3) > 0;
        let events = attempt(self.processor.receive_events(max)).unwrap_or_default();
        for (key, number) in events.iter().map(|event| name(event)) {
            let mut ledger = self.ledger(key);
            assert!(number <= ledger.events_seen, "the events of key {key} are out of order");
            ledger.events_seen = ledger.events_seen.max(number + 1);
        }
        if let Some(last) = events.last().filter(|last| checkpoints || last.is_last_before_growth())
        {
            let start = Instant::now();
            while let Err(error) = attempt(self.processor.checkpoint(last)) {
                // The writer's queue may be full for a while.
                assert!(start.elapsed() < secs(60), "{error}");
                std::thread::yield_now();
            }
        }
    }

    fn feed_handlers(&mut self) {
        let feed = FEEDS[self.below(FEEDS.len())];
        service::send(self.world, feed, self.below(KEYS));
    }

    fn run_handlers(&mut self) {
        for feed in FEEDS {
            if self.instances[feed as usize].poll() {
                self.instances[feed as usize] = Instance::start(self.world, feed, self.draws);
            }
        }
        assert_eq!(*self.world.violations.lock().unwrap(), [""; 0]);
    }

    /// Shuts a processor down, or drops it.
    fn stop_handlers(&mut self) {
        let feed = FEEDS[self.below(FEEDS.len())];
        if self.below(2) == 0 {
            self.instances[feed as usize].shut_down();
        } else {
            self.instances[feed as usize] = Instance::start(self.world, feed, self.draws);
        }
    }

    fn pass_time(&mut self) {
        // While the writer is behind, every call is dropped, and time alone would expire unread events.
        if attempt(self.sinks[0].peek_message()).is_err() {
            return;
        }
        let longest = if self.below(20) == 0 { 200 } else { 10 };
        let span = secs(1 + self.below(longest) as u64);
        let _alone = self.world.time.write().unwrap();
        self.world.shop.clock().advance(span);
    }

    fn disturb(&mut self) {
        let index = self.below(4);
        match self.below(12) {
            0 => self.inject(Fault::fail(ErrorKind::ServiceBusy), index),
            1 | 2 => self.inject(Fault::lose_reply(), index),
            3 => self.inject(Fault::lose_lock(), index),
            4 => self.inject(Fault::delay(secs(1)), index),
            5 => self.inject(Fault::short_batch(1), index),
            6 => self.inject(Fault::partition_down(index), index),
            7 => self.restart_processor(),
            8 => self.grow_hub_by(["h", "log"][index % 2], if index < 2 { 1 } else { 0 }),
            9 => {
                let entity = WITH_OUTAGES[self.below(WITH_OUTAGES.len())];
                self.world.shop.set_partition_available(entity, 0, false).unwrap();
            }
            _ => self.mend(),
        }
    }

    /// The fault hits once, and then `repeats` more times.
    fn inject(&mut self, fault: Fault, repeats: usize) {
        let fault = fault.times(1 + repeats as u64).at_rate(0.3);
        self.faults.push(self.world.shop.inject(fault).unwrap());
    }

    fn restart_processor(&mut self) {
        let options = ProcessorOptions::new().ordered_growth();
        self.processor = self.world.shop.create_processor("h", options).unwrap();
    }

    fn grow_hub_by(&self, hub: &str, more: usize) {
        let shop = &self.world.shop;
        let count = || shop.get_hub(hub).unwrap().partition_count();
        let wanted = (count() + more).min(24);
        // Another thread may have grown it further meanwhile.
        drop(shop.grow_hub(hub, wanted));
        assert!(count() >= wanted);
    }

    pub fn mend(&mut self) {
        for fault in self.faults.drain(..) {
            fault.remove();
        }
        for entity in WITH_OUTAGES {
            self.world.shop.set_partition_available(entity, 0, true).unwrap();
        }
    }

    /// Consumes all that is left, checks that it was all, and tells how much has been sent.
    pub fn finish(mut self) -> u64 {
        self.mend();
        self.consume_everything();
        self.check_for_doubles();
        let sent = |ledger: &Ledger| ledger.events_sent + ledger.next_number();
        (0..KEYS).map(|key| sent(&self.ledger(key))).sum()
    }

    fn consume_everything(&mut self) {
        let mut fewest = usize::MAX;
        let mut idle_turns = 0;
        while fewest > 0 {
            for _ in 0..20 {
                self.receive();
                self.serve_session();
                self.empty_sinks();
                self.process();
                self.run_handlers();
                for _ in 0..4 {
                    self.settle();
                }
            }
            self.world.shop.clock().advance(secs(10));
            let outstanding: usize = (0..KEYS).map(|key| self.ledger(key).outstanding()).sum();
            let total = |path| self.world.shop.counts(path).unwrap().total();
            let now_left = outstanding + total("jobs") + total("accounts");
            idle_turns = if now_left < fewest { 0 } else { idle_turns + 1 };
            fewest = now_left;
            // A call that waits for the disk is dropped, so a turn takes only microseconds. On a busy
            // machine the disk's threads may not have run in all that time.
            if idle_turns > 100 {
                std::thread::sleep(Duration::from_millis(50));
            }
            assert!(idle_turns < 1000, "{fewest} messages or events are lost");
        }
    }

    fn check_for_doubles(&self) {
        for path in
            ["front", "t", "t/Subscriptions/plain", "t/Subscriptions/ordered", "done", "morgue"]
        {
            assert_eq!(self.world.shop.counts(path).unwrap().total(), 0, "{path} holds a double");
        }
        let shop = &self.world.shop;
        let end = |index| {
            shop.partition_properties("h", index).unwrap().last_enqueued_sequence_number() + 1
        };
        let stored: i64 = (0..shop.get_hub("h").unwrap().partition_count()).map(end).sum();
        let events: u64 = (0..KEYS).map(|key| self.ledger(key).events_sent).sum();
        assert_eq!(stored as u64, events, "the hub holds a double");
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        for fault in &self.faults {
            fault.remove();
        }
    }
}
