use std::sync::atomic::{AtomicUsize, Ordering};

use hearthbus::routing::Placement;
use proptest::prelude::*;

use crate::site::*;

#[test]
fn a_hub_grows_only_above_standard() {
    for tier in [Tier::Basic, Tier::Standard] {
        let site = Site::of(namespace(tier), hub(4));
        site.grow_hub("h", 8).is(InvalidOperation, &format!("on the {tier:?} tier"));
        site.grow(4);
    }
}

#[test]
fn a_hub_grows_only_upward() {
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
    let reader = site.reader(0, Earliest);
    let mut processor = site.processor(processing().consumer_group("g"));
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
fn without_retry_a_producer_sees_the_error_once() {
    let site = Site::new(1);
    let producer = site.producer.without_retry().to_partition(0).unwrap();
    site.grow(2);
    producer.send_event(event("a")).fails(ServiceCommunicationProblem, "metadata changed");
    producer.send_event(event("a")).now();
    assert_eq!(site.bodies(0), ["a"]);
}

#[test]
fn without_retry_a_reader_sees_the_error_once() {
    let site = Site::new(1);
    let reader = site.reader(0, ReaderOptions::new(Earliest).without_retry());
    let waiting = Task::waiting(reader.receive_event());
    site.grow(2);
    assert!(waiting.finish().unwrap_err().is_transient());
    site.put(0, &["a"]);
    assert_eq!(bodies(&reader.receive_events(9).now()), ["a"]);
}

#[test]
fn without_retry_a_processor_sees_the_error_once() {
    let site = Site::new(1);
    site.create_consumer_group("h", "g").unwrap();
    let mut processor = site.processor(processing().consumer_group("g").without_retry());
    site.grow(2);
    site.put(0, &["a"]);
    processor.try_receive_events(9).fails(ServiceCommunicationProblem, "metadata changed");
    assert_eq!(bodies(&drain(&mut processor)), ["a"]);
}

#[test]
fn growth_moves_keys() {
    let site = Site::new(4);
    let key = key_moving(3, 6);
    assert_eq!(site.send(keyed("first", &key)), 3);
    site.grow(8);
    assert_eq!(site.send(keyed("second", &key)), 6);
    assert_eq!([site.bodies(3), site.bodies(6)], [["first"], ["second"]]);
}

#[test]
fn keyless_sends_reach_the_new_partitions() {
    let site = Site::new(4);
    site.send(keyed("takes no turn", "k"));
    site.grow(8);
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
    let store = site.checkpoint_store();
    let scope = CheckpointScope::new("Shop", "H", "$Default");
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
        both.each_mut()
            .map(|processor| (drain(processor).len(), processor.owned_partitions().len()))
    };
    cycle();
    assert_eq!(cycle(), [(0, 2); 2]);
    site.grow(8);
    site.put(7, &["skipped, being before its claim"]);
    assert_eq!(cycle(), [(0, 4); 2]);
    for partition in 0..8 {
        site.put(partition, &["a"]);
    }
    assert_eq!(cycle(), [(4, 4); 2]);
}

/// A reader that missed a wake-up would never reach its "end", and the test would hang.
#[test]
fn every_event_reaches_its_waiting_reader_while_a_hub_grows() {
    const EACH: usize = 3000;
    let site = Site::new(1);
    let sent = AtomicUsize::new(0);
    let mut seen: Vec<String> = std::thread::scope(|scope| {
        let site = &site;
        let sent = &sent;
        let send = move |thread: usize| {
            for n in thread * EACH..(thread + 1) * EACH {
                let key = if n % 2 == 0 { n.to_string() } else { String::new() };
                site.send(keyed(&n.to_string(), &key));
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
        for sender in senders {
            sender.join().unwrap();
        }
        for partition in 0..8 {
            site.put(partition, &["end"]);
        }
        readers.into_iter().flat_map(|reader| reader.join().unwrap()).collect()
    });
    seen.sort_by_key(|body| body.parse::<usize>().unwrap());
    assert!(seen.into_iter().eq((0..2 * EACH).map(|n| n.to_string())));
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Grow,
    StrictKeyless,
    StrictKeyed,
    StrictToPartition,
    RetryingKeyed,
    Idempotent,
    Kafka,
}

/// Each step comes with a number, from which it picks its key, its partition or its growth.
fn steps() -> impl Strategy<Value = Vec<(Step, usize)>> {
    use Step::*;
    let steps =
        &[Grow, StrictKeyless, StrictKeyed, StrictToPartition, RetryingKeyed, Idempotent, Kafka];
    prop::collection::vec((prop::sample::select(steps), 0..50_usize), 0..80)
}

/// A hub that grows under every kind of producer.
struct Run {
    site: Site,
    strict: Producer,
    idempotent: IdempotentProducer,
    kafka: kafka::Producer,
    /// The bodies that each partition's receipts promised.
    expected: Vec<Vec<String>>,
}

impl Run {
    fn new() -> Run {
        let site = Site::new(2);
        Run {
            strict: site.producer.without_retry(),
            kafka: site.cluster().create_producer(Default::default()),
            idempotent: site.producer.idempotent(1, IdempotentOptions::new()).unwrap(),
            expected: vec![Vec::new(); 2],
            site,
        }
    }

    fn step(&mut self, step: Step, pick: usize, body: String) {
        if matches!(step, Step::Grow) {
            let partitions = (self.expected.len() + pick % 3).min(100);
            self.expected.resize(partitions, Vec::new());
            self.site.grow(partitions);
            return;
        }
        if matches!(step, Step::Idempotent | Step::Kafka) && pick.is_multiple_of(2) {
            self.site.inject(Fault::lose_reply().times(1)).unwrap();
        }
        let key = format!("key-{pick}");
        let mut send = || match step {
            Step::Grow => unreachable!("it sends nothing"),
            Step::StrictKeyless => self.strict.send_event(event(&body)).try_now(),
            Step::StrictKeyed => self.strict.send_event(keyed(&body, &key)).try_now(),
            Step::StrictToPartition => {
                self.strict.to_partition(pick % 2).unwrap().send_event(event(&body)).try_now()
            }
            Step::RetryingKeyed => self.site.producer.send_event(keyed(&body, &key)).try_now(),
            Step::Idempotent => Ok(self.idempotent.send_events([event(&body)]).try_now()?[0]),
            Step::Kafka => self
                .kafka
                .send("h", kafka::Record::new(body.clone()).with_key(key.clone()))
                .try_now(),
        };
        let partition = send().or_else(|_| send()).unwrap().partition();
        if matches!(step, Step::StrictKeyed | Step::RetryingKeyed) {
            assert_eq!(partition, Placement::Service.partition(&key, self.expected.len()));
        }
        self.expected[partition].push(body);
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn every_event_is_stored_once_where_its_receipt_said(steps in steps()) {
        let mut run = Run::new();
        for (number, (step, pick)) in steps.into_iter().enumerate() {
            run.site.check_invariants()?;
            run.step(step, pick, number.to_string());
        }
        for (partition, expected) in run.expected.iter().enumerate() {
            prop_assert_eq!(&run.site.bodies(partition), expected);
        }
    }
}
