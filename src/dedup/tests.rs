//! The index against a naive one. These tests live inside the crate because test builds replace
//! a table after thousands of ids, where real ones wait for billions.

use std::collections::HashMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::upkeep::MOVED_PER_STEP;
use super::*;
use crate::tier::KIB;

/// All times are in milliseconds.
#[derive(Clone, Debug)]
enum Step {
    /// Checks `count` ids with numbers from `first`, one every `tick`.
    Check {
        first: u32,
        count: u32,
        tick: u64,
    },
    Jump(u64),
    SetWindow(u64),
    Trim,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        6 => (0..6000_u32, 1..1500_u32, 0..3_u64)
            .prop_map(|(first, count, tick)| Step::Check { first, count, tick }),
        2 => (0..4000_u64).prop_map(Step::Jump),
        1 => (0..4000_u64).prop_map(Step::SetWindow),
        1 => Just(Step::Trim),
    ]
}

/// Lengths run from nothing to 300 bytes, and many ids are prefixes of others.
fn varied_id(number: u32) -> Vec<u8> {
    let repeated = (number / 7).to_le_bytes();
    let length = (number % 301) as usize;
    repeated.into_iter().cycle().take(length).collect()
}

/// An index, and a map that must agree with it.
struct Twins {
    index: DuplicateIndex,
    first_seen: HashMap<Vec<u8>, Duration>,
    window: Duration,
    now: Duration,
}

impl Twins {
    fn starting_at(position: u64) -> Twins {
        let window = Duration::from_secs(1);
        let mut index = DuplicateIndex::new(window);
        index.history = History::starting_at(position);
        index.table = Table::sized_for(position..position);
        Twins { index, first_seen: HashMap::new(), window, now: Duration::ZERO }
    }

    fn run(&mut self, step: Step) {
        match step {
            Step::Check { first, count, tick } => {
                for number in first..first + count {
                    self.now += Duration::from_millis(tick);
                    self.check(varied_id(number));
                }
            }
            Step::Jump(span) => self.now += Duration::from_millis(span),
            Step::SetWindow(window) => {
                self.forget_expired();
                self.window = Duration::from_millis(window);
                self.index.set_window(self.window, self.now);
            }
            Step::Trim => {
                self.index.trim(self.now);
                self.forget_expired();
                assert_eq!(self.index.len(), self.first_seen.len());
            }
        }
    }

    fn check(&mut self, id: Vec<u8>) {
        let seen = self.first_seen.get(&id).copied();
        let expected = seen.filter(|seen| self.now - *seen < self.window);
        assert_eq!(self.index.peek(&id, self.now).first_seen(), expected);
        assert_eq!(self.index.check(&id, self.now).unwrap().first_seen(), expected);
        self.first_seen.insert(id, expected.unwrap_or(self.now));
    }

