//! The record that says what a directory holds. Every commit rewrites it.

mod records;

use records::{FORMAT, HeaderV1};

use super::file::DataFile;
use crate::clock::Clock;
use crate::codec::Codec;
use crate::error::{Result, ensure, error};
use crate::store::change::{Change, Family, RecordKey};
use crate::time::Time;

const NOT_OURS: &str = "its file is damaged, or was not written by hearthbus";

#[derive(Clone, Debug)]
pub(crate) struct Header {
    /// The namespace's name.
    name: String,
    /// How often the directory has been opened.
    pub(crate) openings: u64,
    /// The namespace's clock at the last commit.
    pub(crate) time: Time,
    /// Whether the last commit closed the namespace. If it did not, the process was cut short.
    pub(crate) is_closed: bool,
    pub(crate) has_manual_clock: bool,
}

impl Header {
    /// The header of a directory that has never been opened.
    pub(crate) fn new(name: &str) -> Header {
        Header {
            name: name.to_owned(),
            openings: 0,
            time: Time(0),
            is_closed: true,
            has_manual_clock: false,
        }
    }

    /// Reads a file's header, and checks that the file holds the namespace `name` in our format.
    pub(super) fn read(file: &DataFile, name: &str) -> Result<Header> {
        let header = Header::decode(&read_record(file)?)?;
        ensure!(
            header.name.eq_ignore_ascii_case(name),
            Storage,
            "it holds the namespace '{}', not '{name}'",
            header.name
        );
        Ok(header)
    }

    fn decode(bytes: &[u8]) -> Result<Header> {
        let not_ours = || error!(Storage, "{NOT_OURS}");
        // The format is read alone first, because a newer one may lay out the rest differently.
        let format = u32::get(&mut &bytes[..]).ok_or_else(not_ours)?;
        ensure!(
            format == FORMAT,
            Storage,
            "it has format {format}, and this release reads format {FORMAT}; upgrade hearthbus"
        );
        let record = HeaderV1::get(&mut &bytes[..]).ok_or_else(not_ours)?;
        Ok(record.into())
    }

    /// Time never goes back, so one opening with the wrong kind of clock would skew it for good.
    pub(crate) fn check_clock(&self, clock: &Clock) -> Result<()> {
        ensure!(
            self.openings == 0 || self.has_manual_clock == clock.is_manual(),
            Storage,
            "it was written under a {} clock; open it with one",
            if self.has_manual_clock { "manual" } else { "real" }
        );
        Ok(())
    }

    /// The change that stores this header.
    pub(crate) fn change(&self) -> Change {
        Change::put(RecordKey::of(Family::Namespace), &HeaderV1::from(self))
    }
}

/// The bytes of the file's header. They are empty if it has none.
fn read_record(file: &DataFile) -> Result<Vec<u8>> {
    let key = RecordKey::of(Family::Namespace);
    let mut bytes = Vec::new();
    let scanned = file.scan(&key, &key.clone().end(), |_key, value| {
        bytes = value.to_vec();
        false
    });
    match scanned {
        Ok(()) => Ok(bytes),
        Err(cause) => Err(error!(Storage, "{NOT_OURS} ({})", cause.text())),
    }
}
