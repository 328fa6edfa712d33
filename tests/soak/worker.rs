//! One thread of the simulation: a producer and every kind of consumer, taking turns by chance.

use std::sync::MutexGuard;
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use hearthbus::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::support::secs;
use crate::world::{KEYS, Ledger, WINDOW, World};

/// Polls a call once. One that has to wait is dropped, and must then have done nothing.
fn attempt<T>(call: impl Future<Output = Result<T>>) -> Result<T> {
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

fn happened<T>(result: &Result<T>) -> bool {
    result.as_ref().map_or_else(|error| error.to_string().contains("reply was lost"), |_| true)
}

fn name(message: &Message) -> (usize, u64) {
    let (key, number) = message.message_id().split_once('/').unwrap();
    (key.parse().unwrap(), number.parse().unwrap())
}

impl Ledger {
    fn take(&mut self, number: u64) {
        let copies = self.in_any_order.remove(&number).expect("a message came out twice");
        self.in_any_order.extend((copies > 1).then_some((number, copies - 1)));
    }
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
        match self.below(1000) {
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
            _ => self.disturb(),
        }
    }

    pub fn step_and_check(&mut self) {
        self.step();
        self.world.shop.check_invariants().unwrap();
    }

    fn store(&self, ledger: &mut Ledger, key: usize, number: u64, is_new: bool) {
        let message = Message::new("body")
            .with_message_id(format!("{key}/{number}"))
            .with_session_id(key.to_string());
        let before = self.world.shop.clock().now();
        let sent = attempt(self.front.send_message(message));
        assert!(
            sent.as_ref().map_or(true, |receipt| receipt.is_duplicate() != is_new),
            "{key}/{number}"
        );
        if happened(&sent) && is_new {
            ledger.last = Some((number, before, self.world.shop.clock().now()));
            ledger.in_order.push_back(number);
            *ledger.in_any_order.entry(number).or_default() += 1;
        }
    }

    fn send(&mut self) {
        let key = self.below(KEYS);
        let mut ledger = self.ledger(key);
        let number = ledger.last.map_or(0, |(last, ..)| last + 1);
        self.store(&mut ledger, key, number, true);
    }

    fn send_again(&mut self) {
        let key = self.below(KEYS);
        let (mut ledger, _still) = (self.ledger(key), self.world.time.read().unwrap());
        let now = self.world.shop.clock().now();
        match ledger.last {
            Some((number, before, _)) if now < before + WINDOW => {
                self.store(&mut ledger, key, number, false)
            }
            Some((number, _, after)) if now >= after + WINDOW => {
                self.store(&mut ledger, key, number, true)
            }
            _ => {}
        }
    }

    /// Sends an id that other threads are sending too, under other keys.
    fn race(&mut self) {
        let (which, key) = (self.below(self.world.races.len()), self.below(KEYS));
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
        ledger.events_sent += u64::from(happened(&sent));
    }

    fn receive(&mut self) {
        let max = 1 + self.below(8);
        if self.held.len() < 16 {
            self.held.extend(attempt(self.plain.receive_messages(max)).unwrap_or_default());
        }
    }

    fn settle(&mut self) {
        let (which, how) = (self.below(self.held.len().max(1)), self.below(8));
        let Some(message) = (!self.held.is_empty()).then(|| self.held.swap_remove(which)) else {
            return;
        };
        let (key, number) = name(&message);
        match how {
            0 => drop(attempt(self.plain.abandon_message(&message))),
            1 => drop(attempt(self.plain.dead_letter_message(&message))),
            2 if attempt(self.plain.renew_message_lock(&message)).is_ok() => {
                self.held.push(message)
            }
            3 | 4 => {
                let mut transaction = self.world.shop.cross_entity_transaction().unwrap();
                let moved =
                    Message::clone(&message).with_transaction_partition_key(key.to_string());
                let committed = attempt(transaction.complete_message(&self.plain, &message))
                    .and_then(|()| attempt(transaction.send_message(&self.done, moved)))
                    .and_then(|()| attempt(transaction.commit()));
                assert!(
                    committed.is_err() || attempt(self.plain.abandon_message(&message)).is_err()
                );
            }
            _ => {
                let mut ledger = self.ledger(key);
                if happened(&attempt(self.plain.complete_message(&message))) {
                    ledger.take(number);
                }
            }
        }
    }

    fn serve_session(&mut self) {
        let (max, stops_early) = (1 + self.below(12), self.below(6) == 0);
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
        for message in self
            .sinks
            .iter()
            .flat_map(|sink| attempt(sink.receive_messages(50)).unwrap_or_default())
        {
            let (key, number) = name(&message);
            self.ledger(key).take(number);
        }
    }

    fn process(&mut self) {
        let (max, checkpoints) = (1 + self.below(30), self.below(3) > 0);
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
        let (shop, index) = (&self.world.shop, self.below(4));
        let fault = match self.below(12) {
            0 => Fault::fail(ErrorKind::ServiceBusy),
            1 | 2 => Fault::lose_reply(),
            3 => Fault::lose_lock(),
            4 => Fault::delay(secs(1)),
            5 => Fault::short_batch(1),
            6 => Fault::partition_down(index),
            7 => {
                return self.processor =
                    shop.create_processor("h", ProcessorOptions::new().ordered_growth()).unwrap();
            }
            8 => {
                let count = || shop.get_hub("h").unwrap().partition_count();
                let wanted = (count() + usize::from(index == 0)).min(24);
                // Another thread may have grown it further meanwhile.
                drop(shop.grow_hub("h", wanted));
                return assert!(count() >= wanted);
            }
            9 => {
                return shop
                    .set_partition_available(["front", "t", "h"][index % 3], 0, false)
                    .unwrap();
            }
            _ => return self.mend(),
        };
        self.faults.push(shop.inject(fault.times(1 + index as u64).at_rate(0.3)).unwrap());
    }

    pub fn mend(&mut self) {
        self.faults.drain(..).for_each(|fault| fault.remove());
        for entity in ["front", "t", "h"] {
            self.world.shop.set_partition_available(entity, 0, true).unwrap();
        }
    }

    /// Consumes all that is left, checks that it was all, and tells how much has been sent.
    pub fn finish(mut self) -> u64 {
        self.mend();
        let left = |own: &Ledger| {
            own.in_order.len()
                + own.in_any_order.len()
                + (own.events_sent - own.events_seen) as usize
        };
        let (mut fewest, mut idle_turns) = (usize::MAX, 0);
        while fewest > 0 {
            for _ in 0..20 {
                [Worker::receive, Worker::serve_session, Worker::empty_sinks, Worker::process]
                    .iter()
                    .for_each(|work| work(&mut self));
                (0..4).for_each(|_| self.settle());
            }
            self.world.shop.clock().advance(secs(10));
            let now_left = (0..KEYS).map(|key| left(&self.ledger(key))).sum();
            idle_turns = if now_left < fewest { 0 } else { idle_turns + 1 };
            fewest = now_left;
            assert!(idle_turns < 200, "{fewest} messages or events are lost");
        }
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
        events
            + (0..KEYS).map(|key| self.ledger(key).last.map_or(0, |last| last.0 + 1)).sum::<u64>()
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        self.faults.iter().for_each(FaultHandle::remove);
    }
}
