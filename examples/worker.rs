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

const PRODUCERS: usize = 4;
const CONSUMERS: usize = 4;
const BATCH: usize = 100;

/// How often each order was completed, and how many are still to do.
struct Tally {
    completions: Vec<AtomicU8>,
    left: AtomicUsize,
}

fn number_of(order: &ReceivedMessage) -> usize {
    order.body().iter().fold(0, |number, byte| number << 8 | usize::from(*byte))
}

/// Sends every tenth batch twice, as a client does when a reply is lost.
async fn produce(sender: Sender, producer: usize, orders: usize) -> Result<()> {
    for (turn, first) in (producer * BATCH..orders).step_by(PRODUCERS * BATCH).enumerate() {
        let order = |number: usize| {
            Message::new(number.to_be_bytes().to_vec())
                .with_message_id(format!("order-{number}"))
                .with_partition_key(format!("customer-{}", turn % 64))
        };
        for _ in 0..1 + usize::from(turn % 10 == 0) {
            sender.send_messages((first..orders.min(first + BATCH)).map(order)).await?;
        }
        tokio::task::yield_now().await;
    }
    Ok(())
}

/// On its first delivery, one order in 100 is abandoned and one in 1,000 is simply dropped, as by
/// a worker that crashed. That one comes back when its lock ends.
async fn consume(receiver: Receiver, tally: Arc<Tally>) -> Result<()> {
    while tally.left.load(Ordering::SeqCst) > 0 {
        let mut done = Vec::new();
        for order in
            receiver.receive_messages_with_max_wait_time(BATCH, Duration::from_millis(20)).await?
        {
            match (order.delivery_count(), number_of(&order)) {
                (1, number) if number % 1000 == 1 => {}
                (1, number) if number % 100 == 2 => match receiver.abandon_message(&order).await {
                    Err(error) if error.kind() != ErrorKind::MessageLockLost => return Err(error),
                    _ => {}
                },
                _ => done.push(order),
            }
        }
        // An order whose lock has ended is not done: it will be delivered again.
        let lost = receiver.complete_messages(&done).await.err();
        for (position, _) in lost.iter().flat_map(|error| error.failures().iter().rev()) {
            done.remove(*position);
        }
        for order in &done {
            tally.completions[number_of(order)].fetch_add(1, Ordering::Relaxed);
        }
        tally.left.fetch_sub(done.len(), Ordering::SeqCst);
        tokio::task::yield_now().await;
    }
    Ok(())
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let orders: usize = std::env::args().nth(1).map_or(Ok(1_000_000), |text| text.parse())?;
    let shop = Namespace::builder("shop").build()?;
    let options = QueueOptions::new().partitioned().duplicate_detection(Duration::from_secs(600));
    shop.create_queue(
        "orders",
        options.lock_duration(Duration::from_millis(100)).max_delivery_count(1000),
    )?;
    let completions = (0..orders).map(|_| AtomicU8::new(0)).collect();
    let tally = Arc::new(Tally { completions, left: orders.into() });

    let (start, mut tasks) = (Instant::now(), JoinSet::new());
    for producer in 0..PRODUCERS {
        tasks.spawn(produce(shop.create_sender("orders")?, producer, orders));
    }
    for _ in 0..CONSUMERS {
        tasks.spawn(consume(shop.create_receiver("orders")?, tally.clone()));
    }
    while let Some(finished) = tasks.join_next().await {
        finished??;
    }
    let elapsed = start.elapsed();

    assert!(tally.completions.iter().all(|count| count.load(Ordering::Relaxed) == 1));
    assert_eq!(shop.counts("orders")?.total(), 0);
    let rate = orders as f64 / elapsed.as_secs_f64();
    println!("{orders} orders, each completed exactly once, in {elapsed:.2?}: {rate:.0} a second");
    Ok(())
}
