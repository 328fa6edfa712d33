//! Finding, at opening, the frames that no checkpoint has stored.
//!
//! A frame is written only after the one before it is synced. So only the last frame can be torn,
//! and a frame that is missing before any later one is damage.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::records::{BLOCK_BYTES, FrameHeadV2, FramePlace, get_change};
use super::{LEAST_FILE_BYTES, LogFile};
use crate::blob::Blob;
use crate::error::{Result, ensure, error};
use crate::store::Change;
use crate::store::disk::header::Header;
use crate::store::disk::volume::{Volume, names};

pub(in crate::store::disk) struct Recovered {
    /// The changes that the table lacks, in order. Neither file may be written until it has them.
    pub(in crate::store::disk) changes: Vec<Change>,
    /// The file to write first.
    pub(in crate::store::disk) next: LogFile,
    /// The file with the last frame, which is the proof of how far the log had come.
    pub(in crate::store::disk) spare: LogFile,
}

/// What one file holds.
#[derive(Default)]
struct Findings {
    /// The intact frames that the table lacks, by number.
    payloads: BTreeMap<u64, Vec<u8>>,
    /// How long the intact ones say that the file was.
    promised_len: u64,
    /// The heads of the frames that the table lacks, and whose payloads are torn or cut off.
    torn: Vec<FrameHeadV2>,
    /// The highest number of any frame, even a torn one.
    last_begun: u64,
    /// The highest number of a frame that is intact, or that the table has.
    last_whole: u64,
}

/// `header` is the table's. `blob` gives the handle that goes with an id.
pub(in crate::store::disk) fn recover(
    volume: &Volume,
    header: &Header,
    mut blob: impl FnMut(u64) -> Arc<Blob>,
) -> Result<Recovered> {
    let (first_file, mut first) = open(volume, names::LOGS[0], header)?;
    let (second_file, mut second) = open(volume, names::LOGS[1], header)?;
    first.check_not_cut(&first_file, &second)?;
    second.check_not_cut(&second_file, &first)?;
    let mut changes = Vec::new();
    let mut number = header.frame + 1;
    while let Some(payload) =
        first.payloads.remove(&number).or_else(|| second.payloads.remove(&number))
    {
        let mut input = payload.as_slice();
        while !input.is_empty() {
            let change = get_change(&mut input, &mut blob);
            changes.push(change.ok_or_else(|| error!(Storage, "commit {number} makes no sense"))?);
        }
        number += 1;
    }
    let last_begun = first.last_begun.max(second.last_begun);
    ensure!(
        last_begun <= number,
        Storage,
        "its log is damaged: commit {number} is lost, and the log goes on to {last_begun}; restore \
         the directory from a backup"
    );
    ensure!(
        last_begun >= header.frame,
        Storage,
        "its log is damaged, or is not the one that was written with its {}",
        names::TABLE
    );
    Ok(if first.last_whole > second.last_whole {
        Recovered { changes, next: second_file, spare: first_file }
    } else {
        Recovered { changes, next: first_file, spare: second_file }
    })
}

fn open(volume: &Volume, name: &str, header: &Header) -> Result<(LogFile, Findings)> {
    let file = volume.open(name)?;
    // After a kill, the file may hold a frame that was never synced. It is about to be relied on.
    file.sync()?;
    let len = file.len()?;
    let bytes = file.read(0, len as usize)?;
    let mut findings = Findings::default();
    // Every block is tried, so that the frames after a damaged one are found too.
    for offset in (0..bytes.len()).step_by(BLOCK_BYTES) {
        let place = FramePlace { salt: header.salt, offset: offset as u64 };
        let Some(head) = FrameHeadV2::read(place, &bytes[offset..]) else { continue };
        findings.last_begun = findings.last_begun.max(head.number);
        if head.number > header.frame {
            let Some(payload) = head.payload(place, &bytes[offset..]) else {
                findings.torn.push(head);
                continue;
            };
            findings.promised_len = findings.promised_len.max(head.file_len);
            findings.payloads.insert(head.number, payload.to_vec());
        }
        findings.last_whole = findings.last_whole.max(head.number);
    }
    Ok((LogFile { file, end: 0, len, buffer: Vec::new() }, findings))
}

impl Findings {
    /// Frames that were cut off the end of a file would otherwise be lost without a trace.
    fn check_not_cut(&self, log: &LogFile, other: &Findings) -> Result<()> {
        // An earlier crash may have torn a frame that was then written anew in the other file. This
        // file may have been shortened since.
        let torn = self.torn.iter().filter(|head| !other.payloads.contains_key(&head.number));
        let promised = torn.map(|head| head.file_len).fold(self.promised_len, u64::max);
        let least_len = promised.max(LEAST_FILE_BYTES);
        ensure!(
            log.len >= least_len,
            Storage,
            "its {} is damaged: it has {} of {least_len} bytes",
            log.file.name,
            log.len
        );
        Ok(())
    }
}
