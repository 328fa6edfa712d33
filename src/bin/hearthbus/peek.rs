//! `hearthbus peek`.

use std::io::{Write, stdout};

use clap::Args;
use hyper::Method;
use serde_json::{Value, json};

use crate::Result;
use crate::admin_client::AdminClient;

const LONGEST_PAGE: usize = 1000;
/// How much of a body a line shows.
const SHOWN_BODY_BYTES: usize = 80;

#[derive(Args)]
pub struct Peek {
    /// A queue, a topic, TOPIC/Subscriptions/NAME, or a hub
    entity: String,
    /// Only the messages in this state [default: all but the dead letters]
    #[arg(long, conflicts_with = "partition", value_parser = [
        "waiting", "locked", "deferred", "scheduled", "dead_letter", "transfer_dead_letter",
    ])]
    state: Option<String>,
    /// Only this partition of a hub [default: one after the other]
    #[arg(long, value_name = "N")]
    partition: Option<usize>,
    /// Only the messages with this id
    #[arg(long)]
    id: Option<String>,
    /// The sequence number to start at
    #[arg(long, value_name = "N", default_value_t = 0)]
    from: u64,
    /// The most to print
    #[arg(long, value_name = "N", default_value_t = 20)]
    max: usize,
    /// Print each message whole, as one line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    client: AdminClient,
}

impl Peek {
    pub async fn run(self) -> Result<()> {
        let mut left = self.max;
        for partition in self.partitions().await? {
            let route = if partition.is_some() { "events" } else { "messages" };
            let mut from = json!(self.from);
            while left > 0 && !from.is_null() {
                let fields = json!({
                    "entity": self.entity,
                    "state": self.state,
                    "partition": partition,
                    "id": self.id,
                    "from": from,
                    "max": left.min(LONGEST_PAGE),
                    "body_bytes": if self.json { usize::MAX } else { SHOWN_BODY_BYTES },
                });
                let mut page = self.client.control(Method::GET, route, fields).await?;
                for message in page["messages"].as_array_mut().into_iter().flatten() {
                    self.print(message, partition)?;
                    left = left.saturating_sub(1);
                }
                from = page["next"].take();
            }
        }
        Ok(())
    }

    /// The partitions of a hub, or else one `None`.
    async fn partitions(&self) -> Result<Vec<Option<usize>>> {
        if self.partition.is_some() {
            return Ok(vec![self.partition]);
        }
        let fields = json!({ "entity": self.entity });
        let entity = self.client.control(Method::GET, "entity", fields).await?;
        Ok(match entity["partitions"].as_array() {
            Some(_) if entity["kind"] == "hub" && self.state.is_some() => {
                return Err("a hub's events have no state".into());
            }
            Some(partitions) if entity["kind"] == "hub" => {
                (0..partitions.len()).map(Some).collect()
            }
            _ => vec![None],
        })
    }

    /// A sender's text is escaped, so that it cannot drive the terminal.
    fn print(&self, message: &mut Value, partition: Option<usize>) -> Result<()> {
        if let Some(partition) = partition {
            message["partition"] = partition.into();
        }
        if self.json {
            return Ok(writeln!(stdout(), "{message}")?);
        }
        let text = |name: &str| message[name].as_str().unwrap_or_default();
        let place =
            partition.map_or(text("state").to_owned(), |index| format!("partition {index}"));
        let body = match message["body"].as_str() {
            Some(start) if message["body_truncated"] == true => format!("{start:?}..."),
            Some(whole) => format!("{whole:?}"),
            None => format!("({} bytes)", message["body_size"]),
        };
        let (number, id) = (text("sequence_number"), text("message_id"));
        Ok(writeln!(stdout(), "{number}  {place}  id={id:?}  {body}")?)
    }
}
