//! Which partition a processor should claim next. It is the .NET SDK's rule, as a pure function.

use std::collections::BTreeMap;

use crate::random::Random;

/// The partition that `claimant` should claim, or `None` if it has its share. `owners` has each
/// partition's live owner.
pub(super) fn next_claim(
    claimant: &str,
    owners: &[Option<&str>],
    random: &mut Random,
) -> Option<usize> {
    // A processor that holds nothing is invisible to the others, so each counts itself.
    let mut held_by = BTreeMap::from([(claimant, 0)]);
    for owner in owners.iter().flatten() {
        *held_by.entry(owner).or_default() += 1;
    }
    // Once the load is even, each processor holds this many partitions, or one more.
    let share = owners.len() / held_by.len();
    let held = held_by[claimant];
    let is_anyone_short = held_by.values().any(|count| *count < share);
    if held > share || (held == share && is_anyone_short) {
        return None;
    }

    if let Some(unowned) = pick(owners, random, |owner| owner.is_none()) {
        return Some(unowned);
    }
    let holds_too_many = |owner: &str| held_by[owner] > share + 1;
    if let Some(excess) = pick(owners, random, |owner| owner.is_some_and(holds_too_many)) {
        return Some(excess);
    }
    // Only a processor that is short of its share takes another's one extra partition.
    if held == share {
        return None;
    }
    let holds_one_extra = |owner: &str| held_by[owner] == share + 1;
    pick(owners, random, |owner| owner.is_some_and(holds_one_extra))
}

/// A random one of the partitions whose owners qualify. If there is none, no number is drawn.
fn pick(
    owners: &[Option<&str>],
    random: &mut Random,
    qualifies: impl Fn(Option<&str>) -> bool,
) -> Option<usize> {
    let candidates: Vec<usize> =
        (0..owners.len()).filter(|partition| qualifies(owners[*partition])).collect();
    if candidates.is_empty() {
        return None;
    }
    Some(candidates[random.below(candidates.len())])
}
