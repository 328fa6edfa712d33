use std::collections::BTreeMap;

use proptest::prelude::*;

use crate::site::*;

fn ordered() -> ProcessorOptions {
    processing().ordered_growth()
}

/// The bodies of the events, with a star on those that ask for a checkpoint.
fn marks(events: &[ReceivedEvent]) -> Vec<String> {
    let mark = |event: &ReceivedEvent| {
        text(event.body()) + if event.is_last_before_growth() { "*" } else { "" }
    };
    events.iter().map(mark).collect()
}

/// Sends a key's "1" and "2" before a growth moves the key, and its "3" after. Gives the order
/// in which a processor delivers them.
fn delivery_order(options: ProcessorOptions) -> [String; 3] {
    let site = Site::new(4);
    let key = key_moving(3, 7);
    site.send(keyed("1", &key));
    site.send(keyed("2", &key));
    site.grow(8);
    site.send(keyed("3", &key));
    let mut processor = site.processor(options);
    [0; 3].map(|_| {
        let event = processor.receive_events(1).now().remove(0);
        processor.checkpoint(&event).now();
        text(event.body())
    })
}

#[test]
fn a_keys_order_breaks_without_the_option() {
    assert_eq!(delivery_order(processing()), ["1", "3", "2"]);
}

#[test]
fn a_keys_order_holds_with_the_option() {
    assert_eq!(delivery_order(ordered()), ["1", "2", "3"]);
}

#[test]
fn the_last_checkpoint_wakes_the_other_instance() {
    let site = Site::new(1);
    site.put(0, &["a", "b"]);
    site.grow(2);
    for partition in 0..2 {
        site.put(partition, &["after"]);
    }
    let mut both =
        [0; 2].map(|_| site.processor(ordered().load_balancing(LoadBalancing::Balanced)));
    let mut seen = both.each_mut().map(drain);
    if seen[0].is_empty() {
        both.reverse();
        seen.reverse();
    }
    assert_eq!(marks(&seen[0]), ["a", "b*"]);
    assert!(seen[1].is_empty());
    let [first, second] = &mut both;
    let waiting = Task::waiting(second.receive_events(9));
    first.checkpointer().checkpoint(&seen[0][1]).now();
    assert_eq!(bodies(&waiting.finish().unwrap()), ["after"]);
}

#[test]
fn an_event_that_became_the_last_comes_again_unless_it_has_a_checkpoint() {
    let site = Site::new(2);
    let mut processor = site.processor(ordered());
    site.put(0, &["a", "b"]);
    site.put(1, &["c"]);
    drain(&mut processor);
    let scope = CheckpointScope::new("shop", "h", "$Default");
    site.checkpoint_store().update_checkpoint(&scope, Checkpoint::new(1, 0)).now();
    site.grow(3);
    site.put(0, &["after"]);
    let events = drain(&mut processor);
    assert_eq!(marks(&events), ["b*"]);
    assert!(drain(&mut processor).is_empty());
    processor.checkpoint(&events[0]).now();
    assert_eq!(marks(&drain(&mut processor)), ["after"]);
}

#[test]
fn compaction_moves_the_mark_to_the_last_event_that_is_left() {
    let site = Site::of(namespace(Tier::Premium), hub(1).cleanup_policy(CleanupPolicy::Compact));
    let mut processor = site.processor(ordered());
    let staying = key_moving(0, 0);
    site.send(keyed("other", "k"));
    site.send(keyed("old", &staying));
    drain(&mut processor);
    site.grow(2);
    site.send(keyed("new", &staying));
    site.compact_hub("h").unwrap();
    let events = drain(&mut processor);
    assert_eq!(marks(&events), ["other*"]);
    processor.checkpoint(&events[0]).now();
    assert_eq!(marks(&drain(&mut processor)), ["new"]);
}

#[test]
fn an_end_that_expired_or_is_before_the_start_holds_nothing() {
    for (start, seconds) in [(Earliest, 1), (AtTime(Clock::manual().now() + secs(1)), 0)] {
        let site = Site::new(1);
        site.put(0, &["before"]);
        site.pass(HOUR - 1);
        site.grow(2);
        site.put(1, &["after"]);
        site.pass(seconds);
        let mut processor = site.processor(ordered().start_position(start));
        assert_eq!(marks(&drain(&mut processor)), ["after"]);
    }
}

#[test]
fn latest_skips_only_what_came_before_the_group() {
    let site = Site::new(1);
    site.put(0, &["skipped"]);
    let mut processor = site.processor(ordered().start_position(Latest));
    drain(&mut processor);
    site.grow(2);
    site.put(1, &["before its claim"]);
    site.pass(30);
    assert_eq!(marks(&drain(&mut processor)), ["before its claim"]);
}

