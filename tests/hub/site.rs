//! A namespace on a manual clock with the hub "h", and short ways to set a scene.

pub use hearthbus::ErrorKind::*;
pub use hearthbus::StartPosition::*;
pub use hearthbus::*;

pub use crate::support::*;

pub const HOUR: u64 = 3600;

pub struct Site {
    pub namespace: Namespace,
    pub producer: Producer,
}

impl std::ops::Deref for Site {
    type Target = Namespace;

    fn deref(&self) -> &Namespace {
        &self.namespace
    }
}

impl Site {
    pub fn new(partitions: usize) -> Site {
        Site::of(namespace(Tier::Premium), hub(partitions))
    }

    pub fn of(namespace: Namespace, options: HubOptions) -> Site {
        namespace.create_hub("h", options).unwrap();
        Site { producer: namespace.create_producer("h").unwrap(), namespace }
    }

    pub fn pass(&self, seconds: u64) {
        self.clock().advance(secs(seconds));
    }

    pub fn grow(&self, partitions: usize) {
        self.grow_hub("h", partitions).unwrap();
    }

    pub fn change(&self, change: impl FnOnce(HubOptions) -> HubOptions) {
        self.update_hub("h", change(self.get_hub("h").unwrap().to_options())).unwrap();
    }

    pub fn put(&self, partition: usize, bodies: &[&str]) {
        let events = bodies.iter().map(|body| event(body));
        self.producer.to_partition(partition).unwrap().send_events(events).now();
    }

    /// Sends the event, and gives the partition that took it.
    pub fn send(&self, event: Message) -> usize {
        self.producer.send_event(event).now().partition()
    }

    pub fn reader(&self, partition: usize, options: impl Into<ReaderOptions>) -> Reader {
        self.create_reader("h", partition, options).unwrap()
    }

    pub fn read(&self, partition: usize, start: StartPosition) -> Vec<ReceivedEvent> {
        self.reader(partition, start).try_receive_events(usize::MAX).now()
    }

    pub fn bodies(&self, partition: usize) -> Vec<String> {
        bodies(&self.read(partition, Earliest))
    }

    pub fn processor(&self, options: ProcessorOptions) -> Processor {
        self.create_processor("h", options).unwrap()
    }

    pub fn cluster(&self) -> kafka::Cluster {
        self.kafka().unwrap()
    }
}

pub fn hub(partitions: usize) -> HubOptions {
    HubOptions::new().partitions(partitions)
}

pub fn processing() -> ProcessorOptions {
    ProcessorOptions::new()
}

pub fn event(body: &str) -> Message {
    Message::new(body.to_owned())
}

pub fn keyed(body: &str, key: &str) -> Message {
    event(body).with_partition_key(key)
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8(bytes.to_vec()).unwrap()
}

pub fn bodies(events: &[ReceivedEvent]) -> Vec<String> {
    events.iter().map(|event| text(event.body())).collect()
}

/// Everything that a processor can deliver now.
pub fn drain(processor: &mut Processor) -> Vec<ReceivedEvent> {
    let batches = std::iter::repeat_with(|| processor.try_receive_events(100).now());
    batches.take_while(|batch| !batch.is_empty()).flatten().collect()
}

/// A key that the hub places in `before` of 4 partitions, and in `after` of 8.
pub fn key_moving(before: usize, after: usize) -> String {
    let place = |key: &str, count| routing::Placement::Service.partition(key, count);
    let mut keys = (0..).map(|n| format!("key-{n}"));
    keys.find(|key| (place(key, 4), place(key, 8)) == (before, after)).unwrap()
}

#[track_caller]
pub fn code<T: std::fmt::Debug>(result: Result<T>) -> KafkaError {
    result.unwrap_err().kafka_error().unwrap()
}
