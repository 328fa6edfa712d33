//! The warning of a partition that the readers of an SDK have missed.

use crate::client::*;
use crate::list;

const DISCOVERY_SECONDS: u64 = 90;

struct Site {
    namespace: Namespace,
    endpoint: Endpoint,
    client: Client,
}

impl Site {
    fn new(partitions: usize) -> Site {
        let namespace = Namespace::builder("site").tier(Tier::Premium).for_test().build().unwrap();
        namespace.create_hub("h", HubOptions::new().partitions(partitions)).unwrap();
        let endpoint = Endpoint::amqp(&namespace, EndpointOptions::new()).unwrap();
        Site { client: Client::new(&endpoint), namespace, endpoint }
    }

    /// A hub that has grown from 2 partitions to 4 under a processor, which reads the first 2.
    fn grown_under_a_processor() -> Site {
        let mut site = Site::new(2);
        site.process(0);
        site.process(1);
        site.grow();
        site
    }

    fn attach(&mut self, partition: usize, properties: Value) -> u32 {
        let address = format!("h/ConsumerGroups/$Default/Partitions/{partition}");
        let handle = self.client.attach(&address, Role::Receiver, UNSETTLED, Null, properties);
        self.client.attached().unwrap();
        handle
    }

    /// Attaches as a processor does, with an owner level.
    fn process(&mut self, partition: usize) -> u32 {
        self.attach(partition, map([(symbol("com.microsoft:epoch"), 0_i64.into())]))
    }

    fn grow(&self) {
        self.namespace.grow_hub("h", 4).unwrap();
    }

    fn send_to(&self, partition: usize) {
        let producer = self.namespace.create_producer("h").unwrap();
        producer.to_partition(partition).unwrap().send_event(Message::new("a")).now();
    }

    fn pass(&self, seconds: u64) {
        self.namespace.clock().advance(secs(seconds));
    }

    fn unwatched(&self) -> Vec<usize> {
        let warnings = self.namespace.warnings();
        assert!(warnings.iter().all(|warning| warning.kind() == DecisionKind::PartitionUnwatched));
        warnings.iter().map(|warning| warning.partition().unwrap()).collect()
    }

    /// Sends to the last partition, and lets the time to find it pass.
    fn unwatched_in_time(&self) -> Vec<usize> {
        self.send_to(3);
        self.pass(DISCOVERY_SECONDS);
        self.unwatched()
    }
}

#[test]
fn a_new_partition_with_events_is_named_once_the_time_to_find_it_is_over() {
    let site = Site::grown_under_a_processor();
    site.send_to(3);
    site.pass(DISCOVERY_SECONDS - 1);
    site.namespace.assert_no_warnings();
    site.pass(1);
    assert_eq!(site.unwatched(), [3]);
}

#[test]
fn a_later_send_names_its_partition_once() {
    let site = Site::grown_under_a_processor();
    site.pass(DISCOVERY_SECONDS);
    for partition in [1, 2, 2] {
        site.send_to(partition);
    }
    assert_eq!(site.unwatched(), [2]);
}

#[test]
fn readers_that_reopen_only_the_old_partitions_are_warned_of() {
    let mut site = Site::new(2);
    site.grow();
    site.attach(0, Null);
    site.attach(1, Null);
    assert_eq!(site.unwatched_in_time(), [3]);
}

#[test]
fn python_is_given_little_time_because_it_never_looks_again() {
    let mut site = Site::new(1);
    site.client = Client::introduced(&site.endpoint, "product", "azsdk-python-eventhub");
    site.process(0);
    site.grow();
    site.send_to(3);
    site.pass(5);
    assert_eq!(site.unwatched(), [3]);
}

#[test]
fn a_processor_that_has_begun_to_claim_new_partitions_is_not_warned_of() {
    let mut site = Site::grown_under_a_processor();
    site.pass(30);
    site.process(2);
    assert_eq!(site.unwatched_in_time(), [0_usize; 0]);
}

#[test]
fn a_reader_of_a_single_partition_is_not_warned_of() {
    for (partitions, partition) in [(1, 0), (2, 0), (2, 1)] {
        let mut site = Site::new(partitions);
        site.attach(partition, Null);
        site.grow();
        assert_eq!(site.unwatched_in_time(), [0_usize; 0], "{partition} of {partitions}");
    }
}

#[test]
fn a_processor_that_is_stopping_is_not_warned_of() {
    let mut site = Site::grown_under_a_processor();
    let last = site.process(3);
    site.pass(DISCOVERY_SECONDS);
    site.client.put(DETACH, list![last, true]);
    site.client.take(DETACH);
    // The answer to another frame shows that the endpoint has dealt with the link's end.
    site.client.sender("h");
    site.send_to(3);
    site.namespace.assert_no_warnings();
}

#[test]
fn a_processor_in_this_process_may_read_the_new_partitions() {
    let site = Site::grown_under_a_processor();
    let _processor = site.namespace.create_processor("h", ProcessorOptions::new()).unwrap();
    assert_eq!(site.unwatched_in_time(), [0_usize; 0]);
}

#[test]
fn readers_in_this_process_are_not_taken_for_a_processor() {
    let site = Site::new(2);
    let read = |partition| site.namespace.create_reader("h", partition, StartPosition::Earliest);
    let _readers = [read(0).unwrap(), read(1).unwrap()];
    site.grow();
    assert_eq!(site.unwatched_in_time(), [0_usize; 0]);
}
