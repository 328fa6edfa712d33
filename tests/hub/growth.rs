use std::sync::atomic::{AtomicUsize, Ordering};

use hearthbus::routing::Placement;
use proptest::prelude::*;

use crate::site::*;

#[test]
fn a_hub_grows_only_upward_and_only_above_standard() {
    for tier in [Tier::Basic, Tier::Standard] {
        let site = Site::of(namespace(tier), hub(4));
        site.grow_hub("h", 8).is(InvalidOperation, &format!("on the {tier:?} tier"));
        site.grow(4);
    }
    for (tier, most) in [(Tier::Premium, 100), (Tier::Dedicated, 1024), (Tier::Unrestricted, 1024)]
    {
        let site = Site::of(namespace(tier), hub(4));
        site.grow_hub("h", 3).is(Argument, "can only rise");
        site.grow_hub("h", most + 1).is(Argument, &format!("1 to {most}"));
        site.grow(4);
        site.producer.without_retry().send_event(event("a")).now();
        assert_eq!(site.grow_hub("h", most).unwrap().partition_count(), most);
    }
}

#[test]
fn every_open_client_absorbs_one_error() {
    let site = Site::new(1);
    site.create_consumer_group("h", "g").unwrap();
    let (reader, mut processor) =
        (site.reader(0, Earliest), site.processor(processing().consumer_group("g")));
    site.grow(2);
    for _ in 0..2 {
        site.send(keyed("a", &key_moving(0, 0)));
        assert_eq!(reader.receive_events(9).now().len(), 1);
        assert_eq!(drain(&mut processor).len(), 1);
    }
    assert_eq!(
        [site.producer.reopen_count(), reader.reopen_count(), processor.reopen_count()],
        [1; 3]
    );
    assert_eq!(site.create_producer("h").unwrap().reopen_count(), 0);
}

#[test]
fn without_retry_the_error_shows_once_and_loses_nothing() {
    let site = Site::new(1);
    site.create_consumer_group("h", "g").unwrap();
    let producer = site.producer.without_retry().to_partition(0).unwrap();
    let reader = site.reader(0, ReaderOptions::new(Earliest).without_retry());
    let mut processor = site.processor(processing().consumer_group("g").without_retry());
    let waiting = Task::waiting(reader.receive_event());
    site.grow(2);
    assert!(waiting.finish().unwrap_err().is_transient());
    producer.send_event(event("a")).fails(ServiceCommunicationProblem, "metadata changed");
    producer.send_event(event("a")).now();
    processor.try_receive_events(9).fails(ServiceCommunicationProblem, "metadata changed");
    assert_eq!(bodies(&reader.receive_events(9).now()), ["a"]);
    assert_eq!(bodies(&drain(&mut processor)), ["a"]);
}

#[test]
fn keyless_sends_reach_the_new_partitions_and_keys_move() {
    let (site, key) = (Site::new(4), key_moving(3, 6));
    assert_eq!(site.send(keyed("first", &key)), 3);
    site.grow(8);
    assert_eq!(site.send(keyed("second", &key)), 6);
    assert_eq!([site.bodies(3), site.bodies(6)], [["first"], ["second"]]);
    assert!((0..8).map(|_| site.send(event("a"))).eq(0..8));
}

#[test]
fn a_processor_that_lists_once_needs_a_restart() {
    let site = Site::new(1);
    let mut processor = site.processor(processing());
    site.put(0, &["done"]);
    let done = drain(&mut processor);
    processor.checkpoint(&done[0]).now();
    site.grow(2);
    site.put(1, &["missed"]);
    site.pass(60);
    assert!(drain(&mut processor).is_empty());
    processor.close().now();

    assert_eq!(bodies(&drain(&mut site.processor(processing()))), ["missed"]);
    let (store, scope) = (site.checkpoint_store(), CheckpointScope::new("Shop", "H", "$Default"));
    assert_eq!(store.list_ownerships(&scope).now().len(), 2);
    assert_eq!(store.list_checkpoints(&scope).now(), [Checkpoint::new(0, 0)]);
}

