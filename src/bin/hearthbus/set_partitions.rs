//! `hearthbus set-partitions`.

use std::io::{Write, stdout};

use clap::Args;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::Result;
use crate::admin_client::AdminClient;

#[derive(Args)]
pub struct SetPartitions {
    /// The event hub
    hub: String,
    /// How many partitions it is to have in all
    count: u32,
    #[command(flatten)]
    client: AdminClient,
}

impl SetPartitions {
    pub async fn run(self) -> Result<()> {
        let body = format!(
            "<entry xmlns=\"http://www.w3.org/2005/Atom\"><content type=\"application/xml\">\
             <EventHubDescription \
             xmlns=\"http://schemas.microsoft.com/netservices/2010/10/servicebus/connect\">\
             <PartitionCount>{}</PartitionCount></EventHubDescription></content></entry>",
            self.count
        );
        let path = utf8_percent_encode(&self.hub, NON_ALPHANUMERIC).to_string();
        for hub in self.client.update(&path, body).await? {
            let name = hub.show("title");
            let count = hub.show("PartitionCount");
            writeln!(stdout(), "{name} has {count} partitions")?;
        }
        Ok(())
    }
}
