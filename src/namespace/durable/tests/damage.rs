//! Flipped bits in each file of a directory whose process was killed.

use std::collections::{BTreeMap, BTreeSet};

use super::drive::SimulatedDrive;
use super::opening::{TINY, assert_storage_failed};
use super::rounds::rounds;
use super::workload;
use crate::random::Random;
use crate::store::disk::volume::names;
use crate::{ErrorKind, Message, Namespace, ReceiveMode, StartPosition, Wait};

type Files = BTreeMap<String, Vec<u8>>;

/// What a namespace gives to receivers and readers who take everything.
#[derive(Default)]
struct Yield {
    /// Where each message or event was, and its id.
    intact: BTreeSet<String>,
    /// The same for the messages that were dead-lettered as damaged.
    damaged_messages: BTreeSet<String>,
    damaged_events: usize,
}

impl Yield {
    fn of(shop: &Namespace) -> Yield {
        let mut found = Yield::default();
        for path in ["done", "t/Subscriptions/work", "t/Subscriptions/audit"] {
            found.drain(shop, path);
        }
        for partition in 0..shop.get_hub("h").unwrap().partition_count() {
            found.read(shop, partition);
        }
        found
    }

    fn drain(&mut self, shop: &Namespace, path: &str) {
        let receiver = shop.create_receiver_with_mode(path, ReceiveMode::ReceiveAndDelete).unwrap();
        while let Some(message) = receiver.try_receive_message().wait().unwrap() {
            workload::check_body(&message);
            self.intact.insert(format!("{path} {}", message.message_id()));
        }
        for message in shop.inspect(path).unwrap().dead_letters() {
            assert_eq!(message.dead_letter_reason(), Some("BodyDamaged"));
            self.damaged_messages.insert(format!("{path} {}", message.message_id()));
        }
    }

    fn read(&mut self, shop: &Namespace, partition: usize) {
        let reader = shop.create_reader("h", partition, StartPosition::Earliest).unwrap();
        while let Some(read) = reader.try_receive_event().wait().transpose() {
            match read {
                Ok(event) => {
                    workload::check_body(&event);
                    self.intact.insert(format!("h {}", event.message_id()));
                }
                Err(error) => {
                    assert!(error.to_string().contains("is damaged on disk"), "{error}");
                    self.damaged_events += 1;
                }
            }
        }
    }
}

/// The files of a killed process, with work in the table, in packs and in the log.
fn killed_files() -> Files {
    let drive = SimulatedDrive::with_workload();
    let work = |shop: &Namespace, steps: std::ops::Range<usize>| {
        steps.for_each(|step| workload::step(shop, &step.to_string(), &mut drop).unwrap());
    };
    work(&drive.open_with(TINY), 0..10);
    let shop = drive.open();
    work(&shop, 10..14);
    // Damage to the very last commit looks like a torn write, so that one holds nothing.
    shop.0.services.store.save_time();
    shop.0.services.store.commit().wait().unwrap();
    drive.files()
}

#[test]
fn a_flipped_bit_never_goes_unreported() {
    let mut random = Random::new(1);
    let files = killed_files();
    let whole = Yield::of(&SimulatedDrive::holding(files.clone()).open()).intact;
    // Most of a file may be unused zeros, where a flip would prove little.
    let used =
        |bytes: &[u8]| -> Vec<usize> { (0..bytes.len()).filter(|at| bytes[*at] != 0).collect() };
    let targets = files.iter().map(|(name, bytes)| (name, used(bytes)));
    let targets: Vec<_> = targets.filter(|(_, used)| !used.is_empty()).collect();
    let (mut refusals, mut reports) = (0, 0);
    for (name, used) in targets.iter().cycle().take(rounds(150)) {
        let mut damaged = files.clone();
        let at = used[random.below(used.len())];
        damaged.get_mut(*name).unwrap()[at] ^= 1 << random.below(8);
        match SimulatedDrive::holding(damaged).try_open(TINY) {
            Ok(shop) => {
                let found = Yield::of(&shop);
                let missing = &(&whole - &found.intact) - &found.damaged_messages;
                assert!(found.intact.is_subset(&whole), "byte {at} of {name}");
                assert_eq!(missing.len(), found.damaged_events, "byte {at} of {name}: {missing:?}");
                // One body may be in two subscriptions.
                assert!(found.damaged_messages.len() + 2 * found.damaged_events <= 2);
                reports += usize::from(found.intact != whole);
            }
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::Storage, "byte {at} of {name}: {error}");
                assert!(names::pack_number(name).is_none(), "{name} blocked everything: {error}");
                refusals += 1;
            }
        }
    }
    assert!(refusals > 0 && reports > 0, "{refusals} refusals, {reports} reports");
}

