//! A namespace in a temporary directory, on a manual clock.

pub use hearthbus::ErrorKind::*;
pub use hearthbus::*;
use tempfile::TempDir;

pub use crate::support::*;

pub struct Store {
    pub shop: Namespace,
    pub folder: TempDir,
}

impl std::ops::Deref for Store {
    type Target = Namespace;

    fn deref(&self) -> &Namespace {
        &self.shop
    }
}

pub fn open(folder: &std::path::Path) -> Result<Namespace> {
    builder(Tier::Unrestricted).directory(folder).build()
}

impl Store {
    pub fn empty() -> Store {
        let folder = tempfile::tempdir().unwrap();
        Store { shop: open(folder.path()).unwrap(), folder }
    }

    /// On a new clock, which starts where manual clocks do.
    pub fn reopen(&mut self) {
        self.shop.close().unwrap();
        self.shop = open(self.folder.path()).unwrap();
    }

    pub fn reopen_after(&mut self, seconds: u64) {
        let clock = self.clock().clone();
        self.shop.close().unwrap();
        clock.advance(secs(seconds));
        self.shop =
            builder(Tier::Unrestricted).clock(clock).directory(self.folder.path()).build().unwrap();
    }

    pub fn queue(&self, name: &str, options: QueueOptions) {
        self.create_queue(name, options).unwrap();
    }

    pub fn send(&self, path: &str, message: Message) -> Receipt {
        self.create_sender(path).unwrap().send_message(message).done()
    }

    pub fn receive(&self, path: &str) -> (Receiver, ReceivedMessage) {
        let receiver = self.create_receiver(path).unwrap();
        let message = receiver.try_receive_message().done().unwrap();
        (receiver, message)
    }

    pub fn pass(&self, seconds: u64) {
        self.clock().advance(secs(seconds));
    }

    pub fn file_size(&self) -> u64 {
        self.folder.path().join("hearthbus.redb").metadata().unwrap().len()
    }
}

/// Waits for a call, as it must in a durable namespace.
pub trait Done<T>: Future<Output = Result<T>> + Sized {
    #[track_caller]
    fn done(self) -> T {
        self.wait().unwrap()
    }
}

impl<T, F: Future<Output = Result<T>>> Done<T> for F {}

pub fn message(id: &str) -> Message {
    Message::new(id.to_owned()).with_message_id(id)
}

pub fn detecting() -> QueueOptions {
    QueueOptions::new().duplicate_detection(secs(600))
}

pub fn ids(messages: &[ReceivedMessage]) -> Vec<&str> {
    messages.iter().map(|message| message.message_id()).collect()
}
