//! Opening a file whose records this release cannot use.

use super::drive::Drive;
use crate::store::{Change, DataFile, Family, RecordKey};

/// The text with which a namespace refuses to open after this change to its file.
fn refusal_after(change: Change) -> String {
    let drive = Drive::with_workload();
    drive.open().close().unwrap();
    drop(DataFile::on_backend(drive.clone(), Some(change)).unwrap());
    drive.try_open(None).unwrap_err().to_string()
}

#[test]
fn a_newer_format_is_refused() {
    let refusal = refusal_after(Change::put(RecordKey::of(Family::Namespace), &2_u32));
    assert!(refusal.contains("has format 2"), "{refusal}");
}

#[test]
fn a_file_without_a_header_is_refused() {
    let refusal = refusal_after(Change::Delete(RecordKey::of(Family::Namespace)));
    assert!(refusal.contains("not written by hearthbus"), "{refusal}");
}

#[test]
fn a_record_that_makes_no_sense_is_refused() {
    let refusal = refusal_after(Change::put(RecordKey::of(Family::Hub).and(1_u64), &1_u8));
    assert!(refusal.contains("is damaged"), "{refusal}");
}
