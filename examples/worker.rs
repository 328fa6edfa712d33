//! The broker inside a tokio service: producers that retry, and consumers that sometimes fail.
//!
//! `cargo run --release --example worker -- [orders]`

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use hearthbus::{
    ErrorKind, Message, Namespace, QueueOptions, ReceivedMessage, Receiver, Result, Sender,
};
use tokio::task::JoinSet;

const DEFAULT_ORDERS: usize = 1_000_000;
const PRODUCERS: usize = 4;
const CONSUMERS: usize = 4;
const CUSTOMERS: usize = 64;
const BATCH: usize = 100;
/// How long a consumer waits for orders before it checks whether all are done.
const MAX_WAIT: Duration = Duration::from_millis(20);

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let orders = match std::env::args().nth(1) {
        Some(argument) => argument.parse()?,
        None => DEFAULT_ORDERS,
    };
    let shop = Namespace::builder("shop").build()?;
    let options = QueueOptions::new()
        .partitioned()
        .duplicate_detection(Duration::from_secs(600))
        .lock_duration(Duration::from_millis(100))
        .max_delivery_count(1000);
    shop.create_queue("orders", options)?;
    let tally = Arc::new(Tally::new(orders));

    let start = Instant::now();
    let mut tasks = JoinSet::new();
    for producer in 0..PRODUCERS {
        tasks.spawn(produce(shop.create_sender("orders")?, producer, orders));
    }
    for _ in 0..CONSUMERS {
        tasks.spawn(consume(shop.create_receiver("orders")?, tally.clone()));
    }
    while let Some(joined) = tasks.join_next().await {
        let task_result = joined?;
        task_result?;
    }
    let elapsed = start.elapsed();

    assert!(tally.each_was_completed_once());
    assert_eq!(shop.counts("orders")?.total(), 0);
    let rate = orders as f64 / elapsed.as_secs_f64();
    println!("{orders} orders, each completed exactly once, in {elapsed:.2?}: {rate:.0} a second");
    Ok(())
}

/// Sends this producer's share of the orders. The producers take turns at the batches.
async fn produce(sender: Sender, producer: usize, orders: usize) -> Result<()> {
    let first_numbers = (producer * BATCH..orders).step_by(PRODUCERS * BATCH);
    for (turn, first) in first_numbers.enumerate() {
        let end = orders.min(first + BATCH);
        let batch = || (first..end).map(|number| order(number, turn % CUSTOMERS));
        sender.send_messages(batch()).await?;
        // Every tenth batch is sent again, as a client does when a reply is lost.
        if turn % 10 == 0 {
            sender.send_messages(batch()).await?;
        }
        // A call that finishes at once does not yield, and the other tasks need their turn.
        tokio::task::yield_now().await;
    }
    Ok(())
}

async fn consume(receiver: Receiver, tally: Arc<Tally>) -> Result<()> {
    while !tally.is_finished() {
        let mut handled = Vec::new();
        for order in receiver.receive_messages_with_max_wait_time(BATCH, MAX_WAIT).await? {
            let number = number_of(&order);
            let is_first_delivery = order.delivery_count() == 1;
            if is_first_delivery && number % 1000 == 1 {
                // The worker crashes on one order in 1,000, which comes back when its lock ends.
                drop(order);
            } else if is_first_delivery && number % 100 == 2 {
                // It fails on one order in 100, and hands that back at once.
                abandon(&receiver, &order).await?;
            } else {
                handled.push(order);
            }
        }
        let completed = complete(&receiver, handled).await;
        tally.record(&completed);
        tokio::task::yield_now().await;
    }
    Ok(())
}

async fn abandon(receiver: &Receiver, order: &ReceivedMessage) -> Result<()> {
    match receiver.abandon_message(order).await {
        // The lock has ended, so the order is back in the queue already.
        Err(error) if error.kind() == ErrorKind::MessageLockLost => Ok(()),
        result => result,
    }
}

/// Returns the orders that were completed. One whose lock has ended is not among them: it will be
/// delivered again.
async fn complete(receiver: &Receiver, mut orders: Vec<ReceivedMessage>) -> Vec<ReceivedMessage> {
    if let Err(error) = receiver.complete_messages(&orders).await {
        // The last is removed first, so that the other positions stay right.
        for (position, _cause) in error.failures().iter().rev() {
            orders.remove(*position);
        }
    }
    orders
}

/// An order's body is its number.
fn order(number: usize, customer: usize) -> Message {
    Message::new(number.to_be_bytes().to_vec())
        .with_message_id(format!("order-{number}"))
        .with_partition_key(format!("customer-{customer}"))
}

fn number_of(order: &ReceivedMessage) -> usize {
    let bytes = order.body()[..].try_into().expect("an order's body is its number");
    usize::from_be_bytes(bytes)
}

/// Counts completions, to show that no order is lost or done twice.
struct Tally {
    /// How often each order was completed, by its number.
    completions: Vec<AtomicU8>,
    remaining: AtomicUsize,
}

impl Tally {
    fn new(orders: usize) -> Tally {
        let completions = (0..orders).map(|_| AtomicU8::new(0)).collect();
        Tally { completions, remaining: AtomicUsize::new(orders) }
    }

    fn record(&self, completed: &[ReceivedMessage]) {
        for order in completed {
            self.completions[number_of(order)].fetch_add(1, Ordering::Relaxed);
        }
        self.remaining.fetch_sub(completed.len(), Ordering::SeqCst);
    }

    fn is_finished(&self) -> bool {
        self.remaining.load(Ordering::SeqCst) == 0
    }

    fn each_was_completed_once(&self) -> bool {
        self.completions.iter().all(|count| count.load(Ordering::Relaxed) == 1)
    }
}
