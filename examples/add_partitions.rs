//! What each kind of client sees when a hub grows from 4 partitions to 8 under load.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use hearthbus::kafka::{self, Assignor, ConsumerOptions, OffsetReset, Record};
use hearthbus::{
    Clock, Decision, DecisionKind, HubOptions, Message, Namespace, Processor, ProcessorOptions,
    Producer, Reader, Result, StartPosition, Tier, Wait,
};

const HUB: &str = "clicks";
/// Each user has a key.
const USERS: usize = 200;
const ROUND_LENGTH: Duration = Duration::from_secs(30);
/// Kafka's clients learn of new partitions when they refresh their metadata, every five minutes.
const ROUNDS_PER_REFRESH: usize = 10;

fn main() -> Result<()> {
    let site = site_with_hub()?;
    show_clients(&site)?;
    show_warnings(&site);

    let as_on_azure = keys_out_of_order(ProcessorOptions::new())?;
    let with_cure = keys_out_of_order(ProcessorOptions::new().ordered_growth())?;
    println!("\nKeys of {USERS} that a lagging processor sees out of order:");
    println!("  as on Azure          {as_on_azure}");
    println!("  with ordered_growth  {with_cure}");
    Ok(())
}

fn site_with_hub() -> Result<Namespace> {
    // A hub cannot grow on the Standard tier.
    let site = Namespace::builder("site")
        .tier(Tier::Premium)
        .clock(Clock::manual())
        .decision_log(10_000)
        .build()?;
    site.create_hub(HUB, HubOptions::new().partitions(4))?;
    Ok(site)
}

/// A user's click. The body says which of the user's clicks it is.
fn click(user: usize, step: u8) -> Message {
    Message::new(vec![step]).with_partition_key(format!("user-{user}"))
}

/// Every kind of client of the hub.
struct Clients {
    producer: Producer,
    /// Sends only to partition 0.
    partition_producer: Producer,
    kafka_producer: kafka::Producer,
    /// Reads only partition 0.
    reader: Reader,
    /// Lists the partitions only when it starts.
    lists_once: Processor,
    /// Lists the partitions in every cycle.
    lists_always: Processor,
    kafka_group: [kafka::Consumer; 2],
}

/// The partitions that the clients used in one round of load.
struct Round {
    pinned_partition: usize,
    reader_kept_up: bool,
    round_robin_partitions: BTreeSet<usize>,
    /// The partition of each user's key.
    key_partitions: Vec<usize>,
    kafka_key_partitions: Vec<usize>,
    owned_by_lists_once: Vec<usize>,
    owned_by_lists_always: Vec<usize>,
    kafka_assignments: [Vec<usize>; 2],
}

impl Clients {
    fn open(site: &Namespace) -> Result<Clients> {
        site.create_consumer_group(HUB, "once")?;
        site.create_consumer_group(HUB, "always")?;
        let once = ProcessorOptions::new().consumer_group("once");
        let always = ProcessorOptions::new().consumer_group("always").discover_partitions();
        let member = ConsumerOptions::new("reports")
            .assignors([Assignor::CooperativeSticky])
            .offset_reset(OffsetReset::Earliest);
        let producer = site.create_producer(HUB)?;
        let cluster = site.kafka()?;
        Ok(Clients {
            partition_producer: producer.to_partition(0)?,
            producer,
            kafka_producer: cluster.create_producer(kafka::ProducerOptions::new()),
            reader: site.create_reader(HUB, 0, StartPosition::Earliest)?,
            lists_once: site.create_processor(HUB, once)?,
            lists_always: site.create_processor(HUB, always)?,
            kafka_group: [
                cluster.create_consumer([HUB], member.clone())?,
                cluster.create_consumer([HUB], member)?,
            ],
        })
    }

    /// Time passes, everyone sends, and everyone reads.
    fn play_round(&mut self, site: &Namespace) -> Result<Round> {
        site.clock().advance(ROUND_LENGTH);

        let round_robin_partitions = self.send_without_keys()?;
        let key_partitions = self.send_with_keys()?;
        let kafka_key_partitions = self.send_kafka_records()?;
        let pinned = self.partition_producer.send_event(Message::new("pinned")).wait()?;

        let read = self.reader.try_receive_events(usize::MAX).wait()?;
        let last_read = read.last().map(|event| event.sequence_number());
        catch_up(&mut self.lists_once)?;
        catch_up(&mut self.lists_always)?;
        // A rebalance takes a few polls by every member.
        for _ in 0..4 {
            for member in &mut self.kafka_group {
                member.try_poll(usize::MAX).wait()?;
            }
        }

        Ok(Round {
            pinned_partition: pinned.partition(),
            reader_kept_up: last_read == pinned.sequence_number(),
            round_robin_partitions,
            key_partitions,
            kafka_key_partitions,
            owned_by_lists_once: self.lists_once.owned_partitions(),
            owned_by_lists_always: self.lists_always.owned_partitions(),
            kafka_assignments: self.kafka_group.each_ref().map(assigned_partitions),
        })
    }

    fn send_without_keys(&self) -> Result<BTreeSet<usize>> {
        let mut partitions = BTreeSet::new();
        for _ in 0..8 {
            let receipt = self.producer.send_event(Message::new("view")).wait()?;
            partitions.insert(receipt.partition());
        }
        Ok(partitions)
    }

    fn send_with_keys(&self) -> Result<Vec<usize>> {
        let mut partitions = Vec::new();
        for user in 0..USERS {
            let receipt = self.producer.send_event(click(user, 0)).wait()?;
            partitions.push(receipt.partition());
        }
        Ok(partitions)
    }

