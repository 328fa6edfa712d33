use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use proptest::prelude::*;

use crate::site::*;

fn shares(processors: &mut [Processor]) -> Vec<usize> {
    for processor in &mut *processors {
        drain(processor);
    }
    processors.iter().map(|processor| processor.owned_partitions().len()).collect()
}

#[test]
fn a_greedy_processor_takes_its_share_at_once() {
    let site = Site::new(6);
    let mut processors = vec![site.processor(processing())];
    assert!(processors[0].owned_partitions().is_empty(), "it runs only while polled");
    assert_eq!(shares(&mut processors), [6]);
}

#[test]
fn a_balanced_processor_takes_one_partition_in_each_cycle() {
    let site = Site::new(6);
    let mut processors = vec![site.processor(processing())];
    shares(&mut processors);
    processors.push(site.processor(processing().load_balancing(LoadBalancing::Balanced)));
    for taken in [1, 2, 3, 3] {
        shares(&mut processors);
        assert_eq!(shares(&mut processors), [6 - taken, taken]);
        site.pass(30);
    }
}

/// The old processor has read the returned "a", "b" and "c", has checkpointed "b", and has then
/// been silent until its claim expired. The new one has not yet seen that.
fn with_an_expired_claim() -> (Site, Processor, Processor, Vec<ReceivedEvent>) {
    let site = Site::new(1);
    let mut old = site.processor(processing());
    let mut new = site.processor(processing());
    site.put(0, &["a", "b", "c"]);
    let events = drain(&mut old);
    old.checkpoint(&events[1]).now();
    site.pass(90);
    assert!(drain(&mut new).is_empty());
    site.pass(30);
    (site, old, new, events)
}

#[test]
fn a_new_owner_repeats_what_has_no_checkpoint() {
    let (_site, _old, mut new, _) = with_an_expired_claim();
    assert_eq!(bodies(&drain(&mut new)), ["c"]);
}

#[test]
fn a_new_owner_evicts_the_old() {
    let (site, mut old, mut new, _) = with_an_expired_claim();
    drain(&mut new);
    site.put(0, &["d"]);
    assert!(drain(&mut old).is_empty() && old.owned_partitions().is_empty());
}

#[test]
fn an_evicted_owner_can_still_move_the_checkpoint_back() {
    let (site, mut old, mut new, events) = with_an_expired_claim();
    let repeated = drain(&mut new);
    new.checkpoint(&repeated[0]).now();
    site.put(0, &["d"]);
    drain(&mut old);
    old.checkpoint(&events[0]).now();
    new.close().now();
    assert_eq!(bodies(&drain(&mut site.processor(processing()))), ["b", "c", "d"]);
}

#[test]
fn a_waiting_processor_renews_its_claims() {
    let site = Site::new(2);
    let mut processor = site.processor(processing().owner_id("me"));
    let mut waiting = Task::waiting(processor.receive_events(1));
    for _ in 0..10 {
        site.pass(30);
        assert!(waiting.is_woken() && waiting.poll().is_none());
    }
    let scope = CheckpointScope::new("shop", "h", "$default");
    let claims = site.checkpoint_store().list_ownerships(&scope).now();
    assert_eq!(claims.len(), 2);
    for claim in claims {
        assert_eq!((claim.owner_id(), claim.last_modified()), ("me", site.clock().now()));
    }
    site.put(0, &["a", "b"]);
    assert_eq!(bodies(&waiting.finish().unwrap()), ["a"]);
}

#[test]
fn a_processor_serves_its_partitions_in_turn() {
    let site = Site::new(2);
    let mut processor = site.processor(processing());
    let waiting = Task::waiting(processor.receive_events(1));
    site.put(0, &["a", "b"]);
    site.put(1, &["x", "y"]);
    assert_eq!(bodies(&waiting.finish().unwrap()), ["a"]);
    assert_eq!(
        [0; 3].map(|_| bodies(&processor.receive_events(1).now()).concat()),
        ["x", "b", "y"]
    );
}

