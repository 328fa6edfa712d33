//! The record that says what a directory holds. Every commit rewrites it.

mod records;

use records::{FORMAT, HeaderV1};

use super::archive::table::Records;
use crate::clock::Clock;
use crate::codec::Codec;
use crate::error::{Result, ensure, error};
use crate::random::entropy;
use crate::store::change::{Change, Family, RecordKey};
use crate::time::Time;

const NOT_OURS: &str = "its file is damaged, or was not written by hearthbus";

#[derive(Clone, Debug)]
pub(crate) struct Header {
    format: u32,
    /// The namespace's name.
    name: String,
    /// How often the directory has been opened.
    pub(crate) openings: u64,
    /// The namespace's clock at the last commit.
    pub(crate) time: Time,
    /// Whether the last commit closed the namespace. If it did not, the process was cut short.
    pub(crate) is_closed: bool,
    pub(crate) has_manual_clock: bool,
    /// It seeds the log's checksums, so that no message's body can pass for a frame.
    pub(super) salt: u64,
    /// The number of the frame that wrote this header, or zero. So the table's header says how
    /// much of the log the table has.
    pub(super) frame: u64,
}

impl Header {
    /// The header of a directory that has never been opened.
    pub(super) fn new(name: &str) -> Header {
        Header {
            format: FORMAT,
            name: name.to_owned(),
            openings: 0,
            time: Time(0),
            is_closed: true,
            has_manual_clock: false,
            salt: entropy(),
            frame: 0,
        }
    }

    /// The header of an upgraded or copied table, whose log starts empty.
    pub(super) fn for_new_log(&self) -> Header {
        Header { format: FORMAT, salt: entropy(), frame: 0, ..self.clone() }
    }

    /// The header of the commits that come before the one that closes.
    pub(super) fn as_open(&self) -> Header {
        Header { is_closed: false, ..self.clone() }
    }

    /// Reads a table's header. It fails for a format that is newer than ours.
    pub(super) fn read(records: &Records) -> Result<Header> {
        Header::decode(&read_record(records)?)
    }

    pub(super) fn needs_upgrade(&self) -> bool {
        self.format < FORMAT
    }

    pub(super) fn check_name(&self, name: &str) -> Result<()> {
        ensure!(
            self.name.eq_ignore_ascii_case(name),
            Storage,
            "it holds the namespace '{}', not '{name}'",
            self.name
        );
        Ok(())
    }

    fn decode(bytes: &[u8]) -> Result<Header> {
        let not_ours = || error!(Storage, "{NOT_OURS}");
        // The format is read alone first, because a newer one may lay out the rest differently.
        let format = u32::get(&mut &bytes[..]).ok_or_else(not_ours)?;
        ensure!(
            (1..=FORMAT).contains(&format),
            Storage,
            "it has format {format}, and this release reads up to {FORMAT}; upgrade hearthbus"
        );
        let record = HeaderV1::get(&mut &bytes[..]).ok_or_else(not_ours)?;
        Ok(record.into())
    }

    /// Time never goes back, so one opening with the wrong kind of clock would skew it for good.
    pub(super) fn check_clock(&self, clock: &Clock) -> Result<()> {
        ensure!(
            self.openings == 0 || self.has_manual_clock == clock.is_manual(),
            Storage,
            "it was written under a {} clock; open it with one",
            if self.has_manual_clock { "manual" } else { "real" }
        );
        Ok(())
    }

    /// The change that stores this header.
    pub(super) fn change(&self) -> Change {
        Change::put(RecordKey::of(Family::Namespace), &HeaderV1::from(self))
    }
}

/// The bytes of the table's header. They are empty if it has none.
fn read_record(records: &Records) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let scanned = records.scan(RecordKey::of(Family::Namespace).and_anything(), |_key, value| {
        bytes = value.to_vec();
        Ok(())
    });
    match scanned {
        Ok(()) => Ok(bytes),
        Err(cause) => Err(error!(Storage, "{NOT_OURS} ({})", cause.text())),
    }
}
