//! An ordered set of sequence numbers, stored as runs. A queue with no gaps is one run.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::error::rarely;

#[derive(Debug, Default)]
pub(crate) struct RangeSet {
    /// The highest run, which is where numbers arrive. It may be empty.
    last: Range<u64>,
    /// The start of each lower run, by its end, so that taking its first number moves no key.
    earlier: BTreeMap<u64, u64>,
}

impl RangeSet {
    pub(crate) fn first(&self) -> Option<u64> {
        if self.earlier.is_empty() {
            return self.last.clone().next();
        }
        rarely(move || self.earlier.first_key_value().map(|(_, start)| *start))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.last.is_empty() && self.earlier.is_empty()
    }

    /// Adds a number that is not there yet.
    pub(crate) fn insert(&mut self, number: u64) {
        if number == self.last.end {
            self.last.end += 1;
        } else {
            self.insert_apart(number);
        }
    }

    #[inline(never)]
    fn insert_apart(&mut self, number: u64) {
        if number > self.last.end || self.is_empty() {
            self.split_off(self.last.end);
            self.last = number..number + 1;
        } else {
            self.earlier.insert(number + 1, number);
        }
    }

    pub(crate) fn remove(&mut self, number: u64) {
        if self.last.contains(&number) {
            self.split_off(number);
            self.last.start = number + 1;
        } else {
            self.remove_earlier(number);
        }
    }

    /// Files the part of the last run that is below `end` with the earlier ones.
    fn split_off(&mut self, end: u64) {
        if self.last.start < end {
            rarely(move || self.earlier.insert(end, self.last.start));
        }
    }

    #[inline(never)]
    fn remove_earlier(&mut self, number: u64) {
        let run = self.earlier.range_mut(number + 1..).next();
        let Some((&end, start)) = run.filter(|(_, start)| **start <= number) else { return };
        let below = std::mem::replace(start, number + 1);
        if number + 1 == end {
            self.earlier.remove(&end);
        }
        if below < number {
            self.earlier.insert(number, below);
        }
    }

    /// The numbers that `other` lacks. It steps over each of the other's runs at once.
    pub(crate) fn without(&self, other: &RangeSet) -> impl Iterator<Item = u64> {
        let mut from = 0;
        std::iter::from_fn(move || {
            loop {
                let number = self.iter_from(from).next()?;
                let run = other.earlier.range(number + 1..).next();
                let run = run.map_or(other.last.clone(), |(end, start)| *start..*end);
                if !run.contains(&number) {
                    from = number + 1;
                    return Some(number);
                }
                from = run.end;
            }
        })
    }

    pub(crate) fn iter_from(&self, from: u64) -> impl Iterator<Item = u64> {
        let earlier = self.earlier.range(from..).map(|(end, start)| *start..*end);
        earlier.chain([self.last.clone()]).flat_map(move |run| run.start.max(from)..run.end)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::random::Random;

    #[test]
    fn behaves_like_an_ordered_set() {
        let mut random = Random::new(1);
        let (mut line, mut set) = (RangeSet::default(), BTreeSet::new());
        for step in 0..20_000 {
            let number = random.next_u64() % (2 + step / 1000);
            if set.insert(number) {
                line.insert(number);
            } else {
                set.remove(&number);
                line.remove(number);
            }
            assert_eq!((line.first(), line.is_empty()), (set.first().copied(), set.is_empty()));
            let all = RangeSet { last: 0..30, ..RangeSet::default() };
            assert!(all.without(&line).eq((0..30).filter(|number| !set.contains(number))));
            assert!(line.iter_from(step % 5).eq(set.range(step % 5..).copied()));
        }
    }
}