    fn send_kafka_records(&self) -> Result<Vec<usize>> {
        let mut partitions = Vec::new();
        for user in 0..USERS {
            let record = Record::new("click").with_key(format!("visitor-{user}"));
            let receipt = self.kafka_producer.send(HUB, record).wait()?;
            partitions.push(receipt.partition());
        }
        Ok(partitions)
    }
}

/// Receives all that is waiting, and checkpoints it.
fn catch_up(processor: &mut Processor) -> Result<()> {
    loop {
        let events = processor.try_receive_events(usize::MAX).wait()?;
        let Some(last) = events.last() else { return Ok(()) };
        processor.checkpoint(last).wait()?;
    }
}

fn assigned_partitions(member: &kafka::Consumer) -> Vec<usize> {
    member.assignment().into_iter().map(|(_topic, partition)| partition).collect()
}

fn show_clients(site: &Namespace) -> Result<()> {
    let mut clients = Clients::open(site)?;
    let before = clients.play_round(site)?;
    site.grow_hub(HUB, 8)?;
    let after = clients.play_round(site)?;
    for _ in 1..ROUNDS_PER_REFRESH {
        clients.play_round(site)?;
    }
    let refreshed = clients.play_round(site)?;

    print_row("From 4 partitions to 8", "What it saw");
    print_row(&"-".repeat(33), &"-".repeat(66));
    let saw = format!(
        "errors absorbed: {} by the producer, {} by the reader",
        clients.producer.reopen_count(),
        clients.reader.reopen_count()
    );
    print_row("Any open hub client", &saw);
    show_senders(&before, &after);

    let saw = format!("still owns {:?}", refreshed.owned_by_lists_once);
    print_row("Processor that lists at start", &saw);
    clients.lists_once.close().wait()?;
    show_restarted_processor(site)?;
    let saw = format!("{:?}, then {:?}", before.owned_by_lists_always, after.owned_by_lists_always);
    print_row("Processor that lists every cycle", &saw);

    show_kafka_clients(&before, &after, &refreshed);
    Ok(())
}

fn show_senders(before: &Round, after: &Round) {
    let saw = format!(
        "partition {}, then {}; the reader kept up: {}",
        before.pinned_partition, after.pinned_partition, after.reader_kept_up
    );
    print_row("Partition sender, direct reader", &saw);

    let saw =
        format!("{:?}, then {:?}", before.round_robin_partitions, after.round_robin_partitions);
    print_row("Round-robin sender", &saw);

    let moved = percent_moved(&before.key_partitions, &after.key_partitions);
    print_row("Key sender", &format!("{moved}% of its keys moved"));
}

fn show_restarted_processor(site: &Namespace) -> Result<()> {
    let mut processor =
        site.create_processor(HUB, ProcessorOptions::new().consumer_group("once"))?;
    let events = processor.try_receive_events(1).wait()?;
    let saw = format!(
        "owns {}; its first unprocessed event is in partition {}",
        processor.owned_partitions().len(),
        events[0].partition()
    );
    print_row("  after a restart", &saw);
    Ok(())
}

fn show_kafka_clients(before: &Round, after: &Round, refreshed: &Round) {
    let at_once = percent_moved(&before.kafka_key_partitions, &after.kafka_key_partitions);
    let later = percent_moved(&before.kafka_key_partitions, &refreshed.kafka_key_partitions);
    let saw = format!("{at_once}% of its keys moved at once, {later}% after its refresh");
    print_row("Kafka producer", &saw);

    let saw = format!("{:?}, then {:?}", after.kafka_assignments, refreshed.kafka_assignments);
    print_row("Kafka group, cooperative-sticky", &saw);
}

fn percent_moved(before: &[usize], after: &[usize]) -> usize {
    let moved = (0..USERS).filter(|&user| before[user] != after[user]).count();
    100 * moved / USERS
}

fn print_row(client: &str, saw: &str) {
    println!("{client:<33} {saw}");
}

fn show_warnings(site: &Namespace) {
    println!("\nThe broker's own explanation:");
    let warnings = site.warnings();
    for kind in [DecisionKind::KeyMoved, DecisionKind::PartitionUnwatched] {
        let alike: Vec<&Decision> =
            warnings.iter().filter(|warning| warning.kind() == kind).collect();
        println!("- {} like this: {}", alike.len(), alike[0]);
    }
}

/// How many keys a processor that has fallen behind sees out of order across a growth.
fn keys_out_of_order(options: ProcessorOptions) -> Result<usize> {
    let site = site_with_hub()?;
    let producer = site.create_producer(HUB)?;
    // Every user clicks twice before the hub grows, and twice after.
    for step in 0..4 {
        if step == 2 {
            site.grow_hub(HUB, 8)?;
        }
        for user in 0..USERS {
            producer.send_event(click(user, step)).wait()?;
        }
    }

    let mut processor = site.create_processor(HUB, options)?;
    let mut steps_by_key: BTreeMap<String, Vec<u8>> = BTreeMap::new();
    while let Some(event) = processor.try_receive_events(1).wait()?.pop() {
        let key = event.partition_key().unwrap_or_default().to_owned();
        steps_by_key.entry(key).or_default().push(event.body()[0]);
        // With `ordered_growth`, later events are held back until these are checkpointed.
        if event.is_last_before_growth() {
            processor.checkpoint(&event).wait()?;
        }
    }
    Ok(steps_by_key.values().filter(|steps| **steps != [0, 1, 2, 3]).count())
}
