//! Sending to a queue on disk and opening it again, beside plain use of a file.

use std::fs::{self, File};
use std::hint::black_box;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use hearthbus::{Clock, Message, Namespace, QueueOptions, Sender, Wait};
use tempfile::TempDir;

use super::ids::{BODY_BYTES, ID_BYTES, Id, body, partition_key};
use super::{BATCH, Row, Work, sized, timed};

/// Each of them sends once in a step of `send_from_tasks`.
const TASKS: u64 = 64;
/// The size of the batches that fill a queue before it is opened again.
const FILLING_BATCH: u64 = 500;

/// A folder beside the build, since the usual temporary directory may be in memory.
pub fn folder() -> TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

/// Naming the folder inside a `move` closure makes the closure own it, so that the folder lasts as
/// long as the work does.
pub fn keep(folder: &TempDir) {
    black_box(folder);
}

pub fn open(folder: &TempDir) -> Namespace {
    Namespace::builder("shop").clock(Clock::manual()).directory(folder.path()).build().unwrap()
}

/// A namespace with the queue "orders", which has partitions and detects duplicates.
pub fn shop(folder: &TempDir) -> Namespace {
    let shop = open(folder);
    let options = QueueOptions::new().partitioned().duplicate_detection(Duration::from_secs(600));
    shop.create_queue("orders", options).unwrap();
    shop
}

fn queue(folder: &TempDir) -> Sender {
    shop(folder).create_sender("orders").unwrap()
}

/// The bytes of all of a folder's files.
pub fn folder_bytes(folder: &Path) -> u64 {
    let files = fs::read_dir(folder).unwrap().map(Result::unwrap);
    // A running namespace may remove a file at any moment.
    files.filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum()
}

/// `count` messages of one key, whose ids are numbered from `first`.
pub fn batch(first: u64, count: u64) -> impl Iterator<Item = Message> {
    let body = body();
    let mut id = Id::default();
    let key = partition_key(first / count);
    (first..first + count).map(move |number| {
        Message::new(body.clone()).with_message_id(id.text(number)).with_partition_key(key)
    })
}

pub fn send(count: u64) -> Work {
    let folder = folder();
    let sender = queue(&folder);
    let mut first = 0;
    timed(move || {
        keep(&folder);
        first += count;
        sender.send_messages(batch(first, count)).wait().unwrap();
    })
}

pub fn append(count: u64) -> Work {
    let folder = folder();
    let mut file = File::create(folder.path().join("log")).unwrap();
    let bytes = vec![7; count as usize * (ID_BYTES + BODY_BYTES)];
    timed(move || {
        keep(&folder);
        file.write_all(&bytes).unwrap();
        file.sync_data().unwrap();
    })
}

fn append_one_by_one() -> Work {
    let mut append_one = append(1);
    Box::new(move |steps| append_one(steps * TASKS))
}

fn send_from_tasks() -> Work {
    let folder = folder();
    let sender = queue(&folder);
    let mut next_number = 0;
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    Box::new(move |steps| {
        keep(&folder);
        let start = Instant::now();
        let mut tasks = Vec::new();
        for _ in 0..TASKS {
            let sender = sender.clone();
            let numbers = next_number..next_number + steps;
            next_number = numbers.end;
            tasks.push(runtime.spawn(async move {
                for number in numbers {
                    sender.send_messages(batch(number, 1)).await.unwrap();
                }
            }));
        }
        for task in tasks {
            runtime.block_on(task).unwrap();
        }
        start.elapsed()
    })
}

fn folder_with_backlog(count: u64) -> TempDir {
    let folder = folder();
    let sender = queue(&folder);
    for first in (0..count).step_by(FILLING_BATCH as usize) {
        sender.send_messages(batch(first, FILLING_BATCH)).wait().unwrap();
    }
    folder
}

fn reopen(count: u64) -> Work {
    let folder = folder_with_backlog(count);
    Box::new(move |steps| {
        let mut total = Duration::ZERO;
        for _ in 0..steps {
            let start = Instant::now();
            let shop = open(&folder);
            assert_eq!(shop.counts("orders").unwrap().active() as u64, count);
            // The namespace is closed after this line, so closing is not timed.
            total += start.elapsed();
        }
        total
    })
}

fn read_file(count: u64) -> Work {
    let folder = folder_with_backlog(count);
    timed(move || {
        black_box(fs::read(folder.path().join("hearthbus.redb")).unwrap());
    })
}

pub fn rows() -> Vec<Row> {
    let count = sized(1_000_000);
    vec![
        Row::new("durable send, single", 1, || send(1), "append and fdatasync", || append(1)),
        Row::new(
            "durable send, batches of 100",
            BATCH,
            || send(BATCH),
            "append and fdatasync",
            || append(BATCH),
        ),
        Row::new(
            "durable sends from 64 tasks",
            TASKS,
            send_from_tasks,
            "append and fdatasync, one message each",
            append_one_by_one,
        ),
        Row::new(
            "durable opening, 1000000 messages",
            count,
            move || reopen(count),
            "reading its table's file",
            move || read_file(count),
        ),
    ]
}
