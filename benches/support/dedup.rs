use std::hint::black_box;
use std::time::Duration;

use hearthbus::dedup::DuplicateIndex;

use super::baselines::ShardedStdIndex;
use super::ids::{Arrivals, Id};
use super::{Row, Work, sized, timed};

/// Runs `check` over a window of `live` ids that has already slid once.
fn sliding(live: u64, mut check: impl FnMut(&mut Id, u64, u64) -> bool + 'static) -> Work {
    let (mut arrivals, mut id) = (Arrivals::new(live), Id::default());
    let mut work = timed(move || {
        let (number, is_duplicate) = arrivals.draw();
        assert_eq!(check(&mut id, number, arrivals.now), is_duplicate);
    });
    work(live * 5 / 2);
    work
}

fn ours(live: u64) -> Work {
    let mut index = DuplicateIndex::new(Duration::from_secs(live));
    sliding(live, move |id, number, now| {
        index.check(id.text(number).as_bytes(), Duration::from_secs(now)).unwrap().is_duplicate()
    })
}

fn std_index(live: u64) -> Work {
    let index = ShardedStdIndex::new(live);
    sliding(live, move |id, number, now| index.is_duplicate(id.text(number), now))
}

/// moka runs on real time, so its time to live is set to hold about `live` ids at the rate that a
/// first run reaches. Its answers are therefore not checked.
fn moka(live: u64) -> Work {
    let with = |time_to_live: Duration| {
        let cache = moka::sync::Cache::<String, ()>::builder().time_to_live(time_to_live).build();
        let (mut arrivals, mut id) = (Arrivals::new(live), Id::default());
        timed(move || {
            black_box(cache.entry_by_ref(id.text(arrivals.draw().0)).or_insert(()).is_fresh());
        })
    };
    let mut work = with(with(Duration::from_secs(3600))(live * 10 / 9));
    work(live * 2);
    work
}

pub fn rows() -> Vec<Row> {
    let row = |live: u64, name, baseline: fn(u64) -> Work| {
        let (title, live) =
            (format!("duplicate check, {live} live ids, beside {name}"), sized(live));
        Row::new(title, 1, move || ours(live), name, move || baseline(live))
    };
    vec![
        row(10_000, "std index", std_index),
        row(1_000_000, "std index", std_index),
        row(10_000_000, "std index", std_index),
        row(10_000, "moka", moka),
        row(1_000_000, "moka", moka),
    ]
}