#[test]
fn processors_that_list_every_cycle_share_the_new_partitions() {
    let site = Site::new(4);
    let mut both =
        [0; 2].map(|_| site.processor(processing().discover_partitions().start_position(Latest)));
    let mut cycle = || {
        site.pass(30);
        both.each_mut().map(|own| (drain(own).len(), own.owned_partitions().len()))
    };
    cycle();
    assert_eq!(cycle(), [(0, 2); 2]);
    site.grow(8);
    site.put(7, &["skipped, being before its claim"]);
    assert_eq!(cycle(), [(0, 4); 2]);
    (0..8).for_each(|partition| site.put(partition, &["a"]));
    assert_eq!(cycle(), [(4, 4); 2]);
}

#[test]
fn growth_among_threads_loses_nothing_and_wakes_every_reader() {
    const EACH: usize = 3000;
    let (site, sent) = (Site::new(1), AtomicUsize::new(0));
    let mut seen: Vec<String> = std::thread::scope(|scope| {
        let (site, sent) = (&site, &sent);
        let send = move |thread: usize| {
            for n in thread * EACH..(thread + 1) * EACH {
                site.send(keyed(
                    &n.to_string(),
                    &if n % 2 == 0 { n.to_string() } else { String::new() },
                ));
                sent.fetch_add(1, Ordering::SeqCst);
            }
        };
        let read = move |partition| {
            let reader = site.reader(partition, Earliest);
            let events =
                std::iter::repeat_with(|| text(reader.receive_event().wait().unwrap().body()));
            events.take_while(|body| body != "end").collect::<Vec<_>>()
        };
        let senders = [0, 1].map(|thread| scope.spawn(move || send(thread)));
        let mut readers = vec![scope.spawn(move || read(0))];
        for partition in 1..8 {
            while sent.load(Ordering::SeqCst) < partition * EACH / 5 {
                std::thread::yield_now();
            }
            site.grow(partition + 1);
            readers.push(scope.spawn(move || read(partition)));
        }
        senders.into_iter().for_each(|sender| sender.join().unwrap());
        (0..8).for_each(|partition| site.put(partition, &["end"]));
        readers.into_iter().flat_map(|reader| reader.join().unwrap()).collect()
    });
    seen.sort_by_key(|body| body.parse::<usize>().unwrap());
    assert!(seen.into_iter().eq((0..2 * EACH).map(|n| n.to_string())));
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn every_event_is_stored_once_and_never_moves(
        steps in prop::collection::vec((0..7_u8, 0..50_usize), 0..80),
    ) {
        let site = Site::new(2);
        let (strict, kafka) = (site.producer.without_retry(), site.cluster().create_producer(Default::default()));
        let mut careful = site.producer.idempotent(1, IdempotentOptions::new()).unwrap();
        let mut expected: Vec<Vec<String>> = vec![Vec::new(); 2];
        for (number, (kind, pick)) in steps.into_iter().enumerate() {
            site.check_invariants()?;
            let (body, key) = (number.to_string(), format!("key-{pick}"));
            if kind >= 5 && pick % 2 == 0 {
                site.inject(Fault::lose_reply().times(1)).unwrap();
            }
            let mut send = || match kind {
                1 => strict.send_event(event(&body)).try_now(),
                2 => strict.send_event(keyed(&body, &key)).try_now(),
                3 => strict.to_partition(pick % 2).unwrap().send_event(event(&body)).try_now(),
                4 => site.producer.send_event(keyed(&body, &key)).try_now(),
                5 => careful.send_events([event(&body)]).try_now().map(|all| all[0]),
                _ => kafka.send("h", kafka::Record::new(body.clone()).with_key(key.clone())).try_now(),
            };
            if kind == 0 {
                expected.resize((expected.len() + pick % 3).min(100), Vec::new());
                site.grow(expected.len());
                continue;
            }
            let partition = send().or_else(|_| send()).unwrap().partition();
            if kind == 2 || kind == 4 {
                prop_assert_eq!(partition, Placement::Service.partition(&key, expected.len()));
            }
            expected[partition].push(body);
        }
        prop_assert_eq!((0..expected.len()).map(|own| site.bodies(own)).collect::<Vec<_>>(), expected);
    }
}
