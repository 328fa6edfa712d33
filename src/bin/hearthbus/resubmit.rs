//! `hearthbus resubmit`.

use std::io::{Write, stdout};

use clap::Args;
use hyper::Method;
use serde_json::json;

use crate::Result;
use crate::admin_client::AdminClient;

#[derive(Args)]
pub struct Resubmit {
    /// A queue, or TOPIC/Subscriptions/NAME
    entity: String,
    /// The most to resubmit, oldest first [default: all]
    #[arg(long, value_name = "N")]
    max: Option<usize>,
    #[command(flatten)]
    client: AdminClient,
}

impl Resubmit {
    pub async fn run(self) -> Result<()> {
        let fields = json!({ "entity": self.entity, "max": self.max });
        let answer = self.client.control(Method::POST, "resubmit", fields).await?;
        Ok(writeln!(stdout(), "resubmitted {}", answer["resubmitted"])?)
    }
}
