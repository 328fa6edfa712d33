//! An ordered set of sequence numbers, stored as runs of consecutive numbers.
//!
//! Usually numbers join at the top and leave from the bottom. Then the set is one run however long
//! the queue is, and each change moves one of its ends. A `BTreeSet` would store every number, and
//! search for each one that joins or leaves.

use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Debug, Default)]
pub(crate) struct RangeSet {
    /// The highest run, which is where numbers arrive. It may be empty.
    top_run: Range<u64>,
    /// The start of each other run, by its end, so that taking its first number moves no key.
    lower_runs: BTreeMap<u64, u64>,
}

impl RangeSet {
    pub(crate) fn is_empty(&self) -> bool {
        self.top_run.is_empty() && self.lower_runs.is_empty()
    }

    pub(crate) fn first(&self) -> Option<u64> {
        if self.lower_runs.is_empty() {
            self.top_run.clone().next()
        } else {
            self.lower_runs.first_key_value().map(|(_end, start)| *start)
        }
    }

    /// Adds a number that is not there yet.
    #[inline]
    pub(crate) fn insert(&mut self, number: u64) {
        debug_assert!(self.run_with(number).is_none(), "{number} is in the set already");
        if number == self.top_run.end {
            self.top_run.end += 1;
        } else {
            self.start_run(number);
        }
    }

    /// Removes a number, if it is there.
    #[inline]
    pub(crate) fn remove(&mut self, number: u64) {
        if self.top_run.contains(&number) {
            self.add_lower_run(self.top_run.start..number);
            self.top_run.start = number + 1;
        } else {
            self.remove_from_lower_run(number);
        }
    }

    /// The numbers, in order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = u64> {
        self.iter_from(0)
    }

    /// The numbers from `from` upwards, in order.
    pub(crate) fn iter_from(&self, from: u64) -> impl Iterator<Item = u64> {
        let lower_runs = self.lower_runs.range(from..).map(|(end, start)| *start..*end);
        let runs = lower_runs.chain([self.top_run.clone()]);
        runs.flat_map(move |run| run.start.max(from)..run.end)
    }

    /// The numbers that are not in `excluded`, in order. It steps over each excluded run at once.
    pub(crate) fn without(&self, excluded: &RangeSet) -> impl Iterator<Item = u64> {
        let mut from = 0;
        std::iter::from_fn(move || {
            loop {
                let number = self.iter_from(from).next()?;
                match excluded.run_with(number) {
                    Some(excluded_run) => from = excluded_run.end,
                    None => {
                        from = number + 1;
                        return Some(number);
                    }
                }
            }
        })
    }

    fn run_with(&self, number: u64) -> Option<Range<u64>> {
        let first_to_end_after = match self.lower_runs.range(number + 1..).next() {
            Some((&end, &start)) => start..end,
            None => self.top_run.clone(),
        };
        first_to_end_after.contains(&number).then_some(first_to_end_after)
    }

    /// Adds a number as a run by itself.
    fn start_run(&mut self, number: u64) {
        let run = number..number + 1;
        if number > self.top_run.end || self.is_empty() {
            let old_top_run = std::mem::replace(&mut self.top_run, run);
            self.add_lower_run(old_top_run);
        } else {
            self.add_lower_run(run);
        }
    }

    fn add_lower_run(&mut self, run: Range<u64>) {
        if !run.is_empty() {
            self.lower_runs.insert(run.end, run.start);
        }
    }

    fn remove_from_lower_run(&mut self, number: u64) {
        if let Some((&end, start)) = self.lower_runs.range_mut(number + 1..).next()
            && *start <= number
        {
            let part_below = *start..number;
            *start = number + 1;
            if *start == end {
                self.lower_runs.remove(&end);
            }
            self.add_lower_run(part_below);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::random::Random;

    /// The random sets hold only numbers below this.
    const LIMIT: u64 = 30;

    /// Makes the same random changes to a `RangeSet` and a `BTreeSet`, and checks them after each.
    fn change_at_random(check: impl Fn(&RangeSet, &BTreeSet<u64>)) {
        let mut random = Random::new(1);
        let mut set = RangeSet::default();
        let mut model = BTreeSet::new();
        for step in 0..20_000 {
            let number = random.next_u64() % (2 + step / 1000);
            if model.insert(number) {
                set.insert(number);
            } else {
                model.remove(&number);
                set.remove(number);
            }
            check(&set, &model);
        }
    }

    #[test]
    fn behaves_like_an_ordered_set() {
        change_at_random(|set, model| {
            assert_eq!(set.first(), model.first().copied());
            assert_eq!(set.is_empty(), model.is_empty());
            for from in 0..5 {
                assert!(set.iter_from(from).eq(model.range(from..).copied()));
            }
        });
    }

    #[test]
    fn lists_the_numbers_that_another_set_lacks() {
        let full_set = RangeSet { top_run: 0..LIMIT, ..RangeSet::default() };
        change_at_random(|set, model| {
            let lacking = (0..LIMIT).filter(|number| !model.contains(number));
            assert!(full_set.without(set).eq(lacking));
        });
    }
}