#[test]
fn damage_before_the_last_commit_of_the_log_is_an_error() {
    let drive = SimulatedDrive::with_workload();
    let shop = drive.open();
    let sender = shop.create_sender("done").unwrap();
    for body in ["the first order", "the second order"] {
        sender.send_message(Message::new(body)).wait().unwrap();
    }
    let mut files = drive.files();
    for bytes in files.values_mut() {
        if let Some(at) = bytes.windows(11).position(|window| window == b"first order") {
            bytes[at] ^= 1;
        }
    }
    let refusal = SimulatedDrive::holding(files).try_open(TINY).unwrap_err();
    assert!(refusal.to_string().contains("its log is damaged"), "{refusal}");
}

#[test]
fn a_file_that_is_missing_or_emptied_is_an_error() {
    let files = killed_files();
    for name in files.keys().filter(|name| *name != names::RESERVE) {
        let mut damaged = files.clone();
        damaged.insert(name.clone(), Vec::new());
        assert_storage_failed(SimulatedDrive::holding(damaged.clone()).try_open(TINY));
        damaged.remove(name);
        assert_storage_failed(SimulatedDrive::holding(damaged).try_open(TINY));
    }
}

#[test]
fn a_log_that_is_cut_anywhere_is_an_error() {
    let drive = SimulatedDrive::with_workload();
    let shop = drive.open();
    for _ in 0..4 {
        shop.create_sender("done")
            .unwrap()
            .send_message(Message::new(vec![7; 3000]))
            .wait()
            .unwrap();
    }
    let files = drive.files();
    let name = names::LOGS.into_iter().max_by_key(|name| files[*name].len()).unwrap();
    let used = files[name].iter().rposition(|byte| *byte == 7).unwrap();
    for len in (0..used).step_by(700) {
        let mut cut = files.clone();
        cut.get_mut(name).unwrap().truncate(len);
        assert_storage_failed(SimulatedDrive::holding(cut).try_open(TINY));
    }
}

#[test]
fn a_frame_that_one_crash_tore_does_not_refuse_the_opening_after_the_next() {
    let drive = SimulatedDrive::with_workload();
    let shop = drive.open();
    let sender = shop.create_sender("done").unwrap();
    // This lengthens the log, which the next closing shortens again.
    sender.send_message(Message::new(vec![7; 3000])).wait().unwrap();
    let mut files = drive.files();
    for name in names::LOGS {
        let log = files.get_mut(name).unwrap();
        if let Some(at) = log.iter().rposition(|byte| *byte == 7) {
            log[at] = 0;
        }
    }
    for operations in 0..60 {
        let drive = SimulatedDrive::holding(files.clone());
        drive.fail_after(operations);
        drop(drive.try_open(TINY));
        drive.after_kill().open_with(TINY);
    }
}

#[test]
fn a_lost_block_of_the_log_costs_no_more_than_the_last_commit() {
    let drive = SimulatedDrive::with_workload();
    let shop = drive.open();
    for _ in 0..12 {
        shop.create_sender("done").unwrap().send_message(Message::new("order")).wait().unwrap();
    }
    let files = drive.files();
    for name in names::LOGS {
        for block in 0..files[name].len() / 4096 {
            let mut damaged = files.clone();
            damaged.get_mut(name).unwrap()[block * 4096..][..4096].fill(0);
            if let Ok(shop) = SimulatedDrive::holding(damaged).try_open(TINY) {
                assert!(shop.counts("done").unwrap().active() >= 11);
            }
        }
    }
}
