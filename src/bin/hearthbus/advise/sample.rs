//! The keys by which hubs are judged.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::Result;
use crate::output::tell;

const MAX_MEBIBYTES: u64 = 64;
const MADE_UP_KEYS: usize = 10_000;

pub struct Sample {
    /// Each key and how many events have it, the hottest first.
    pub keys: Vec<(String, usize)>,
    pub events: usize,
    /// Made-up keys show what growth moves, but say nothing of the user's skew.
    pub is_made_up: bool,
}

impl Sample {
    /// A blank line is an event without a key, which no hash places.
    pub fn read(path: &Path) -> Result<Sample> {
        let max_bytes = MAX_MEBIBYTES << 20;
        let mut bytes = Vec::new();
        File::open(path)?.take(max_bytes + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > max_bytes {
            return Err(format!("a sample may have at most {MAX_MEBIBYTES} MiB").into());
        }
        let (text, _encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed || text.contains('\0') {
            return Err(
                "it is not UTF-8, or UTF-16 with a byte order mark; save it as UTF-8".into()
            );
        }

        let mut counts: HashMap<&str, usize> = HashMap::new();
        for key in text.split(['\r', '\n']).filter(|line| !line.trim().is_empty()) {
            *counts.entry(key).or_default() += 1;
        }
        if counts.is_empty() {
            return Err("it has no keys; write one on each line".into());
        }
        let padded = counts.keys().filter(|key| key.trim() != **key).count();
        if padded > 0 {
            let file = path.display();
            tell(format_args!(
                "warning: {file}: a space at either end is part of a key, and {padded} of them have one"
            ));
        }
        let mut keys: Vec<_> =
            counts.into_iter().map(|(key, count)| (key.to_owned(), count)).collect();
        keys.sort_unstable_by(|a, b| (Reverse(a.1), &a.0).cmp(&(Reverse(b.1), &b.0)));
        let events = keys.iter().map(|(_, count)| count).sum();
        Ok(Sample { keys, events, is_made_up: false })
    }

    pub fn made_up() -> Sample {
        let keys = (0..MADE_UP_KEYS).map(|number| (format!("key-{number}"), 1)).collect();
        Sample { keys, events: MADE_UP_KEYS, is_made_up: true }
    }
}
