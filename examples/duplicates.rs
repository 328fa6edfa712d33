//! What duplicate detection catches on a partitioned queue, and what it lets through.

use std::time::Duration;

use hearthbus::{Clock, Message, Namespace, QueueOptions, Result, Sender, Wait};

const WINDOW: Duration = Duration::from_secs(600);

/// Sends the batches one after another, and says what became of them.
fn outcome(sender: &Sender, batches: &[&[Message]]) -> String {
    let describe = |batch: &&[Message]| match sender.send_messages(batch.to_vec()).wait() {
        Ok(receipts) if receipts[0].is_duplicate() => "dropped".to_owned(),
        Ok(_) => "stored".to_owned(),
        Err(error) => format!("refused ({:?})", error.kind()),
    };
    batches.iter().map(describe).collect::<Vec<_>>().join(", then ")
}

fn main() -> Result<()> {
    let clock = Clock::manual();
    let shop = Namespace::builder("shop").clock(clock.clone()).decision_log(100).build()?;
    let options = QueueOptions::new().partitioned().duplicate_detection(WINDOW);
    shop.create_queue("orders", options.clone())?;
    let sender = shop.create_sender("orders")?;
    let old_client = sender.clone().with_generated_message_ids();

    let bare = || Message::new("2 lamps");
    let order = |id: &str| bare().with_message_id(id);
    let in_region = |key: &str| order("order-18").with_partition_key(key);
    let row = |story: &str, outcome: String| println!("{story:<42} {outcome}");

    row("A partitioned queue, 10-minute window", "What happened".into());
    row(&"-".repeat(42), "-".repeat(26));
    row(
        "a retry with the same id",
        outcome(&sender, &[&[order("order-17")], &[order("order-17")]]),
    );
    row("a retry with generated ids", outcome(&old_client, &[&[bare()], &[bare()]]));
    row(
        "the same id under two partition keys",
        outcome(&sender, &[&[in_region("eu")], &[in_region("us")]]),
    );
    row("no id and no key", outcome(&sender, &[&[bare()]]));
    row("a batch of distinct ids", outcome(&sender, &[&[order("order-19"), order("order-20")]]));
    clock.advance(WINDOW);
    row("the first id again, after the window", outcome(&sender, &[&[order("order-17")]]));
    println!("\nThe queue holds {} messages.", shop.counts("orders")?.active());

    println!("\nThe broker's own explanation:");
    shop.warnings()
        .iter()
        .for_each(|warning| println!("- {:?}: {}", warning.kind(), warning.detail()));
    println!("- A retry of order-17 now would go {}", sender.dry_run(&[order("order-17")])?[0]);

    println!("\nThe cures, which go beyond Azure:");
    shop.create_queue("cured", options.entity_wide_duplicate_detection())?;
    let cured = shop.create_sender("cured")?;
    row(
        "two keys, with entity-wide detection",
        outcome(&cured, &[&[in_region("eu")], &[in_region("us")]]),
    );
    let grouped = cured.send_grouped([order("order-19"), order("order-20")]).wait()?;
    row("distinct ids, with send_grouped", format!("{} stored", grouped.into_result()?.len()));
    Ok(())
}
