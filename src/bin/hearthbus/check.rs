//! `hearthbus check`.

use std::io::{Write, stdout};
use std::path::PathBuf;

use clap::Args;

use crate::Result;
use crate::output::tell;
use crate::setup::{Rehearsal, Setup};

const KINDS: [&str; 6] = ["queues", "topics", "subscriptions", "rules", "hubs", "consumer_groups"];

#[derive(Args)]
pub struct Check {
    /// An emulator's Config.json or a Resource Manager template
    file: PathBuf,
    #[command(flatten)]
    setup: Setup,
    /// Print the counts as one JSON object
    #[arg(long)]
    json: bool,
}

impl Check {
    pub fn run(self) -> Result<()> {
        let topology = self.setup.load_aloud(&self.file)?;
        let rehearsals = self.setup.rehearse_apart(&topology, &self.file)?;
        if rehearsals.len() > 1
            && let Err(error) = self.setup.rehearse(&topology, &self.file)
        {
            tell(format_args!("warning: its namespaces cannot be served as one: {error}"));
        }
        let mut counts = KINDS.map(|kind| (kind, 0));
        for rehearsal in &rehearsals {
            for ((_kind, total), count) in counts.iter_mut().zip(count_entities(rehearsal)?) {
                *total += count;
            }
        }
        let text = if self.json {
            serde_json::Value::from_iter(counts).to_string()
        } else {
            counts.map(|(kind, count)| format!("{}: {count}", kind.replace('_', " "))).join("\n")
        };
        writeln!(stdout(), "{text}")?;
        Ok(())
    }
}

/// How many of each of the [`KINDS`] the file asks for. The default rule and the default
/// consumer group come unasked, so they do not count.
fn count_entities(rehearsal: &Rehearsal) -> Result<[usize; 6]> {
    let namespace = &rehearsal.namespace;
    let queues = namespace.list_queues()?.len();
    let mut topics = 0;
    let mut subscriptions = 0;
    for topic in namespace.list_topics()? {
        topics += 1;
        subscriptions += namespace.list_subscriptions(topic.name())?.len();
    }
    let mut hubs = 0;
    let mut groups = 0;
    for hub in namespace.list_hubs()? {
        hubs += 1;
        // One of each hub's groups is the default.
        groups += namespace.list_consumer_groups(hub.name())?.len() - 1;
    }
    // A list of rules would include default rules. What the file created does not.
    let created = rehearsal.applied.created().len();
    let rules = created - queues - topics - subscriptions - hubs - groups;
    Ok([queues, topics, subscriptions, rules, hubs, groups])
}
