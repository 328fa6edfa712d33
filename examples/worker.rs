//! The broker inside a tokio service: producers that repeat themselves, and processors whose handler
//! sometimes fails.
//!
//! `cargo run --release --example worker -- [orders]`

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use hearthbus::{
    Delivery, HandlerOptions, HandlerResult, Message, Namespace, QueueOptions, Result, Sender,
};
use tokio::sync::watch;
use tokio::task::JoinSet;

const DEFAULT_ORDERS: usize = 1_000_000;
const PRODUCERS: usize = 4;
/// One processor is one future, and so uses one thread at a time.
const PROCESSORS: usize = 4;
const CUSTOMERS: usize = 64;
const BATCH: usize = 100;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let orders = match std::env::args().nth(1) {
        Some(argument) => argument.parse()?,
        None => DEFAULT_ORDERS,
    };
    let shop = Namespace::builder("shop").build()?;
    let options = QueueOptions::new().partitioned().duplicate_detection(Duration::from_secs(600));
    shop.create_queue("orders", options)?;
    let tally = Arc::new(Tally::new(orders));

    let start = Instant::now();
    let mut tasks = JoinSet::new();
    for producer in 0..PRODUCERS {
        tasks.spawn(produce(shop.create_sender("orders")?, producer, orders));
    }
    let receiver = shop.create_receiver("orders")?;
    let options = HandlerOptions::new().back_off(Duration::from_millis(1), Duration::from_secs(1));
    for _ in 0..PROCESSORS {
        let shutdown = tally.finished();
        let tally = tally.clone();
        let handler = move |order| handle(order, tally.clone());
        tasks.spawn(receiver.process_messages(options.clone(), shutdown, handler));
    }
    while let Some(joined) = tasks.join_next().await {
        let task_result = joined?;
        task_result?;
    }
    let elapsed = start.elapsed();

    assert!(tally.each_was_handled_once());
    assert_eq!(shop.counts("orders")?.total(), 0);
    let rate = orders as f64 / elapsed.as_secs_f64();
    println!("{orders} orders, each handled exactly once, in {elapsed:.2?}: {rate:.0} a second");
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

async fn handle(order: Delivery, tally: Arc<Tally>) -> HandlerResult {
    let number = usize::from_be_bytes(order.body()[..].try_into()?);
    if number % 100 == 2 && order.delivery_count() == 1 {
        return Err("one order in 100 fails at first".into());
    }
    tally.record(number);
    Ok(())
}

/// An order's body is its number.
fn order(number: usize, customer: usize) -> Message {
    Message::new(number.to_be_bytes().to_vec())
        .with_message_id(format!("order-{number}"))
        .with_partition_key(format!("customer-{customer}"))
}

/// Counts what was handled, to show that no order is lost or done twice.
struct Tally {
    /// How often each order was handled, by its number.
    handled: Vec<AtomicU8>,
    remaining: AtomicUsize,
    is_finished: watch::Sender<bool>,
}

impl Tally {
    fn new(orders: usize) -> Tally {
        Tally {
            handled: (0..orders).map(|_| AtomicU8::new(0)).collect(),
            remaining: AtomicUsize::new(orders),
            is_finished: watch::Sender::new(orders == 0),
        }
    }

    fn record(&self, number: usize) {
        self.handled[number].fetch_add(1, Ordering::Relaxed);
        if self.remaining.fetch_sub(1, Ordering::SeqCst) == 1 {
            self.is_finished.send_replace(true);
        }
    }

    fn finished(&self) -> impl Future<Output = ()> + use<> {
        let mut is_finished = self.is_finished.subscribe();
        async move {
            is_finished
                .wait_for(|is_finished| *is_finished)
                .await
                .expect("the tally is still there");
        }
    }

    fn each_was_handled_once(&self) -> bool {
        self.handled.iter().all(|count| count.load(Ordering::Relaxed) == 1)
    }
}
