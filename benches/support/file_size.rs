//! The size of a durable namespace's directory, which must not grow while its backlog stays the same.

use std::time::Duration;

use hearthbus::{Clock, HubOptions, Message, Namespace, QueueOptions, Tier, Wait};

use super::durable::{folder, folder_bytes};
use super::ids::{Id, body};
use super::{BATCH, sized};

/// How often everything that is held is replaced.
const TURNOVERS: u64 = 8;

/// Prints rows of a Markdown table for a queue and a hub that each hold a steady number of messages
/// while many more pass through.
pub fn print_rows() {
    let folder = folder();
    let shop = Namespace::builder("shop")
        .tier(Tier::Unrestricted)
        .clock(Clock::manual())
        .directory(folder.path())
        .build()
        .unwrap();
    // One batch is sent every second.
    let batches_held = sized(100_000) / BATCH;
    let window = Duration::from_secs(batches_held);
    shop.create_queue("orders", QueueOptions::new().duplicate_detection(window)).unwrap();
    shop.create_hub("clicks", HubOptions::new().retention(window)).unwrap();
    let sender = shop.create_sender("orders").unwrap();
    let receiver = shop.create_receiver("orders").unwrap();
    let producer = shop.create_producer("clicks").unwrap();
    let body = body();
    let mut id = Id::default();

    for turn in 1..=batches_held * TURNOVERS {
        let batch: Vec<Message> = (turn * BATCH..(turn + 1) * BATCH)
            .map(|number| Message::new(body.clone()).with_message_id(id.text(number)))
            .collect();
        producer.send_events(batch.clone()).wait().unwrap();
        sender.send_messages(batch).wait().unwrap();
        if turn > batches_held {
            let received = receiver.receive_messages(BATCH as usize).wait().unwrap();
            receiver.complete_messages(&received).wait().unwrap();
        }
        shop.clock().advance(Duration::from_secs(1));
        if turn.is_multiple_of(2 * batches_held) {
            let turnovers = turn / batches_held;
            let disk_bytes = folder_bytes(folder.path());
            let held_by_both = 2 * batches_held * BATCH;
            println!(
                "| disk for each message or event held, after {turnovers} turnovers | {} B |",
                disk_bytes / held_by_both
            );
        }
    }
}
