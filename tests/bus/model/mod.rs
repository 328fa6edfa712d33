//! Random runs against simple models. The broker's invariants are checked after every step.

mod network;
mod queue;

use crate::shop::*;

fn serial_of(message: &ReceivedMessage) -> usize {
    str::from_utf8(message.body()).unwrap().parse().unwrap()
}

fn settlement(how: u8) -> Settlement {
    [Settlement::complete, Settlement::abandon, Settlement::defer, Settlement::dead_letter]
        [usize::from(how)]()
}

fn recent<T>(all: &[T], which: usize) -> Option<&T> {
    all.iter().rev().nth(which)
}

fn peek_all(shop: &Shop, path: &str) -> Vec<ReceivedMessage> {
    let (receiver, sessions) = (shop.create_receiver(path), shop.sessions(path));
    let mut all: Vec<ReceivedMessage> = Vec::new();
    loop {
        let from = all.last().map_or(0, |last| last.sequence_number() + 1);
        let page = match &receiver {
            Ok(receiver) => receiver.peek_messages_from(from, 250).now(),
            Err(_) => sessions.as_ref().unwrap().peek_messages_from(from, 250).now(),
        };
        if page.is_empty() {
            return all;
        }
        all.extend(page);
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
        let builder = self
            .0
            .iter()
            .fold(builder, |own, folder| own.directory(folder.path()).sync_interval(secs(3600)));
        Shop(builder.build().unwrap())
    }

    fn reopen(&self, shop: &mut Shop) -> Option<()> {
        self.0.as_ref()?;
        shop.close().unwrap();
        *shop = self.open();
        Some(())
    }
}
