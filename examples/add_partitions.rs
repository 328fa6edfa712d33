//! What each kind of client sees when a hub grows from 4 partitions to 8 under load.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use hearthbus::kafka::{self, Assignor, ConsumerOptions, OffsetReset, Record};
use hearthbus::{
    Clock, DecisionKind, HubOptions, Message, Namespace, Processor, ProcessorOptions, Producer,
    Reader, ReaderOptions, Result, StartPosition, Tier, Wait,
};

const KEYS: usize = 200;

/// Every kind of client of the hub "clicks".
struct Clients {
    producer: Producer,
    to_first: Producer,
    kafka: kafka::Producer,
    reader: Reader,
    lists_once: Processor,
    lists_always: Processor,
    group: [kafka::Consumer; 2],
}

/// What they did in one round of load.
struct Round {
    pinned: usize,
    read_directly: bool,
    in_turn: BTreeSet<usize>,
    keyed: Vec<usize>,
    kafka_keyed: Vec<usize>,
    lists_once: Vec<usize>,
    lists_always: Vec<usize>,
    group: [Vec<usize>; 2],
}

fn site() -> Result<Namespace> {
    let site = Namespace::builder("site").tier(Tier::Premium).clock(Clock::manual());
    let site = site.decision_log(10_000).build()?;
    site.create_hub("clicks", HubOptions::new().partitions(4))?;
    Ok(site)
}

fn click(user: usize, step: usize) -> Message {
    Message::new(vec![step as u8]).with_partition_key(format!("user-{user}"))
}

fn in_group(name: &str) -> ProcessorOptions {
    ProcessorOptions::new().consumer_group(name)
}

impl Clients {
    fn open(site: &Namespace) -> Result<Clients> {
        site.create_consumer_group("clicks", "once")?;
        site.create_consumer_group("clicks", "always")?;
        let (producer, cluster) = (site.create_producer("clicks")?, site.kafka()?);
        let member = ConsumerOptions::new("reports")
            .assignors([Assignor::CooperativeSticky])
            .offset_reset(OffsetReset::Earliest);
        let join = || cluster.create_consumer(["clicks"], member.clone());
        Ok(Clients {
            to_first: producer.to_partition(0)?,
            producer,
            kafka: cluster.create_producer(kafka::ProducerOptions::new()),
            reader: site.create_reader("clicks", 0, ReaderOptions::new(StartPosition::Earliest))?,
            lists_once: site.create_processor("clicks", in_group("once"))?,
            lists_always: site
                .create_processor("clicks", in_group("always").discover_partitions())?,
            group: [join()?, join()?],
        })
    }

    /// Thirty seconds pass, everyone sends, and everyone reads.
    fn round(&mut self, site: &Namespace) -> Result<Round> {
        site.clock().advance(Duration::from_secs(30));
        let send = |event| Ok(self.producer.send_event(event).wait()?.partition());
        let record = |user| Record::new("click").with_key(format!("visitor-{user}"));
        let send_record = |user| Ok(self.kafka.send("clicks", record(user)).wait()?.partition());
        let in_turn = (0..8).map(|_| send(Message::new("view"))).collect::<Result<_>>()?;
        let keyed = (0..KEYS).map(|user| send(click(user, 0))).collect::<Result<_>>()?;
        let kafka_keyed = (0..KEYS).map(send_record).collect::<Result<_>>()?;
        let pinned = self.to_first.send_event(Message::new("pinned")).wait()?;

        let read = self.reader.try_receive_events(usize::MAX).wait()?;
        for processor in [&mut self.lists_once, &mut self.lists_always] {
            while let Some(last) = processor.try_receive_events(usize::MAX).wait()?.pop() {
                processor.checkpoint(&last).wait()?;
            }
        }
        for turn in 0..8 {
            self.group[turn % 2].try_poll(usize::MAX).wait()?;
        }
        let assigned =
            |own: &kafka::Consumer| own.assignment().into_iter().map(|own| own.1).collect();
        Ok(Round {
            pinned: pinned.partition(),
            read_directly: read.last().map(|own| own.sequence_number()) == pinned.sequence_number(),
            in_turn,
            keyed,
            kafka_keyed,
            lists_once: self.lists_once.owned_partitions(),
            lists_always: self.lists_always.owned_partitions(),
            group: self.group.each_ref().map(assigned),
        })
    }
}

