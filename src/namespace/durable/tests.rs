//! Power cuts, failed writes and full disks, played on a disk in memory.

#[path = "../../../tests/support/workload.rs"]
mod workload;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use redb::BackendError;

use super::reopen;
use crate::random::Random;
use crate::store::{Change, Disk, Family, Header, Key, Store};
use crate::{Clock, ErrorKind, Message, Namespace, Result, StartPosition, Tier, Wait};

#[derive(Debug, Default)]
struct Platter {
    /// What reads see, and what a power cut is sure to leave.
    cached: Vec<u8>,
    synced: Vec<u8>,
    unsynced: Vec<(usize, Vec<u8>)>,
    /// Writes and syncs fail once this many have been made.
    operations_left: Option<usize>,
    capacity: Option<u64>,
    /// A sync waits while this is locked.
    brake: Arc<Mutex<()>>,
}

#[derive(Clone, Debug, Default)]
struct Drive(Arc<Mutex<Platter>>);

impl Platter {
    fn operate(&mut self) -> io::Result<()> {
        if self.operations_left == Some(0) {
            return Err(io::Error::other("the drive has failed"));
        }
        self.operations_left = self.operations_left.map(|left| left - 1);
        Ok(())
    }
}

impl redb::StorageBackend for Drive {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.0.lock().cached.len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let platter = self.0.lock();
        let bytes = platter.cached.get(offset as usize..offset as usize + out.len());
        out.copy_from_slice(bytes.ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?);
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        let mut platter = self.0.lock();
        platter.operate()?;
        if platter.capacity.is_some_and(|capacity| len > capacity) {
            return Err(io::Error::from(io::ErrorKind::StorageFull).into());
        }
        platter.cached.resize(len as usize, 0);
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        let brake = self.0.lock().brake.clone();
        drop(brake.lock());
        let platter = &mut *self.0.lock();
        platter.operate()?;
        platter.synced.clone_from(&platter.cached);
        platter.unsynced.clear();
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        let mut platter = self.0.lock();
        platter.operate()?;
        platter.cached[offset as usize..][..data.len()].copy_from_slice(data);
        platter.unsynced.push((offset as usize, data.to_vec()));
        Ok(())
    }
}

impl Drive {
    fn open(&self, sync_interval: Option<Duration>) -> Result<Namespace> {
        let first = self.0.lock().cached.is_empty().then(|| Header::new("shop").change());
        let store = Store::on(Disk::on_backend(self.clone(), first)?, "shop", sync_interval)?;
        reopen(
            Namespace::builder("shop")
                .tier(Tier::Unrestricted)
                .clock(Clock::manual())
                .into_services()?,
            store,
        )
    }

    fn set_up(sync_interval: Option<Duration>) -> (Drive, Namespace) {
        let drive = Drive::default();
        workload::set_up(&drive.open(None).unwrap()).unwrap();
        (drive.clone(), drive.open(sync_interval).unwrap())
    }

    /// What is synced, and any choice of the sectors that were written since.
    fn after_power_cut(&self, random: &mut Random) -> Drive {
        let platter = self.0.lock();
        let mut bytes = platter.synced.clone();
        if random.below(2) == 0 {
            bytes.resize(bytes.len().max(platter.cached.len()), 0);
        }
        let share = random.below(5);
        for (offset, data) in &platter.unsynced {
            for (at, sector) in (*offset..).step_by(512).zip(data.chunks(512)) {
                if let Some(own) =
                    bytes.get_mut(at..at + sector.len()).filter(|_| random.below(4) < share)
                {
                    own.copy_from_slice(sector);
                }
            }
        }
        Drive(Arc::new(Mutex::new(Platter {
            cached: bytes.clone(),
            synced: bytes,
            ..Platter::default()
        })))
    }
}

/// Works on two threads, with a reader and a receiver asleep, until every one of them has failed.
fn work_until_it_fails(shop: &Namespace) -> Vec<String> {
    let work = |thread: usize| {
        let (mut acknowledged, mut serials) = (Vec::new(), 0..);
        let steps = serials.try_for_each(|serial| {
            workload::step(shop, &format!("{thread}-{serial}"), &mut |line| acknowledged.push(line))
        });
        assert_eq!(steps.unwrap_err().kind(), ErrorKind::Storage);
        acknowledged
    };
    let never = StartPosition::AfterTime(shop.clock().now());
    let (receiver, reader) = (
        shop.create_receiver("done/$DeadLetterQueue").unwrap(),
        shop.create_reader("h", 0, never).unwrap(),
    );
    std::thread::scope(|scope| {
        scope.spawn(|| {
            assert_eq!(receiver.receive_message().wait().unwrap_err().kind(), ErrorKind::Storage)
        });
        scope.spawn(|| {
            assert_eq!(reader.receive_event().wait().unwrap_err().kind(), ErrorKind::Storage)
        });
        [0, 1]
            .map(|thread| scope.spawn(move || work(thread)))
            .map(|own| own.join().unwrap())
            .concat()
    })
}

