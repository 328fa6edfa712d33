//! `hearthbus advise`: whether the traps of partitioning will hurt a topology.
//!
//! `duplicates` judges queues and topics, and `hubs` judges hubs by how a `sample` of keys will
//! `spread`. `text` prints their findings for people, and `json` for programs.

mod duplicates;
mod hubs;
mod json;
mod sample;
mod spread;
mod text;

use std::io::{BufWriter, Write, stdout};
use std::path::PathBuf;

use clap::{Args, value_parser};
use duplicates::DuplicateTrap;
use hubs::{HubAdvice, HubAdviser};
use sample::Sample;

use crate::Result;
use crate::setup::Setup;

const FRAGMENT_NOTE: &str = "hearthbus numbers the fragments of a queue or topic by a hash of its \
    own. Azure's is not published, so fragment numbers here are not Azure's.";
const HASH_NOTE: &str = "Microsoft does not publish the hash by which Event Hubs places a key. The \
    one used here rests on placements that one third party recorded on Azure. The hashes of the SDKs \
    and of Kafka's clients are checked against those clients.";

#[derive(Args)]
pub struct Advise {
    /// An emulator's Config.json or a Resource Manager template
    file: PathBuf,
    #[command(flatten)]
    setup: Setup,
    /// The partition keys of some real events, one a line. A key that repeats counts as hotter
    #[arg(long, value_name = "FILE")]
    sample_keys: Option<PathBuf>,
    /// The partition count that hubs might grow to [default: twice their own, if the tier allows]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    grow_to: Option<u16>,
    /// Print the findings as one JSON object
    #[arg(long)]
    json: bool,
}

struct Advice {
    traps: Vec<DuplicateTrap>,
    hubs: Vec<HubAdvice>,
    sample: Sample,
}

impl Advice {
    /// What the findings rest on.
    fn notes(&self) -> Vec<&'static str> {
        let notes = [(FRAGMENT_NOTE, self.traps.len()), (HASH_NOTE, self.hubs.len())];
        notes.into_iter().filter(|(_, findings)| *findings > 0).map(|(note, _)| note).collect()
    }
}

impl Advise {
    pub fn run(self) -> Result<()> {
        let advice = self.advice()?;
        let mut out = BufWriter::new(stdout().lock());
        if self.json {
            writeln!(out, "{}", json::of(&advice))?;
        } else {
            text::write(&advice, &mut out)?;
        }
        Ok(out.flush()?)
    }

    fn advice(&self) -> Result<Advice> {
        let topology = self.setup.load_aloud(&self.file)?;
        let sample = match &self.sample_keys {
            Some(file) => {
                Sample::read(file).map_err(|error| format!("{}: {error}", file.display()))?
            }
            None => Sample::made_up(),
        };
        let mut adviser = HubAdviser::new(&sample, self.grow_to.map(usize::from));
        let mut traps = Vec::new();
        let mut hubs = Vec::new();
        for rehearsal in self.setup.rehearse_apart(&topology, &self.file)? {
            let namespace = &rehearsal.namespace;
            traps.extend(duplicates::find(namespace)?);
            for hub in namespace.list_hubs()? {
                hubs.push(adviser.advise(namespace, &hub)?);
            }
        }
        Ok(Advice { traps, hubs, sample })
    }
}
