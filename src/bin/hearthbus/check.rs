//! `hearthbus check`.

use std::io::{Write, stdout};
use std::path::PathBuf;

use clap::Args;

use crate::setup::Setup;
use crate::{Result, tell};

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
        let (namespace, applied) = self.setup.rehearse(&topology, &self.file)?;
        let (topics, hubs) = (namespace.list_topics()?, namespace.list_hubs()?);
        let (queues, mut subscriptions, mut groups) = (namespace.list_queues()?.len(), 0, 0);
        for topic in &topics {
            subscriptions += namespace.list_subscriptions(topic.name())?.len();
        }
        for hub in &hubs {
            groups += namespace.list_consumer_groups(hub.name())?.len() - 1;
        }
        let (topics, hubs) = (topics.len(), hubs.len());
        // The default rule and the default group come unasked, and are not among the created.
        let rules = applied.created().len() - queues - topics - subscriptions - hubs - groups;
        let counts = [
            ("queues", queues),
            ("topics", topics),
            ("subscriptions", subscriptions),
            ("rules", rules),
            ("hubs", hubs),
            ("consumer_groups", groups),
        ];
        let text = match self.json {
            true => serde_json::Value::from_iter(counts).to_string(),
            false => counts
                .map(|(name, count)| format!("{}: {count}", name.replace('_', " ")))
                .join("\n"),
        };
        Ok(writeln!(stdout(), "{text}")?)
    }
}