#[test]
fn a_claim_needs_the_current_etag() {
    let site = Site::new(1);
    let store = site.checkpoint_store();
    let scope = CheckpointScope::new("shop", "h", "$Default");
    let claim = |claim: &Ownership| store.claim_ownership(&scope, claim.clone()).now();
    let fresh = Ownership::new(0, "me", site.clock().now());
    assert_eq!(claim(&fresh.clone().with_etag("1")), None);
    let first = claim(&fresh).unwrap();
    assert_eq!(claim(&fresh), None);
    assert_ne!(claim(&first).unwrap().etag(), first.etag());
    assert_eq!(claim(&first), None);
    store.update_checkpoint(&scope, Checkpoint::new(1, 0)).fails(Argument, "between 0 and 0");
}

#[test]
fn bad_settings_are_refused() {
    let site = Site::new(1);
    let refuse = |options, text| site.create_processor("h", options).is(Argument, text);
    refuse(processing().ownership_expiry(secs(30)), "below the ownership expiry");
    refuse(processing().update_interval(secs(0)), "above zero");
    refuse(processing().owner_id(""), "1 to 256");
    refuse(processing().start_position(AtOffset(0)), "one partition");
}

#[test]
fn reading_goes_on_while_the_store_or_a_partition_is_down() {
    let site = Site::new(2);
    let mut processor = site.processor(processing());
    drain(&mut processor);
    for partition in 0..2 {
        site.put(partition, &[&partition.to_string()]);
    }
    site.inject(Fault::fail(ServiceBusy).during(Operation::Checkpoint)).unwrap();
    site.set_partition_available("h", 0, false).unwrap();
    site.pass(30);
    processor.try_receive_events(9).fails(ServiceBusy, "injected");
    assert_eq!(bodies(&drain(&mut processor)), ["1"]);
    let waiting = Task::waiting(processor.receive_events(9));
    site.set_partition_available("h", 0, true).unwrap();
    assert_eq!(bodies(&waiting.finish().unwrap()), ["0"]);
}

/// A store for one processor, as a service might write.
#[derive(Default)]
struct CustomStore(Mutex<BTreeMap<(CheckpointScope, usize), i64>>);

impl CheckpointStore for CustomStore {
    fn list_ownerships<'a>(&'a self, _: &'a CheckpointScope) -> Reply<'a, Vec<Ownership>> {
        Reply::new(async { Ok(Vec::new()) })
    }

    fn claim_ownership<'a>(
        &'a self,
        _: &'a CheckpointScope,
        claim: Ownership,
    ) -> Reply<'a, Option<Ownership>> {
        Reply::new(async { Ok(Some(claim)) })
    }

    fn list_checkpoints<'a>(&'a self, _: &'a CheckpointScope) -> Reply<'a, Vec<Checkpoint>> {
        Reply::new(async {
            Ok(self.0.lock().unwrap().iter().map(|(key, n)| Checkpoint::new(key.1, *n)).collect())
        })
    }

    fn update_checkpoint<'a>(
        &'a self,
        scope: &'a CheckpointScope,
        checkpoint: Checkpoint,
    ) -> Reply<'a, ()> {
        Reply::new(async move {
            self.0
                .lock()
                .unwrap()
                .insert((scope.clone(), checkpoint.partition()), checkpoint.sequence_number());
            Ok(())
        })
    }
}

#[test]
fn checkpoints_can_live_in_a_custom_store() {
    let site = Site::new(1);
    let store = Arc::new(CustomStore::default());
    let start = || site.processor(processing().checkpoint_store(store.clone()));
    site.put(0, &["a", "b"]);
    let mut first = start();
    let events = drain(&mut first);
    first.checkpoint(&events[0]).now();
    assert_eq!(store.0.lock().unwrap()[&(CheckpointScope::new("shop", "h", "$default"), 0)], 0);
    assert_eq!(bodies(&drain(&mut start())), ["b"]);
}