    fn forget_expired(&mut self) {
        self.first_seen.retain(|_, seen| self.now - *seen < self.window);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn agrees_with_a_map(steps in prop::collection::vec(step(), 1..60), below_wrap in 0..3000_u64) {
        // Positions start just below the point where 32 bits would wrap.
        let mut twins = Twins::starting_at(u64::from(u32::MAX) - below_wrap);
        for step in steps {
            twins.run(step);
        }
    }
}

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

fn id(number: u64) -> [u8; 8] {
    number.to_le_bytes()
}

fn record_new(index: &mut DuplicateIndex, number: u64, second: u64) {
    assert!(!index.check(&id(number), seconds(second)).unwrap().is_duplicate());
}

fn is_known(index: &DuplicateIndex, number: u64, second: u64) -> bool {
    index.peek(&id(number), seconds(second)).is_duplicate()
}

fn limited_index(window_seconds: u64, max_ids: usize) -> DuplicateIndex {
    DuplicateIndex::new(seconds(window_seconds)).with_max_ids(max_ids).unwrap()
}

#[test]
fn a_steady_stream_outlives_many_tables() {
    let mut index = DuplicateIndex::new(seconds(100));
    for second in 0..50_000_u64 {
        record_new(&mut index, second, second);
        assert_eq!(is_known(&index, second.wrapping_sub(99), second), second >= 99);
        assert!(!is_known(&index, second.wrapping_sub(100), second));
        assert!(index.table.suits(index.history.held()) || index.is_untidy());
    }
}

#[test]
fn an_expired_id_that_lingers_takes_no_room() {
    let mut index = limited_index(100, 100);
    for second in 0..1000 {
        record_new(&mut index, second, second);
        assert_eq!(index.len() as u64, 100.min(second + 1));
        let is_full = index.clone().check(b"another", seconds(second)).is_err();
        assert_eq!(is_full, second >= 99);
    }
}

#[test]
fn a_longer_window_does_not_revive_an_expired_id_that_lingers() {
    let mut index = limited_index(100, 100);
    for second in 0..1000 {
        record_new(&mut index, second, second);
    }
    index.set_window(seconds(500), seconds(999));
    assert!(!is_known(&index, 899, 999));
    assert!(is_known(&index, 900, 999));
}

/// An index with a window of 100 seconds, filled by one id in each of the seconds 1100 to 1109.
fn full_index() -> DuplicateIndex {
    let mut index = limited_index(100, 10);
    for second in 1100..1110 {
        assert_eq!(index.full_until(), Time::NEVER);
        record_new(&mut index, second, second);
    }
    index
}

#[test]
fn a_full_index_refuses_only_new_ids() {
    let mut index = full_index();
    assert!(index.check(b"another", seconds(1109)).is_err());
    assert!(index.check(&id(1109), seconds(1109)).unwrap().is_duplicate());
    assert_eq!(index.held(), 10);
}

#[test]
fn a_full_index_names_when_it_has_room_again() {
    let mut index = full_index();
    assert_eq!(index.full_until(), Time(nanos(seconds(1200))));
    assert!(index.check(b"another", seconds(1199)).is_err());
    assert!(index.check(b"another", seconds(1200)).is_ok());
}

#[test]
fn an_index_whose_ids_have_all_expired_holds_only_the_next() {
    let mut index = full_index();
    record_new(&mut index, 0, 2000);
    assert_eq!(index.full_until(), Time::NEVER);
    assert_eq!(index.held(), 1);
}

#[test]
fn an_index_is_next_trimmed_when_half_has_expired() {
    assert_eq!(limited_index(100, 10).next_trim(), Time::NEVER);
    assert_eq!(full_index().next_trim(), Time(nanos(seconds(1205))));
}

/// The number of the first id that comes after all earlier ones have expired together.
const FIRST_AFTER_EXPIRY: u64 = 20_000;

#[test]
fn each_call_moves_a_fixed_number_of_ids() {
    let mut index = DuplicateIndex::new(seconds(1));
    for number in 0..24_000 {
        let unmoved_before = index.unmoved.clone().count();
        record_new(&mut index, number, number / FIRST_AFTER_EXPIRY);
        if unmoved_before > 0 && number != FIRST_AFTER_EXPIRY {
            let unmoved = index.unmoved.clone().count();
            assert_eq!(unmoved, unmoved_before.saturating_sub(MOVED_PER_STEP));
        }
    }
}

#[test]
fn no_call_frees_more_than_a_little() {
    let mut index = DuplicateIndex::new(seconds(1));
    for number in 0..24_000 {
        let before = index.heap_bytes();
        record_new(&mut index, number, number / FIRST_AFTER_EXPIRY);
        let after = index.heap_bytes();
        assert!(before.saturating_sub(after) < 64 * KIB, "{before} to {after} bytes at {number}");

        let tables = index.table.heap_bytes() + index.outgoing.heap_bytes();
        assert_eq!(after, index.history.heap_bytes() + tables + index.retired.heap_bytes());
    }
}
