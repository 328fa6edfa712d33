//! `hearthbus backup`.

use std::io::{Write, stdout};

use clap::Args;

use crate::Result;
use crate::admin_client::AdminClient;

#[derive(Args)]
pub struct Backup {
    #[command(flatten)]
    client: AdminClient,
}

impl Backup {
    pub async fn run(self) -> Result<()> {
        for backup in self.client.post("$Resources/Backups").await? {
            writeln!(stdout(), "{}", backup.show("Directory"))?;
        }
        Ok(())
    }
}
