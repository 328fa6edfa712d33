//! `hearthbus purge`.

use std::io::{Write, stdout};

use clap::Args;
use hyper::Method;
use serde_json::json;

use crate::Result;
use crate::admin_client::AdminClient;

#[derive(Args)]
pub struct Purge {
    /// A queue, or TOPIC/Subscriptions/NAME
    entity: String,
    /// Delete its dead letters instead
    #[arg(long)]
    dead_letters: bool,
    #[command(flatten)]
    client: AdminClient,
}

impl Purge {
    pub async fn run(self) -> Result<()> {
        let fields = json!({ "entity": self.entity, "dead_letters": self.dead_letters });
        let answer = self.client.control(Method::POST, "purge", fields).await?;
        Ok(writeln!(stdout(), "deleted {}, and left {}", answer["deleted"], answer["left"])?)
    }
}
