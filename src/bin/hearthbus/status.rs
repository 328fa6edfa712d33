//! `hearthbus status`.

use std::io::{Write, stdout};

use clap::Args;
use hyper::Method;
use serde_json::{Value, json};

use crate::Result;
use crate::admin_client::{AdminClient, AtomEntry};

#[derive(Args)]
pub struct Status {
    #[command(flatten)]
    client: AdminClient,
    /// Print one JSON object, with each entity's metrics
    #[arg(long)]
    json: bool,
}

impl Status {
    pub async fn run(self) -> Result<()> {
        if self.json {
            return self.print_json().await;
        }
        let mut rows = vec![StatusRow::heading()];
        for queue in self.client.list("$Resources/queues").await? {
            rows.push(StatusRow::new("queue", queue.show("title"), &queue));
        }
        for topic in self.client.list("$Resources/topics").await? {
            let name = topic.show("title");
            rows.push(StatusRow::new("topic", name, &topic));
            for subscription in self.client.list(&format!("{name}/Subscriptions")).await? {
                let path = format!("{name}/Subscriptions/{}", subscription.show("title"));
                rows.push(StatusRow::new("subscription", &path, &subscription));
            }
        }
        for hub in self.client.list("$Resources/eventhubs").await? {
            rows.push(StatusRow::of_hub(&hub));
        }
        print_table(&rows)
    }

    async fn print_json(&self) -> Result<()> {
        let mut entities: Vec<Value> = Vec::new();
        loop {
            let fields = json!({ "skip": entities.len() });
            let page = self.client.control(Method::GET, "entities", fields).await?;
            match page["entities"].as_array() {
                Some(more) if !more.is_empty() => entities.extend_from_slice(more),
                _ => return Ok(writeln!(stdout(), "{}", json!({ "entities": entities }))?),
            }
        }
    }
}

struct StatusRow {
    kind: &'static str,
    path: String,
    active: String,
    dead: String,
    scheduled: String,
    partitions: String,
}

impl StatusRow {
    fn heading() -> StatusRow {
        StatusRow {
            kind: "KIND",
            path: "PATH".into(),
            active: "ACTIVE".into(),
            dead: "DEAD".into(),
            scheduled: "SCHEDULED".into(),
            partitions: "PARTITIONS".into(),
        }
    }

    fn new(kind: &'static str, path: &str, entry: &AtomEntry) -> StatusRow {
        StatusRow {
            kind,
            path: path.into(),
            active: entry.show("ActiveMessageCount").into(),
            dead: entry.show("DeadLetterMessageCount").into(),
            scheduled: entry.show("ScheduledMessageCount").into(),
            partitions: entry.show("PartitionCount").into(),
        }
    }

    /// A hub gives the count of its events under another name.
    fn of_hub(hub: &AtomEntry) -> StatusRow {
        let active = hub.show("MessageCount").into();
        StatusRow { active, ..StatusRow::new("hub", hub.show("title"), hub) }
    }
}

fn print_table(rows: &[StatusRow]) -> Result<()> {
    let width = rows.iter().map(|row| row.path.len()).max().unwrap_or(0);
    for StatusRow { kind, path, active, dead, scheduled, partitions } in rows {
        writeln!(
            stdout(),
            "{kind:12}  {path:width$}  {active:>9}  {dead:>9}  {scheduled:>9}  {partitions:>10}"
        )?;
    }
    Ok(())
}