#[test]
fn a_checkpoint_that_a_former_owner_moves_back_is_restored() {
    let site = Site::new(1);
    site.put(0, &["a", "b"]);
    let mut former = site.processor(ordered());
    let early = former.receive_events(1).now();
    site.grow(2);
    site.pass(120);
    let mut owner = site.processor(ordered());
    let events = drain(&mut owner);
    owner.checkpoint(&events[1]).now();
    drain(&mut owner);
    former.checkpoint(&early[0]).now();
    assert_eq!(site.consumer_lag("h", "$Default").unwrap(), [1, 0]);
    site.pass(30);
    drain(&mut owner);
    assert_eq!(site.consumer_lag("h", "$Default").unwrap(), [0, 0]);
}

/// Each key's numbers in the order of their first delivery. Repeats are a processor's nature.
#[derive(Default)]
struct Firsts(BTreeMap<String, Vec<usize>>);

/// Which events a processor checkpoints.
#[derive(Clone, Copy, PartialEq)]
enum Checkpoints {
    Every,
    OnlyMarked,
}

impl Firsts {
    fn process(&mut self, processor: &mut Processor, max: usize, checkpoints: Checkpoints) {
        for event in processor.try_receive_events(max).now() {
            let seen = self.0.entry(event.partition_key().unwrap().into()).or_default();
            let number = text(event.body()).parse().unwrap();
            if !seen.contains(&number) {
                seen.push(number);
            }
            if checkpoints == Checkpoints::Every || event.is_last_before_growth() {
                processor.checkpoint(&event).now();
            }
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Grow,
    JoinOrClose,
    Restart,
    Pass,
    Process,
    Send,
}

/// Each step comes with a number, from which it picks its processor, its key or its amount.
fn steps() -> impl Strategy<Value = Vec<(Step, usize)>> {
    let step = prop_oneof![
        1 => Just(Step::Grow),
        1 => Just(Step::JoinOrClose),
        1 => Just(Step::Restart),
        1 => Just(Step::Pass),
        4 => Just(Step::Process),
        4 => Just(Step::Send),
    ];
    prop::collection::vec((step, 0..60_usize), 0..120)
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn every_key_keeps_its_order_whatever_the_group_goes_through(steps in steps()) {
        let site = Site::of(namespace(Tier::Premium), hub(1).retention(secs(24 * HOUR)));
        let mut processors = vec![site.processor(ordered())];
        let mut partitions = 1;
        let mut sent = Firsts::default();
        let mut seen = Firsts::default();
        for (number, (step, pick)) in steps.into_iter().enumerate() {
            let index = pick % processors.len();
            match step {
                Step::Grow if partitions < 12 => {
                    partitions += 1 + pick % 3;
                    site.grow(partitions);
                }
                Step::JoinOrClose if processors.len() < 4 => {
                    processors.push(site.processor(ordered()));
                }
                Step::JoinOrClose => processors.remove(index).close().now(),
                Step::Restart => processors[index] = site.processor(ordered()),
                Step::Pass => site.pass(pick as u64),
                Step::Process => {
                    let checkpoints =
                        if pick % 5 == 0 { Checkpoints::Every } else { Checkpoints::OnlyMarked };
                    seen.process(&mut processors[index], 1 + pick % 3, checkpoints);
                }
                Step::Send | Step::Grow => {
                    let key = format!("key-{}", pick % 7);
                    site.send(keyed(&number.to_string(), &key));
                    sent.0.entry(key).or_default().push(number);
                }
            }
            site.check_invariants()?;
        }
        for _ in 0..30 {
            site.pass(30);
            for processor in &mut processors {
                for _ in 0..partitions {
                    seen.process(processor, 100, Checkpoints::OnlyMarked);
                }
            }
        }
        prop_assert_eq!(seen.0, sent.0);
    }
}

#[test]
fn a_marked_event_whose_checkpoint_fails_comes_again() {
    let site = Site::new(1);
    site.put(0, &["a"]);
    site.grow(2);
    let mut processor = site.processor(ordered());
    let events = drain(&mut processor);
    site.inject(Fault::fail(ServiceBusy).during(Operation::Checkpoint).times(1)).unwrap();
    processor.checkpoint(&events[0]).fails(ServiceBusy, "injected");
    assert_eq!(marks(&drain(&mut processor)), ["a*"]);
}

#[test]
fn a_group_that_starts_at_latest_after_a_growth_skips_all_of_it() {
    let site = Site::new(1);
    site.grow(3);
    for partition in 0..3 {
        site.put(partition, &["skipped"]);
    }
    let mut processor =
        site.processor(ordered().start_position(Latest).load_balancing(LoadBalancing::Balanced));
    for _ in 0..3 {
        assert!(drain(&mut processor).is_empty());
        site.pass(30);
    }
}
