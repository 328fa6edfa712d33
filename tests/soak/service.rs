//! The part of the simulation that runs handlers: on "jobs", on the sessions of "accounts", and on
//! the growing hub "log".
//!
//! A handler fails, panics or takes its time by chance. Every message and event must be handled at
//! least once, and none in a session or a hub before all the earlier ones of its key.

use std::collections::BTreeSet;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll, Waker};

use hearthbus::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::support::processing::Signal;
use crate::support::secs;
use crate::worker::{attempt, happened, name};
use crate::world::World;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Feed {
    Jobs,
    Accounts,
    Log,
}

pub const FEEDS: [Feed; 3] = [Feed::Jobs, Feed::Accounts, Feed::Log];

/// The numbers of one key in one feed.
#[derive(Default)]
pub struct Backlog {
    sent: u64,
    pub unhandled: BTreeSet<u64>,
}

pub fn create_entities(shop: &Namespace) {
    let queue = QueueOptions::new().partitions(2).max_delivery_count(1 << 30);
    shop.create_queue("jobs", queue.clone()).unwrap();
    shop.create_queue("accounts", queue.requires_session()).unwrap();
    shop.create_hub("log", HubOptions::new().partitions(1).retention(secs(200_000))).unwrap();
}

pub fn send(world: &World, feed: Feed, key: usize) {
    let shop = &world.shop;
    let backlog = &mut world.ledgers[key].lock().unwrap().backlogs[feed as usize];
    let message = Message::new("").with_message_id(format!("{key}/{}", backlog.sent));
    let send_to = |path, message| attempt(shop.create_sender(path).unwrap().send_message(message));
    let is_stored = match feed {
        Feed::Jobs => happened(&send_to("jobs", message)),
        Feed::Accounts => happened(&send_to("accounts", message.with_session_id(key.to_string()))),
        Feed::Log => {
            let event = message.with_partition_key(key.to_string());
            happened(&attempt(shop.create_producer("log").unwrap().send_event(event)))
        }
    };
    if is_stored {
        backlog.unhandled.insert(backlog.sent);
        backlog.sent += 1;
    }
}

/// One feed's processor, which the simulation polls when it likes.
pub struct Instance<'a> {
    processing: Pin<Box<dyn Future<Output = Result<()>> + 'a>>,
    shutdown: Signal,
    is_shut_down: bool,
}

impl<'a> Instance<'a> {
    pub fn start(world: &'a World, feed: Feed, seed: u64) -> Instance<'a> {
        let shop = &world.shop;
        let shutdown = Signal::default();
        let signal = shutdown.given();
        let draws = Arc::new(AtomicU64::new(seed));
        let handle = move |message: &Message| {
            let serial = draws.fetch_add(1, Ordering::Relaxed);
            handle(world, feed, name(message), xxh3_64_with_seed(&serial.to_le_bytes(), seed))
        };
        let options = HandlerOptions::new().max_concurrency(4).back_off(secs(1), secs(20));
        let with_locks = options.clone().max_lock_renewal(secs(60)).max_backing_off(4);
        let processing: Pin<Box<dyn Future<Output = _>>> = match feed {
            Feed::Jobs => {
                let receiver = shop.create_receiver("jobs").unwrap();
                Box::pin(receiver.process_messages(with_locks, signal, move |job| handle(&job)))
            }
            Feed::Accounts => {
                let sessions = shop.sessions("accounts").unwrap();
                let options = with_locks.session_idle_timeout(secs(seed % 2));
                Box::pin(sessions.process_sessions(options, signal, move |entry| handle(&entry)))
            }
            Feed::Log => {
                let processor =
                    shop.create_processor("log", ProcessorOptions::new().ordered_growth());
                let options = options.checkpoint_every(5, secs(30));
                Box::pin(
                    processor.unwrap().process_events(options, signal, move |event| handle(&event)),
                )
            }
        };
        Instance { processing, shutdown, is_shut_down: false }
    }

    pub fn shut_down(&mut self) {
        self.is_shut_down = true;
        self.shutdown.give();
    }

    /// Tells whether it has ended.
    pub fn poll(&mut self) -> bool {
        let Poll::Ready(result) =
            self.processing.as_mut().poll(&mut Context::from_waker(Waker::noop()))
        else {
            return false;
        };
        result.unwrap();
        assert!(self.is_shut_down, "a processor ended by itself");
        true
    }
}

async fn handle(
    world: &World,
    feed: Feed,
    (key, number): (usize, u64),
    draw: u64,
) -> HandlerResult {
    match draw % 40 {
        0..4 => return Err("by chance".into()),
        // This panics without the hook, which would fill the test's output.
        4 => std::panic::resume_unwind(Box::new("by chance")),
        5..8 => world.shop.clock().sleep(secs(draw / 40 % 20)).await,
        8 if (draw / 40).is_multiple_of(8) => world.shop.clock().sleep(secs(150)).await,
        _ => {}
    }
    let first_unhandled = {
        let backlog = &mut world.ledgers[key].lock().unwrap().backlogs[feed as usize];
        backlog.unhandled.remove(&number);
        backlog.unhandled.first().copied()
    };
    if feed != Feed::Jobs && first_unhandled.is_some_and(|first| first < number) {
        // The processor would catch a panic here.
        world.violations.lock().unwrap().push(format!("{feed:?} {key}/{number} came too early"));
    }
    Ok(())
}
