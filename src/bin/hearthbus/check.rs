//! `hearthbus check`.

use std::io::{Write, stdout};
use std::path::PathBuf;

use clap::Args;

use crate::Result;
use crate::output::tell;
use crate::setup::{Rehearsal, Setup};

#[derive(Args)]
pub struct Check {
    /// A Config.json of either of Microsoft's emulators
    file: PathBuf,
    #[command(flatten)]
    setup: Setup,
    /// Print the counts as one JSON object
    #[arg(long)]
    json: bool,
}

impl Check {
    pub fn run(self) -> Result<()> {
        let topology = self.setup.load(&self.file)?;
        for warning in topology.warnings() {
            tell(format_args!("warning: {}: {warning}", self.file.display()));
        }
        let counts = count_entities(&self.setup.rehearse(&topology, &self.file)?)?;
        let text = if self.json {
            serde_json::Value::from_iter(counts).to_string()
        } else {
            counts.map(|(kind, count)| format!("{}: {count}", kind.replace('_', " "))).join("\n")
        };
        writeln!(stdout(), "{text}")?;
        Ok(())
    }
}

/// Each kind of thing, and how many of it the file asks for. The default rule and the default
/// consumer group come unasked, so they do not count.
fn count_entities(rehearsal: &Rehearsal) -> Result<[(&'static str, usize); 6]> {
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
    Ok([
        ("queues", queues),
        ("topics", topics),
        ("subscriptions", subscriptions),
        ("rules", rules),
        ("hubs", hubs),
        ("consumer_groups", groups),
    ])
}