#[test]
fn a_failed_write_or_a_power_cut_loses_nothing_that_was_acknowledged() {
    let mut random = Random::new(1);
    for _ in 0..150 {
        let (drive, shop) = Drive::set_up(None);
        drive.0.lock().operations_left = Some(random.below(400));
        let acknowledged = work_until_it_fails(&shop);
        workload::check(&drive.after_power_cut(&mut random).open(None).unwrap(), &acknowledged);
    }
}

#[test]
fn with_a_sync_interval_a_power_cut_leaves_one_earlier_moment() {
    let mut random = Random::new(2);
    for _ in 0..20 {
        let (drive, shop) = Drive::set_up(Some(Duration::from_millis(1)));
        drive.0.lock().operations_left = Some(random.below(100));
        work_until_it_fails(&shop);
        workload::check(&drive.after_power_cut(&mut random).open(None).unwrap(), &[]);
    }
}

#[test]
fn a_full_disk_fails_every_call_until_the_namespace_is_opened_again() {
    let (drive, shop) = Drive::set_up(None);
    let size = drive.0.lock().cached.len() as u64;
    drive.0.lock().capacity = Some(size);
    let sender = shop.create_sender("done").unwrap();
    let acknowledged = work_until_it_fails(&shop);
    drive.0.lock().capacity = None;
    let refusal = sender.send_message(Message::new("")).wait().unwrap_err();
    assert!(refusal.kind() == ErrorKind::Storage && !refusal.is_transient(), "{refusal}");
    shop.close();
    workload::check(&drive.open(None).unwrap(), &acknowledged);
}

#[test]
fn no_call_reveals_what_is_not_yet_on_disk_and_none_blocks() {
    let (drive, shop) = Drive::set_up(None);
    let (sender, producer) =
        (shop.create_sender("front").unwrap(), shop.create_producer("h").unwrap());
    let receiver = shop.create_receiver("t/Subscriptions/work").unwrap();
    let reader = shop.create_reader("h", 0, StartPosition::Earliest).unwrap();
    let order = || Message::new("").with_message_id("a");
    let brake = drive.0.lock().brake.clone();
    let stuck = brake.lock();
    let mut calls = [
        crate::Reply::new(async {
            sender.send_message(order()).await.map(|own| !own.is_duplicate())
        }),
        crate::Reply::new(async {
            sender.send_message(order()).await.map(|own| own.is_duplicate())
        }),
        crate::Reply::new(async { receiver.peek_message().await.map(|own| own.is_some()) }),
        crate::Reply::new(async { receiver.try_receive_message().await.map(|own| own.is_some()) }),
        crate::Reply::new(async { producer.send_event(order()).await.map(|_| true) }),
        crate::Reply::new(async { reader.try_receive_event().await.map(|own| own.is_some()) }),
    ];
    let mut context = std::task::Context::from_waker(std::task::Waker::noop());
    assert!(calls.iter_mut().all(|call| std::pin::Pin::new(call).poll(&mut context).is_pending()));
    drop(stuck);
    assert!(calls.into_iter().all(|call| call.wait().unwrap()));
}

#[test]
fn a_newer_format_or_a_record_that_makes_no_sense_is_refused() {
    let refusal = |change: Change| {
        let (drive, shop) = Drive::set_up(None);
        shop.close();
        drop(Disk::on_backend(drive.clone(), Some(change)).unwrap());
        drive.open(None).unwrap_err().to_string()
    };
    assert!(refusal(Change::put(Key::of(Family::Namespace), &2_u32)).contains("has format 2"));
    assert!(
        refusal(Change::Delete(Key::of(Family::Namespace))).contains("not written by hearthbus")
    );
    assert!(refusal(Change::put(Key::of(Family::Hub).and(1_u64), &1_u8)).contains("is damaged"));
}
