//! A namespace in a temporary directory, on a manual clock.

use std::io::{Seek, SeekFrom, Write};
use std::path::Path;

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

pub fn open(folder: &Path) -> Result<Namespace> {
    builder(Tier::Unrestricted).directory(folder).build()
}

/// Copies a namespace's files, but for the reserve, which holds no data.
pub fn copy_files(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for file in std::fs::read_dir(from).unwrap().map(|entry| entry.unwrap()) {
        if file.file_name() != "hearthbus.reserve" {
            std::fs::copy(file.path(), to.join(file.file_name())).unwrap();
        }
    }
}

/// Changes the first byte of `text` wherever a file holds it, and tells how often that was.
pub fn damage(folder: &Path, text: &str) -> usize {
    let mut count = 0;
    for entry in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap()) {
        let bytes = std::fs::read(entry.path()).unwrap();
        let mut file = std::fs::File::options().write(true).open(entry.path()).unwrap();
        for at in (0..bytes.len()).filter(|at| bytes[*at..].starts_with(text.as_bytes())) {
            file.seek(SeekFrom::Start(at as u64)).unwrap();
            file.write_all(b"#").unwrap();
            count += 1;
        }
    }
    count
}

impl Store {
    pub fn empty() -> Store {
        let folder = tempfile::tempdir().unwrap();
        Store { shop: open(folder.path()).unwrap(), folder }
    }

    /// With the least budget of memory, so that a short test has bodies that are only on disk.
    pub fn cramped() -> Store {
        let folder = tempfile::tempdir().unwrap();
        let cramped = builder(Tier::Unrestricted).memory_budget_in_megabytes(1);
        Store { shop: cramped.directory(folder.path()).build().unwrap(), folder }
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

    /// The bytes of the directory's files, but for the reserve, which holds no data.
    pub fn stored_bytes(&self) -> u64 {
        let files = std::fs::read_dir(&self.folder).unwrap().map(|entry| entry.unwrap());
        let data = files.filter(|file| file.file_name() != "hearthbus.reserve");
        // A pack may be removed at any moment.
        data.filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum()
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
