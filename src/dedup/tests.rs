//! The index against a naive one. These tests live inside the crate because test builds replace
//! a table after thousands of ids, where real ones wait for billions.

use std::collections::HashMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[derive(Clone, Debug)]
enum Step {
    Check { first: u32, count: u32, tick: u64 },
    Jump(u64),
    Window(u64),
    Trim,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        6 => (0..6000_u32, 1..1500_u32, 0..3_u64)
            .prop_map(|(first, count, tick)| Step::Check { first, count, tick }),
        2 => (0..4000_u64).prop_map(Step::Jump),
        1 => (0..4000_u64).prop_map(Step::Window),
        1 => Just(Step::Trim),
    ]
}

/// Lengths run from nothing to 300 bytes, and many ids are prefixes of others.
fn id(number: u32) -> Vec<u8> {
    (number / 7).to_le_bytes().iter().copied().cycle().take((number % 301) as usize).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn agrees_with_a_map(steps in prop::collection::vec(step(), 1..60), before_wrap in 0..3000_u64) {
        let at = Duration::from_millis;
        let (mut now, mut window) = (0, 1000);
        let start = u64::from(u32::MAX) - before_wrap;
        let mut index = DuplicateIndex::new(at(window));
        index.history = History::starting_at(start);
        index.table = Table::sized_for(start..start);
        let mut naive: HashMap<Vec<u8>, u64> = HashMap::new();
        for step in steps {
            match step {
                Step::Check { first, count, tick } => for number in first..first + count {
                    now += tick;
                    let id = id(number);
                    let expected = naive.get(&id).copied().filter(|seen| now - seen < window);
                    prop_assert_eq!(index.peek(&id, at(now)).first_seen(), expected.map(at));
                    prop_assert_eq!(index.check(&id, at(now))?.first_seen(), expected.map(at));
                    naive.insert(id, expected.unwrap_or(now));
                },
                Step::Jump(span) => now += span,
                Step::Window(new) => {
                    naive.retain(|_, seen| now - *seen < window);
                    window = new;
                    index.set_window(at(window), at(now));
                }
                Step::Trim => {
                    index.trim(at(now));
                    naive.retain(|_, seen| now - *seen < window);
                    prop_assert_eq!(index.len(), naive.len());
                }
            }
        }
    }
}

#[test]
fn a_steady_stream_outlives_many_tables() {
    let mut index = DuplicateIndex::new(Duration::from_secs(100));
    for number in 0..50_000_u64 {
        let now = Duration::from_secs(number);
        assert!(!index.check(&number.to_le_bytes(), now).unwrap().is_duplicate());
        let seen = |age| index.peek(&number.wrapping_sub(age).to_le_bytes(), now).is_duplicate();
        assert_eq!((seen(99), seen(100)), (number >= 99, false));
        assert!(index.table.suits(index.history.live()) || index.is_untidy());
    }
}

#[test]
fn an_expired_id_that_lingers_takes_no_room_and_is_not_revived() {
    let at = Duration::from_secs;
    let mut index = DuplicateIndex::new(at(100)).with_max_ids(100).unwrap();
    for number in 0..1000_u64 {
        assert!(!index.check(&number.to_le_bytes(), at(number)).unwrap().is_duplicate());
        assert_eq!(index.len() as u64, 100.min(number + 1));
        assert_eq!(number >= 99, index.clone().check(b"another", at(number)).is_err());
    }
    index.set_window(at(500), at(999));
    let seen = |number: u64| index.peek(&number.to_le_bytes(), at(999)).is_duplicate();
    assert_eq!((seen(899), seen(900)), (false, true));
}

#[test]
fn an_index_names_when_it_has_room_again_and_when_half_has_expired() {
    let at = Duration::from_secs;
    let mut index = DuplicateIndex::new(at(100)).with_max_ids(10).unwrap();
    assert_eq!(index.next_trim(), Time::NEVER);
    for number in 0..110_u64 {
        let now = if number < 100 { 0 } else { number + 1000 };
        assert_eq!(index.full_until() == Time::NEVER, !(10..=100).contains(&number));
        assert_eq!(
            index.check(&number.to_le_bytes(), at(now)).is_ok(),
            !(10..100).contains(&number)
        );
    }
    assert!(index.check(&109_u64.to_le_bytes(), at(1109)).unwrap().is_duplicate());
    assert_eq!(index.held(), 10);
    assert_eq!(
        [index.full_until(), index.next_trim()],
        [1200, 1205].map(|own| Time(nanos(at(own))))
    );
}

#[test]
fn no_call_moves_or_frees_more_than_a_little() {
    let at = Duration::from_secs;
    let mut index = DuplicateIndex::new(at(1));
    let mut before = 0_usize;
    for number in 0..24_000_u64 {
        let unmoved = index.unmoved.clone().count();
        let _ = index.check(&number.to_le_bytes(), at(number / 20_000)).unwrap();
        let is_moving = number != 20_000 && unmoved > 0;
        assert!(
            !is_moving || index.unmoved.clone().count() == unmoved.saturating_sub(MOVED_PER_CALL)
        );
        let held = index.heap_bytes();
        let tables =
            index.table.heap_bytes() + index.outgoing.heap_bytes() + index.scrap.heap_bytes();
        assert_eq!(held - tables, index.history.heap_bytes());
        assert!(
            before.saturating_sub(held) < 64 << 10,
            "from {before} to {held} bytes at {number}"
        );
        before = held;
    }
}
