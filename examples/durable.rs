//! A service that stops in the middle of its work, and starts again with nothing lost.

use std::path::Path;
use std::time::Duration;

use hearthbus::{Message, Namespace, QueueOptions, Result, Wait};

/// What a service does at every start.
fn start(directory: &Path) -> Result<Namespace> {
    let shop = Namespace::builder("shop").directory(directory).build()?;
    if shop.get_queue("orders").is_err() {
        shop.create_queue(
            "orders",
            QueueOptions::new().duplicate_detection(Duration::from_secs(600)),
        )?;
    }
    Ok(shop)
}

fn order(id: &str) -> Message {
    Message::new("2 lamps").with_message_id(id)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let directory = tempfile::tempdir()?;

    let shop = start(directory.path())?;
    shop.create_sender("orders")?
        .send_messages(["order-1", "order-2", "order-3"].map(order))
        .wait()?;
    let receiver = shop.create_receiver("orders")?;
    receiver.complete_message(&receiver.receive_message().wait()?).wait()?;
    let unfinished = receiver.receive_message().wait()?;
    println!("Stopping with one order completed, and {} locked.", unfinished.message_id());
    shop.close()?;

    let shop = start(directory.path())?;
    let retry = shop.create_sender("orders")?.send_message(order("order-1")).wait()?;
    println!("A retry of the completed order is a duplicate: {}", retry.is_duplicate());
    for message in shop.create_receiver("orders")?.try_receive_messages(10).wait()? {
        println!("{} is here, on delivery {}", message.message_id(), message.delivery_count());
    }
    Ok(())
}