fn moved(before: &[usize], after: &[usize]) -> usize {
    100 * before.iter().zip(after).filter(|(before, after)| before != after).count() / KEYS
}

fn show_clients(site: &Namespace) -> Result<()> {
    let mut clients = Clients::open(site)?;
    let before = clients.round(site)?;
    site.grow_hub("clicks", 8)?;
    let after = clients.round(site)?;
    let refreshed = (0..10).map(|_| clients.round(site)).collect::<Result<Vec<_>>>()?.remove(9);
    clients.lists_once.close().wait()?;
    let mut restarted = site.create_processor("clicks", in_group("once"))?;
    let resumed_in = restarted.try_receive_events(1).wait()?[0].partition();

    let row = |client: &str, saw: String| println!("{client:<33} {saw}");
    row("From 4 partitions to 8", "What it saw".into());
    row(&"-".repeat(33), "-".repeat(66));
    let reopened = (clients.producer.reopen_count(), clients.reader.reopen_count());
    row(
        "Any open hub client",
        format!("errors absorbed: {} by the producer, {} by the reader", reopened.0, reopened.1),
    );
    let pinned = (before.pinned, after.pinned, after.read_directly);
    row(
        "Partition sender, direct reader",
        format!("partition {}, then {}; the reader kept up: {}", pinned.0, pinned.1, pinned.2),
    );
    row("Round-robin sender", format!("{:?}, then {:?}", before.in_turn, after.in_turn));
    row("Key sender", format!("{}% of its keys moved", moved(&before.keyed, &after.keyed)));
    row("Processor that lists at start", format!("still owns {:?}", refreshed.lists_once));
    let owned = restarted.owned_partitions().len();
    row(
        "  after a restart",
        format!("owns {owned}; its first unprocessed event is in partition {resumed_in}"),
    );
    row(
        "Processor that lists every cycle",
        format!("{:?}, then {:?}", before.lists_always, after.lists_always),
    );
    let kafka = [&after, &refreshed].map(|round| moved(&before.kafka_keyed, &round.kafka_keyed));
    row(
        "Kafka producer",
        format!("{}% of its keys moved at once, {}% after its refresh", kafka[0], kafka[1]),
    );
    row(
        "Kafka group, cooperative-sticky",
        format!("{:?}, then {:?}", after.group, refreshed.group),
    );
    Ok(())
}

/// How many keys a processor that has fallen behind sees out of order across a growth.
fn keys_out_of_order(options: ProcessorOptions) -> Result<usize> {
    let site = site()?;
    let producer = site.create_producer("clicks")?;
    for step in 0..4 {
        site.grow_hub("clicks", if step < 2 { 4 } else { 8 })?;
        (0..KEYS).try_for_each(|user| producer.send_event(click(user, step)).wait().map(drop))?;
    }
    let mut processor = site.create_processor("clicks", options)?;
    let mut steps: BTreeMap<String, Vec<u8>> = BTreeMap::new();
    while let Some(event) = processor.try_receive_events(1).wait()?.pop() {
        steps
            .entry(event.partition_key().unwrap_or_default().into())
            .or_default()
            .push(event.body()[0]);
        if event.is_last_before_growth() {
            processor.checkpoint(&event).wait()?;
        }
    }
    Ok(steps.values().filter(|own| **own != [0, 1, 2, 3]).count())
}

fn main() -> Result<()> {
    let site = site()?;
    show_clients(&site)?;
    println!("\nThe broker's own explanation:");
    for kind in [DecisionKind::KeyMoved, DecisionKind::PartitionUnwatched] {
        let warnings = Vec::from_iter(site.warnings().into_iter().filter(|own| own.kind() == kind));
        println!("- {} like this: {}", warnings.len(), warnings[0]);
    }
    let (plain, cured) = (ProcessorOptions::new(), ProcessorOptions::new().ordered_growth());
    println!("\nKeys of {KEYS} that a lagging processor sees out of order:");
    println!("  as on Azure          {}", keys_out_of_order(plain)?);
    println!("  with ordered_growth  {}", keys_out_of_order(cured)?);
    Ok(())
}
