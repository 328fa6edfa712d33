//! The record that says what a directory holds. Every commit rewrites it.

use super::file::DataFile;
use crate::clock::Clock;
use crate::codec::{Codec, fields};
use crate::error::{Result, ensure, error};
use crate::store::record::{Change, Family, Key};
use crate::time::Time;

/// The version of `docs/format.md`.
const FORMAT: u32 = 1;

#[derive(Clone, Debug)]
pub(crate) struct Header {
    /// First in every format, so that any release can tell one that is newer.
    format: u32,
    name: String,
    /// How often the directory has been opened.
    pub(crate) openings: u64,
    /// The namespace's clock at the last commit.
    pub(crate) time: Time,
    pub(crate) is_closed: bool,
    pub(crate) has_manual_clock: bool,
}

fields!(Header { format, name, openings, time, is_closed, has_manual_clock });

impl Header {
    pub(crate) fn new(name: &str) -> Header {
        Header {
            format: FORMAT,
            name: name.to_owned(),
            openings: 0,
            time: Time(0),
            is_closed: true,
            has_manual_clock: false,
        }
    }

    pub(super) fn read(disk: &DataFile, name: &str) -> Result<Header> {
        let (key, mut bytes) = (Key::of(Family::Namespace), Vec::new());
        let scanned = disk.scan(&key, &key.clone().end(), |_, value| {
            bytes = value.to_vec();
            false
        });
        let foreign = || {
            let cause = scanned
                .clone()
                .err()
                .map(|error| format!(" ({})", error.text()))
                .unwrap_or_default();
            error!(Storage, "its file is damaged, or was not written by hearthbus{cause}")
        };
        let format = u32::get(&mut &bytes[..]).ok_or_else(foreign)?;
        ensure!(
            format == FORMAT,
            Storage,
            "it has format {format}, and this release reads format {FORMAT}; upgrade hearthbus"
        );
        let header = Header::get(&mut &bytes[..]).ok_or_else(foreign)?;
        ensure!(
            header.name.eq_ignore_ascii_case(name),
            Storage,
            "it holds the namespace '{}', not '{name}'",
            header.name
        );
        Ok(header)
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

    pub(crate) fn change(&self) -> Change {
        Change::put(Key::of(Family::Namespace), self)
    }
}
