//! `hearthbus export`.

use std::io::{Write, stdout};
use std::path::PathBuf;

use clap::Args;
use hearthbus::ExportedTemplate;

use crate::Result;
use crate::output::tell;
use crate::setup::Setup;

#[derive(Args)]
pub struct Export {
    /// An emulator's Config.json or a Resource Manager template
    file: PathBuf,
    #[command(flatten)]
    setup: Setup,
}

impl Export {
    pub fn run(self) -> Result<()> {
        let topology = self.setup.load_aloud(&self.file)?;
        let rehearsals = self.setup.rehearse_apart(&topology, &self.file)?;
        let template =
            ExportedTemplate::of(rehearsals.iter().map(|rehearsal| &rehearsal.namespace))?;
        for difference in template.differences() {
            tell(format_args!("on Azure: {difference}"));
        }
        stdout().write_all(template.json().as_bytes())?;
        Ok(())
    }
}
