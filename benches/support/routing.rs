//! Choosing a key's fragment, beside the hash alone.

use std::hint::black_box;

use hearthbus::routing;
use xxhash_rust::xxh3::xxh3_64;

use super::ids::Id;
use super::{Row, Work, timed};

const KEYS_PER_STEP: u64 = 256;

fn over_keys(route: impl Fn(&str) -> u64 + 'static) -> Work {
    let keys: Vec<String> =
        (0..KEYS_PER_STEP).map(|number| Id::default().text(number).to_owned()).collect();
    timed(move || {
        for key in &keys {
            black_box(route(black_box(key)));
        }
    })
}

pub fn rows() -> Vec<Row> {
    let ours = || over_keys(|key| routing::fragment(key, black_box(16)) as u64);
    let baseline = || over_keys(|key| xxh3_64(key.as_bytes()));
    vec![Row::new("route a key", KEYS_PER_STEP, ours, "bare xxh3", baseline)]
}
