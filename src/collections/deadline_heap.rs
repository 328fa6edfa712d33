//! Deadlines that arrive in no order, any of which can be cancelled.
//!
//! Most of a heap is leaves, so adding or cancelling a random deadline touches few cache lines
//! however many there are. A `BTreeSet` misses the cache at each of its lower levels.

use super::deadline_queue::Deadline;
use super::seq_map::SeqMap;

const CHILDREN_PER_NODE: usize = 4;
/// The unused capacity that is not worth giving back.
const SPARE_NODES: usize = 1024;

#[derive(Clone, Copy)]
struct HeapNode {
    deadline: Deadline,
    key: u64,
}

#[derive(Default)]
pub(super) struct DeadlineHeap {
    /// No node is earlier than its parent.
    nodes: Vec<HeapNode>,
    /// The index of each key's node.
    indexes: SeqMap<usize>,
    last_key: u64,
}

impl DeadlineHeap {
    pub(super) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub(super) fn first(&self) -> Option<Deadline> {
        self.nodes.first().map(|node| node.deadline)
    }

    /// The deadlines, in no particular order.
    pub(super) fn iter(&self) -> impl Iterator<Item = Deadline> {
        self.nodes.iter().map(|node| node.deadline)
    }

    /// Returns the key by which to remove the deadline.
    pub(super) fn insert(&mut self, deadline: Deadline) -> u64 {
        self.last_key += 1;
        let key = self.last_key;
        let index = self.nodes.len();
        self.nodes.push(HeapNode { deadline, key });
        self.indexes.insert(key, index);
        self.sift(index);
        key
    }

    pub(super) fn remove(&mut self, key: u64) -> Option<Deadline> {
        let index = self.indexes.remove(key)?;
        let removed = self.nodes.swap_remove(index);
        if index < self.nodes.len() {
            self.sift(index);
        }
        if self.nodes.capacity() > 4 * self.nodes.len() + SPARE_NODES {
            self.nodes.shrink_to(2 * self.nodes.len());
        }
        Some(removed.deadline)
    }

    /// Moves the node at `index` up or down to where it belongs.
    fn sift(&mut self, mut index: usize) {
        let node = self.nodes[index];
        while let Some(neighbour) = self
            .later_parent(index, node.deadline)
            .or_else(|| self.earlier_child(index, node.deadline))
        {
            self.put(index, self.nodes[neighbour]);
            index = neighbour;
        }
        self.put(index, node);
    }

    /// The parent of `index`, if it is later than `deadline`.
    fn later_parent(&self, index: usize, deadline: Deadline) -> Option<usize> {
        let parent = index.checked_sub(1)? / CHILDREN_PER_NODE;
        (self.nodes[parent].deadline > deadline).then_some(parent)
    }

    /// The earliest child of `index`, if it is earlier than `deadline`.
    fn earlier_child(&self, index: usize, deadline: Deadline) -> Option<usize> {
        let first_child = CHILDREN_PER_NODE * index + 1;
        let children = first_child..self.nodes.len().min(first_child + CHILDREN_PER_NODE);
        let earliest = children.min_by_key(|&child| self.nodes[child].deadline)?;
        (self.nodes[earliest].deadline < deadline).then_some(earliest)
    }

    fn put(&mut self, index: usize, node: HeapNode) {
        self.nodes[index] = node;
        *self.indexes.get_mut(node.key).expect("every node's key has an index") = index;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::random::Random;
    use crate::time::Time;

    #[test]
    fn gives_the_earliest_deadline() {
        let mut random = Random::new(1);
        let mut heap = DeadlineHeap::default();
        let mut model = BTreeSet::new();
        let mut keys = Vec::new();
        for number in 0..40_000 {
            let percent_of_inserts = if number < 15_000 { 70 } else { 30 };
            if random.below(100) < percent_of_inserts {
                let deadline = Deadline { at: Time(random.next_u64() % 500), number };
                keys.push(heap.insert(deadline));
                model.insert(deadline);
            } else if !keys.is_empty() {
                let key = keys.swap_remove(random.below(keys.len()));
                assert!(model.remove(&heap.remove(key).unwrap()));
            }
            assert_eq!(heap.len(), model.len());
            assert_eq!(heap.first(), model.first().copied());
        }
    }

    #[test]
    fn gives_back_its_memory() {
        let mut heap = DeadlineHeap::default();
        let deadlines = (0..10_000).map(|number| Deadline { at: Time(0), number });
        let keys: Vec<u64> = deadlines.map(|deadline| heap.insert(deadline)).collect();
        for key in keys {
            heap.remove(key);
        }
        assert!(heap.nodes.capacity() <= SPARE_NODES);
    }
}
