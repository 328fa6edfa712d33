//! Tables that another release might have written, made as `docs/format.md` describes.

use std::collections::BTreeMap;
use std::path::Path;

use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::fixture;
use crate::store::*;

const TABLE: TableDefinition<'_, &[u8], &[u8]> = TableDefinition::new("hearthbus");
const HEADER_KEY: [u8; 1] = [0];
const HUB_FAMILY: u8 = 5;
const NO_LINK: u8 = 0;

/// Each value has its link, but not its checksum.
type Records = BTreeMap<Vec<u8>, Vec<u8>>;

pub fn read_records(folder: &Path) -> Records {
    let database = Database::open(folder.join("hearthbus.redb")).unwrap();
    let table = database.begin_read().unwrap().open_table(TABLE).unwrap();
    let mut records = Records::new();
    for record in table.iter().unwrap() {
        let (key, stored) = record.unwrap();
        let (value, _checksum) = stored.value().split_last_chunk::<8>().unwrap();
        records.insert(key.value().to_vec(), value.to_vec());
    }
    records
}

/// Opens the stored directory of format 2 after a change to its records.
fn with_changed_records(change: impl FnOnce(&mut Records)) -> Result<Store> {
    let folder = fixture::copy("format-2");
    let mut records = read_records(folder.path());
    change(&mut records);

    let database = Database::open(folder.path().join("hearthbus.redb")).unwrap();
    let transaction = database.begin_write().unwrap();
    let mut table = transaction.open_table(TABLE).unwrap();
    table.retain(|_, _| false).unwrap();
    for (key, mut value) in records {
        value.extend(xxh3_64_with_seed(&value, xxh3_64(&key)).to_be_bytes());
        table.insert(&*key, &*value).unwrap();
    }
    drop(table);
    transaction.commit().unwrap();
    drop(database);
    Ok(Store { shop: open(folder.path())?, folder })
}

#[track_caller]
fn assert_refused(text: &str, change: impl FnOnce(&mut Records)) {
    with_changed_records(change).map(drop).is(Storage, text);
}

#[test]
fn a_newer_format_is_refused() {
    assert_refused("has format 3", |records| {
        records.insert(HEADER_KEY.into(), 3_u32.to_be_bytes().into());
    });
}

#[test]
fn a_table_without_a_header_is_refused() {
    assert_refused("not written by hearthbus", |records| drop(records.remove(&HEADER_KEY[..])));
}

#[test]
fn a_record_that_makes_no_sense_is_refused() {
    assert_refused("is damaged", |records| {
        records.insert(vec![HUB_FAMILY; 9], vec![1, NO_LINK]);
    });
}

#[test]
fn every_record_can_gain_a_field() {
    let store = with_changed_records(|records| {
        for value in records.values_mut() {
            let link_bytes = if value.ends_with(&[NO_LINK]) { 1 } else { 9 };
            let end = value.len() - link_bytes;
            // A record of ids that lacks its last flag would take the first byte for that.
            value.splice(end..end, *b"\0a later field");
        }
    });
    fixture::check(&store.unwrap());
}
