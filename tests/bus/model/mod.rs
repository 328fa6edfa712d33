//! Random runs against simple models. The broker's invariants are checked after every step.

mod chain;
mod network;
mod queue;

use proptest::prelude::*;

use crate::shop::*;

fn serial_of(message: &ReceivedMessage) -> usize {
    str::from_utf8(message.body()).unwrap().parse().unwrap()
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum How {
    Complete,
    Abandon,
    Defer,
    DeadLetter,
}

impl How {
    fn any() -> impl Strategy<Value = How> {
        prop::sample::select(&[How::Complete, How::Abandon, How::Defer, How::DeadLetter])
    }

    fn settlement(self) -> Settlement {
        match self {
            How::Complete => Settlement::complete(),
            How::Abandon => Settlement::abandon(),
            How::Defer => Settlement::defer(),
            How::DeadLetter => Settlement::dead_letter(),
        }
    }
}

/// Counts from the end: 0 is the latest item.
fn recent<T>(items: &[T], which: usize) -> Option<&T> {
    items.iter().rev().nth(which)
}

fn peek_all(shop: &Shop, path: &str) -> Vec<ReceivedMessage> {
    let receiver = shop.create_receiver(path);
    let sessions = shop.sessions(path);
    let mut messages: Vec<ReceivedMessage> = Vec::new();
    loop {
        let from = messages.last().map_or(0, |last| last.sequence_number() + 1);
        let page = match &receiver {
            Ok(receiver) => receiver.peek_messages_from(from, 250).wait().unwrap(),
            Err(_) => sessions.as_ref().unwrap().peek_messages_from(from, 250).wait().unwrap(),
        };
        if page.is_empty() {
            return messages;
        }
        messages.extend(page);
    }
}

/// Where a namespace lives: in memory, or with the `durable` feature in a directory.
struct Home(Option<tempfile::TempDir>);

impl Home {
    fn new(is_durable: bool) -> Home {
        Home((is_durable && cfg!(feature = "durable")).then(|| tempfile::tempdir().unwrap()))
    }

    fn open(&self) -> Shop {
        let builder = builder(Tier::Standard).seed(7);
        // With an interval, calls do not wait for the disk.
        #[cfg(feature = "durable")]
        let builder = match &self.0 {
            Some(folder) => builder.directory(folder.path()).sync_interval(secs(3600)),
            None => builder,
        };
        Shop(builder.build().unwrap())
    }

    /// Says whether it reopened the namespace. One in memory is left as it is.
    fn reopen(&self, shop: &mut Shop) -> bool {
        if self.0.is_none() {
            return false;
        }
        shop.close().unwrap();
        *shop = self.open();
        true
    }
}
