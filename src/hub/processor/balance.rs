//! Which partition a processor should claim next. It is the .NET SDK's rule, as a pure function.

use std::collections::BTreeMap;

use crate::random::Random;

/// `owners` has each partition's live owner. A processor that holds nothing is invisible to the
/// others, so each counts itself.
pub(crate) fn next_claim(me: &str, owners: &[Option<&str>], random: &mut Random) -> Option<usize> {
    let mut held = BTreeMap::from([(me, 0)]);
    owners.iter().flatten().for_each(|owner| *held.entry(owner).or_default() += 1);
    let (share, mine) = (owners.len() / held.len(), held[me]);
    if mine > share || (mine == share && held.values().any(|count| *count < share)) {
        return None;
    }
    let mut any_of = |is_wanted: &dyn Fn(Option<usize>) -> bool| {
        let is_open = |index: &usize| is_wanted(owners[*index].map(|owner| held[owner]));
        let open: Vec<usize> = (0..owners.len()).filter(is_open).collect();
        (!open.is_empty()).then(|| open[random.below(open.len())])
    };
    any_of(&|count| count.is_none())
        .or_else(|| any_of(&|count| count > Some(share + 1)))
        .or_else(|| any_of(&|count| mine < share && count == Some(share + 1)))
}
