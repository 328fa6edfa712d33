//! What duplicate detection catches on a partitioned queue, and what it lets through.

use std::time::Duration;

use hearthbus::{Clock, Message, Namespace, QueueOptions, Result, Sender, Wait};

const WINDOW: Duration = Duration::from_secs(600);

fn main() -> Result<()> {
    // A manual clock lets the window pass at once. The decision log is what finds the warnings.
    let shop = Namespace::builder("shop").clock(Clock::manual()).decision_log(100).build()?;
    shop.create_queue("orders", QueueOptions::new().partitioned().duplicate_detection(WINDOW))?;

    show_what_azure_does(&shop)?;
    show_explanation(&shop)?;
    show_cures(&shop)
}

fn show_what_azure_does(shop: &Namespace) -> Result<()> {
    let sender = shop.create_sender("orders")?;
    print_row("A partitioned queue, 10-minute window", &["What happened"]);
    print_row(&"-".repeat(42), &[&"-".repeat(26)]);

    let first = send(&sender, [order("order-17")]);
    let retry = send(&sender, [order("order-17")]);
    print_row("a retry with the same id", &[&first, &retry]);

    // Some clients give a new id to every message that has none.
    let old_client = sender.clone().with_generated_message_ids();
    let first = send(&old_client, [order_without_id()]);
    let retry = send(&old_client, [order_without_id()]);
    print_row("a retry with generated ids", &[&first, &retry]);

    let first = send(&sender, [order("order-18").with_partition_key("eu")]);
    let retry = send(&sender, [order("order-18").with_partition_key("us")]);
    print_row("the same id under two partition keys", &[&first, &retry]);

    let outcome = send(&sender, [order_without_id()]);
    print_row("no id and no key", &[&outcome]);

    // Without a partition key the id is the key, and a batch must have a single key.
    let outcome = send(&sender, [order("order-19"), order("order-20")]);
    print_row("a batch of distinct ids", &[&outcome]);

    shop.clock().advance(WINDOW);
    let outcome = send(&sender, [order("order-17")]);
    print_row("the first id again, after the window", &[&outcome]);

    println!("\nThe queue holds {} messages.", shop.counts("orders")?.active());
    Ok(())
}

fn show_explanation(shop: &Namespace) -> Result<()> {
    println!("\nThe broker's own explanation:");
    for warning in shop.warnings() {
        println!("- {:?}: {}", warning.kind(), warning.detail());
    }
    let forecasts = shop.create_sender("orders")?.dry_run(&[order("order-17")])?;
    println!("- A retry of order-17 now would go {}", forecasts[0]);
    Ok(())
}

fn show_cures(shop: &Namespace) -> Result<()> {
    println!("\nThe cures, which go beyond Azure:");
    let options = QueueOptions::new()
        .partitioned()
        .duplicate_detection(WINDOW)
        .entity_wide_duplicate_detection();
    shop.create_queue("cured", options)?;
    let sender = shop.create_sender("cured")?;

    let first = send(&sender, [order("order-18").with_partition_key("eu")]);
    let retry = send(&sender, [order("order-18").with_partition_key("us")]);
    print_row("two keys, with entity-wide detection", &[&first, &retry]);

    let outcomes = sender.send_grouped([order("order-19"), order("order-20")]).wait()?;
    let receipts = outcomes.into_result()?;
    print_row("distinct ids, with send_grouped", &[&format!("{} stored", receipts.len())]);
    Ok(())
}

fn order_without_id() -> Message {
    Message::new("2 lamps")
}

fn order(id: &str) -> Message {
    order_without_id().with_message_id(id)
}

/// Sends one batch, and says what became of it.
fn send(sender: &Sender, batch: impl IntoIterator<Item = Message>) -> String {
    match sender.send_messages(batch).wait() {
        Ok(receipts) if receipts[0].is_duplicate() => "dropped".to_owned(),
        Ok(_) => "stored".to_owned(),
        Err(error) => format!("refused ({:?})", error.kind()),
    }
}

fn print_row(story: &str, outcomes: &[&str]) {
    println!("{story:<42} {}", outcomes.join(", then "));
}
