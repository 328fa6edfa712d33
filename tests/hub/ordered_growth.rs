use std::collections::BTreeMap;

use proptest::prelude::*;

use crate::site::*;

fn ordered() -> ProcessorOptions {
    processing().ordered_growth()
}

/// The bodies that it can deliver now, with a star on those that ask for a checkpoint.
fn marks(processor: &mut Processor) -> (Vec<String>, Vec<ReceivedEvent>) {
    let events = drain(processor);
    let mark =
        |own: &ReceivedEvent| text(own.body()) + if own.is_last_before_growth() { "*" } else { "" };
    (events.iter().map(mark).collect(), events)
}

#[test]
fn a_keys_order_breaks_without_the_option_and_holds_with_it() {
    for (options, expected) in [(processing(), ["1", "3", "2"]), (ordered(), ["1", "2", "3"])] {
        let (site, key) = (Site::new(4), key_moving(3, 7));
        site.send(keyed("1", &key));
        site.send(keyed("2", &key));
        site.grow(8);
        site.send(keyed("3", &key));
        let mut processor = site.processor(options);
        let seen = [0; 3].map(|_| {
            let event = processor.receive_events(1).now().remove(0);
            processor.checkpoint(&event).now();
            text(event.body())
        });
        assert_eq!(seen, expected);
    }
}

#[test]
fn the_last_checkpoint_wakes_the_other_instance() {
    let site = Site::new(1);
    site.put(0, &["a", "b"]);
    site.grow(2);
    (0..2).for_each(|partition| site.put(partition, &["after"]));
    let mut both =
        [0; 2].map(|_| site.processor(ordered().load_balancing(LoadBalancing::Balanced)));
    let mut seen = both.each_mut().map(marks);
    if seen[0].0.is_empty() {
        both.reverse();
        seen.reverse();
    }
    assert_eq!((&seen[0].0, seen[1].0.len()), (&vec!["a".to_owned(), "b*".to_owned()], 0));
    let [first, second] = &mut both;
    let waiting = Task::waiting(second.receive_events(9));
    first.checkpointer().checkpoint(&seen[0].1[1]).now();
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
    let (seen, events) = marks(&mut processor);
    assert_eq!(seen, ["b*"]);
    assert!(drain(&mut processor).is_empty());
    processor.checkpoint(&events[0]).now();
    assert_eq!(marks(&mut processor).0, ["after"]);
}

#[test]
fn compaction_moves_the_mark_to_the_last_event_that_is_left() {
    let site = Site::of(namespace(Tier::Premium), hub(1).cleanup_policy(CleanupPolicy::Compact));
    let (mut processor, staying) = (site.processor(ordered()), key_moving(0, 0));
    site.send(keyed("other", "k"));
    site.send(keyed("old", &staying));
    drain(&mut processor);
    site.grow(2);
    site.send(keyed("new", &staying));
    site.compact_hub("h").unwrap();
    let (seen, events) = marks(&mut processor);
    assert_eq!(seen, ["other*"]);
    processor.checkpoint(&events[0]).now();
    assert_eq!(marks(&mut processor).0, ["new"]);
}

#[test]
fn an_end_that_expired_or_is_before_the_start_holds_nothing() {
    for (start, expires) in [(Earliest, true), (AtTime(Clock::manual().now() + secs(1)), false)] {
        let site = Site::new(1);
        site.put(0, &["before"]);
        site.pass(HOUR - 1);
        site.grow(2);
        site.put(1, &["after"]);
        site.pass(expires.into());
        assert_eq!(marks(&mut site.processor(ordered().start_position(start))).0, ["after"]);
    }
}

#[test]
fn latest_skips_what_came_before_the_group_and_nothing_after() {
    let site = Site::new(1);
    site.put(0, &["skipped"]);
    let mut processor = site.processor(ordered().start_position(Latest));
    drain(&mut processor);
    site.grow(2);
    site.put(1, &["before its claim"]);
    site.pass(30);
    assert_eq!(marks(&mut processor).0, ["before its claim"]);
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
    let (_, events) = marks(&mut owner);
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

impl Firsts {
    fn process(&mut self, processor: &mut Processor, max: usize, checkpoints_all: bool) {
        for event in processor.try_receive_events(max).now() {
            let (seen, number) = (
                self.0.entry(event.partition_key().unwrap().into()).or_default(),
                text(event.body()).parse().unwrap(),
            );
            if !seen.contains(&number) {
                seen.push(number);
            }
            if checkpoints_all || event.is_last_before_growth() {
                processor.checkpoint(&event).now();
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn every_key_keeps_its_order_across_instances_restarts_and_growths(
        steps in prop::collection::vec((0..12_u8, 0..60_usize), 0..120),
    ) {
        let site = Site::of(namespace(Tier::Premium), hub(1).retention(secs(24 * HOUR)));
        let (mut all, mut partitions) = (vec![site.processor(ordered())], 1);
        let (mut sent, mut seen) = (Firsts::default(), Firsts::default());
        for (number, (kind, pick)) in steps.into_iter().enumerate() {
            let (index, key) = (pick % all.len(), format!("key-{}", pick % 7));
            match kind {
                0 if partitions < 12 => {
                    partitions += 1 + pick % 3;
                    site.grow(partitions);
                }
                1 if all.len() < 4 => all.push(site.processor(ordered())),
                1 => all.remove(index).close().now(),
                2 => all[index] = site.processor(ordered()),
                3 => site.pass(pick as u64),
                4..=7 => seen.process(&mut all[index], 1 + pick % 3, pick % 5 == 0),
                _ => {
                    site.send(keyed(&number.to_string(), &key));
                    sent.0.entry(key).or_default().push(number);
                }
            }
            site.check_invariants()?;
        }
        for _ in 0..30 {
            site.pass(30);
            for processor in &mut all {
                (0..partitions).for_each(|_| seen.process(processor, 100, false));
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
    let (_, events) = marks(&mut processor);
    site.inject(Fault::fail(ServiceBusy).during(Operation::Checkpoint).times(1)).unwrap();
    processor.checkpoint(&events[0]).fails(ServiceBusy, "injected");
    assert_eq!(marks(&mut processor).0, ["a*"]);
}

#[test]
fn a_group_that_starts_at_latest_after_a_growth_skips_all_of_it() {
    let site = Site::new(1);
    site.grow(3);
    (0..3).for_each(|partition| site.put(partition, &["skipped"]));
    let mut processor =
        site.processor(ordered().start_position(Latest).load_balancing(LoadBalancing::Balanced));
    for _ in 0..3 {
        assert!(drain(&mut processor).is_empty());
        site.pass(30);
    }
}
