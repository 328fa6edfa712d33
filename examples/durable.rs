//! A service that stops in the middle of its work, and starts again with nothing lost.

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use hearthbus::{Message, Namespace, QueueOptions, Result, Wait};

fn main() -> Result<(), Box<dyn Error>> {
    let directory = tempfile::tempdir()?;
    first_run(directory.path())?;
    second_run(directory.path())?;
    Ok(())
}

/// What the service does at every start. The queue is there already, except the first time.
fn start(directory: &Path) -> Result<Namespace> {
    let shop = Namespace::builder("shop").directory(directory).build()?;
    if shop.get_queue("orders").is_err() {
        let options = QueueOptions::new().duplicate_detection(Duration::from_secs(600));
        shop.create_queue("orders", options)?;
    }
    Ok(shop)
}

fn first_run(directory: &Path) -> Result<()> {
    let shop = start(directory)?;
    let sender = shop.create_sender("orders")?;
    sender.send_messages([order("order-1"), order("order-2"), order("order-3")]).wait()?;

    let receiver = shop.create_receiver("orders")?;
    let finished = receiver.receive_message().wait()?;
    receiver.complete_message(&finished).wait()?;
    let unfinished = receiver.receive_message().wait()?;
    println!("Stopping with one order completed, and {} locked.", unfinished.message_id());
    shop.close()
}

fn second_run(directory: &Path) -> Result<()> {
    let shop = start(directory)?;
    let sender = shop.create_sender("orders")?;
    let retry = sender.send_message(order("order-1")).wait()?;
    println!("A retry of the completed order is a duplicate: {}", retry.is_duplicate());

    let receiver = shop.create_receiver("orders")?;
    for message in receiver.try_receive_messages(10).wait()? {
        println!("{} is here, on delivery {}", message.message_id(), message.delivery_count());
    }
    shop.close()
}

fn order(id: &str) -> Message {
    Message::new("2 lamps").with_message_id(id)
}