#[derive(Clone, Copy, Debug)]
enum Step {
    JoinGreedy,
    JoinBalanced,
    Close,
    Crash,
    Pass,
    Grow,
    Drain,
}

/// Each step comes with a number, from which it picks its processor or its seconds.
fn steps() -> impl Strategy<Value = Vec<(Step, usize)>> {
    use Step::*;
    let steps = &[JoinGreedy, JoinBalanced, Close, Crash, Pass, Grow, Drain];
    prop::collection::vec((prop::sample::select(steps), 0..60_usize), 0..25)
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn processors_settle_within_one_partition_of_each_other(
        mut partitions in 1..12_usize,
        steps in steps(),
    ) {
        let site = Site::new(partitions);
        let join =
            |strategy| site.processor(processing().load_balancing(strategy).discover_partitions());
        let mut processors = vec![join(LoadBalancing::Greedy)];
        for (step, pick) in steps {
            let index = pick % processors.len();
            match step {
                Step::JoinGreedy => processors.push(join(LoadBalancing::Greedy)),
                Step::JoinBalanced => processors.push(join(LoadBalancing::Balanced)),
                Step::Close if processors.len() > 1 => processors.remove(index).close().now(),
                Step::Crash if processors.len() > 1 => drop(processors.remove(index)),
                Step::Pass => site.pass(pick as u64),
                Step::Grow if partitions < 16 => {
                    partitions += 1;
                    site.grow(partitions);
                }
                _ => drop(drain(&mut processors[index])),
            }
            site.check_invariants()?;
        }
        let mut cycle = || {
            site.pass(30);
            shares(&mut processors);
            processors.iter().map(Processor::owned_partitions).collect::<Vec<_>>()
        };
        for _ in 0..partitions + 6 {
            cycle();
        }
        let settled = cycle();
        prop_assert_eq!(&cycle(), &settled);
        let counts = || settled.iter().map(Vec::len);
        prop_assert!(counts().max().unwrap() - counts().min().unwrap() <= 1, "{settled:?}");
        let mut owned = settled.concat();
        owned.sort_unstable();
        prop_assert!(owned.into_iter().eq(0..partitions));
    }
}

#[test]
fn a_processor_of_a_deleted_hub_leaves_its_namesake_alone() {
    let site = Site::new(1);
    let mut old = site.processor(processing());
    site.put(0, &["old"]);
    let events = drain(&mut old);
    site.delete_hub("h").unwrap();
    let site = Site::of(site.namespace, hub(1));
    site.put(0, &["new"]);
    site.pass(30);
    old.checkpoint(&events[0]).fails(ResourceNotFound, "'h'");
    old.try_receive_events(1).fails(ResourceNotFound, "'h'");
    assert_eq!(bodies(&drain(&mut site.processor(processing()))), ["new"]);
}

/// The hub has the event "a", and the processor's first cycle has failed.
fn after_a_failed_first_cycle() -> (Site, Processor) {
    let site = Site::new(4);
    site.put(0, &["a"]);
    let mut processor = site.processor(processing());
    site.inject(Fault::fail(ServiceBusy).during(Operation::Checkpoint).times(1)).unwrap();
    processor.try_receive_events(1).fails(ServiceBusy, "injected");
    (site, processor)
}

#[test]
fn a_cycle_that_fails_with_nothing_to_read_is_retried_at_once() {
    let (_site, mut processor) = after_a_failed_first_cycle();
    assert_eq!(bodies(&processor.receive_events(1).now()), ["a"]);
}

#[test]
fn a_cycle_that_is_dropped_goes_on() {
    let (site, mut processor) = after_a_failed_first_cycle();
    site.inject(Fault::delay(secs(1)).during(Operation::Checkpoint)).unwrap();
    for _store_call in 0..6 {
        drop(Task::waiting(processor.receive_events(1)));
        site.pass(1);
    }
    assert_eq!(bodies(&processor.receive_events(1).now()), ["a"]);
}
