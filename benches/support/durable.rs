use std::fs::File;
use std::hint::black_box;
use std::io::Write;
use std::time::{Duration, Instant};

use hearthbus::{Clock, Message, Namespace, QueueOptions, Sender, Wait};
use tempfile::TempDir;

use super::ids::{Id, body};
use super::{Row, Work, sized, timed};

/// Beside the build, since the usual temporary directory may be in memory.
fn folder() -> TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

fn open(folder: &TempDir) -> Namespace {
    Namespace::builder("shop").clock(Clock::manual()).directory(folder.path()).build().unwrap()
}

fn queue(folder: &TempDir) -> Sender {
    let (shop, window) = (open(folder), Duration::from_secs(600));
    shop.create_queue("orders", QueueOptions::new().partitioned().duplicate_detection(window))
        .unwrap();
    shop.create_sender("orders").unwrap()
}

fn batch(first: u64, count: u64) -> impl Iterator<Item = Message> {
    let (body, mut id) = (body(), Id::default());
    let key = ["north", "east", "south", "west"][(first / count) as usize % 4];
    (first..first + count).map(move |own| {
        Message::new(body.clone()).with_message_id(id.text(own)).with_partition_key(key)
    })
}

fn send(count: u64) -> Work {
    let folder = folder();
    let (sender, mut first) = (queue(&folder), 0);
    timed(move || {
        black_box(&folder);
        first += count;
        sender.send_messages(batch(first, count)).wait().unwrap();
    })
}

fn append(count: u64) -> Work {
    let folder = folder();
    let mut file = File::create(folder.path().join("log")).unwrap();
    let bytes = vec![7; count as usize * (36 + 256)];
    timed(move || {
        black_box(&folder);
        file.write_all(&bytes).and_then(|()| file.sync_data()).unwrap();
    })
}

/// A step is 64 sends, however many tasks share them.
fn tasks(count: u64) -> Work {
    let folder = folder();
    let (sender, mut next) = (queue(&folder), 0);
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    Box::new(move |steps| {
        black_box(&folder);
        let (start, each) = (Instant::now(), steps * 64 / count);
        let spawn = |_| {
            let (sender, first) = (sender.clone(), next);
            next += each;
            runtime.spawn(async move {
                for number in first..first + each {
                    sender.send_messages(batch(number, 1)).await.unwrap();
                }
            })
        };
        let all: Vec<_> = (0..count).map(spawn).collect();
        all.into_iter().for_each(|task| runtime.block_on(task).unwrap());
        start.elapsed()
    })
}

fn backlog(count: u64) -> TempDir {
    let folder = folder();
    let sender = queue(&folder);
    (0..count)
        .step_by(500)
        .for_each(|first| drop(sender.send_messages(batch(first, 500)).wait().unwrap()));
    folder
}

fn reopen(count: u64) -> Work {
    let folder = backlog(count);
    let once = move |_| {
        let start = Instant::now();
        let shop = open(&folder);
        assert_eq!(shop.counts("orders").unwrap().active() as u64, count);
        start.elapsed()
    };
    Box::new(move |steps| (0..steps).map(&once).sum())
}

fn read_file(count: u64) -> Work {
    let folder = backlog(count);
    timed(move || drop(black_box(std::fs::read(folder.path().join("hearthbus.redb")).unwrap())))
}

pub fn rows() -> Vec<Row> {
    let count = sized(1_000_000);
    vec![
        Row::new("durable send, single", 1, || send(1), "append and fdatasync", || append(1)),
        Row::new(
            "durable send, batches of 100",
            100,
            || send(100),
            "append and fdatasync",
            || append(100),
        ),
        Row::new("durable sends from 64 tasks", 64, || tasks(64), "one task", || tasks(1)),
        Row::new(
            "durable opening, 1000000 messages",
            count,
            move || reopen(count),
            "reading its file",
            move || read_file(count),
        ),
    ]
}
