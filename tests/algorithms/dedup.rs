use std::time::Duration;

use hearthbus::dedup::DuplicateIndex;

fn secs(count: u64) -> Duration {
    Duration::from_secs(count)
}

#[test]
fn the_index_gives_its_memory_back_after_a_burst() {
    let mut index = DuplicateIndex::new(secs(10));
    for number in 0..250_000_u32 {
        assert!(!index.check(&number.to_le_bytes(), secs(0)).unwrap().is_duplicate());
    }
    assert!(
        (0..250_000_u32).all(|number| index.peek(&number.to_le_bytes(), secs(9)).is_duplicate())
    );
    let full = index.heap_bytes();
    let mut busy = index.clone();
    while index.trim(secs(10)) {}
    for number in 0..1000_u32 {
        assert!(!busy.check(&number.to_le_bytes(), secs(10)).unwrap().is_duplicate());
    }
    assert!(index.is_empty());
    assert!(index.heap_bytes() < full / 100);
    assert!(busy.heap_bytes() < full / 50);
}

#[test]
fn the_index_takes_any_time() {
    let mut index = DuplicateIndex::new(Duration::MAX);
    assert!(!index.check(b"", secs(5)).unwrap().is_duplicate());
    assert_eq!(index.check(b"", secs(1)).unwrap().first_seen(), Some(secs(5)));
    assert!(!index.check(b"x", Duration::MAX).unwrap().is_duplicate());
}

#[test]
fn the_index_refuses_huge_ids() {
    let mut index = DuplicateIndex::new(Duration::MAX);
    assert!(index.check(&vec![0; 65_536], secs(0)).is_ok());
    assert!(index.check(&vec![0; 65_537], secs(0)).unwrap_err().to_string().contains("65536"));
}

#[test]
fn the_limit_on_ids_has_a_range() {
    let index = DuplicateIndex::new(Duration::MAX);
    let is_allowed = |limit| index.clone().with_max_ids(limit).is_ok();
    assert_eq!([0, 1, 1 << 30, (1 << 30) + 1].map(is_allowed), [false, true, true, false]);
}

#[test]
fn an_id_costs_little_more_than_its_bytes() {
    let mut index = DuplicateIndex::new(secs(450_000));
    assert_eq!((index.heap_bytes(), index.is_empty()), (0, true));
    for number in 0..1_000_000_u64 {
        assert!(!index.check(&number.to_le_bytes(), secs(number)).unwrap().is_duplicate());
        let expected = match number {
            10_000 => 34..54,
            450_000 | 999_999 => 28..32,
            _ => continue,
        };
        let each = index.heap_bytes() / index.len();
        assert!(expected.contains(&each), "{each} bytes each after {number}");
    }
    assert!(!index.is_empty() && !index.trim(secs(999_999)));
    assert_eq!(format!("{index:?}"), "DuplicateIndex { window: 450000s, len: 450000, .. }");
}
