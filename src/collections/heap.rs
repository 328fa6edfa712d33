//! Deadlines in no order, any of which can be cancelled.
//!
//! Most of a heap is leaves, so adding or cancelling a random deadline touches few cache lines
//! however many there are. A search tree misses the cache at each of its lower levels.

use super::seq_map::SeqMap;
use crate::time::Time;

const CHILDREN: usize = 4;

#[derive(Clone, Copy)]
struct Node {
    deadline: (Time, u64),
    ticket: u64,
}

#[derive(Default)]
pub(crate) struct Heap {
    nodes: Vec<Node>,
    /// Where each ticket's node is.
    places: SeqMap<usize>,
    tickets: u64,
}

impl Heap {
    pub(crate) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub(crate) fn first(&self) -> Option<&(Time, u64)> {
        self.nodes.first().map(|node| &node.deadline)
    }

    /// In no particular order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (Time, u64)> {
        self.nodes.iter().map(|node| node.deadline)
    }

    /// Gives the ticket by which to remove it.
    pub(crate) fn insert(&mut self, deadline: (Time, u64)) -> u64 {
        self.tickets += 1;
        let node = Node { deadline, ticket: self.tickets };
        self.places.insert(node.ticket, self.nodes.len());
        self.nodes.push(node);
        self.sift(self.nodes.len() - 1, node);
        node.ticket
    }

    pub(crate) fn remove(&mut self, ticket: u64) {
        let Some(place) = self.places.remove(ticket) else { return };
        if let Some(last) = self.nodes.pop().filter(|_| place < self.nodes.len()) {
            self.sift(place, last);
        }
        if self.nodes.capacity() > 4 * self.nodes.len() + 1024 {
            self.nodes.shrink_to(2 * self.nodes.len());
        }
    }

    /// Moves a hole up or down until the node belongs in it.
    fn sift(&mut self, mut hole: usize, node: Node) {
        while let Some(next) = self.out_of_order_with(hole, node) {
            self.set(hole, self.nodes[next]);
            hole = next;
        }
        self.set(hole, node);
    }

    fn out_of_order_with(&self, place: usize, node: Node) -> Option<usize> {
        let deadline = |place: &usize| self.nodes[*place].deadline;
        let parent = place.checked_sub(1).map(|place| place / CHILDREN);
        let children = CHILDREN * place + 1..self.nodes.len().min(CHILDREN * (place + 1) + 1);
        parent
            .filter(|parent| deadline(parent) > node.deadline)
            .or_else(|| children.min_by_key(deadline).filter(|own| deadline(own) < node.deadline))
    }

    fn set(&mut self, place: usize, node: Node) {
        self.nodes[place] = node;
        if let Some(own) = self.places.get_mut(node.ticket) {
            *own = place;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::random::Random;

    #[test]
    fn gives_the_earliest_deadline_and_gives_back_its_memory() {
        let (mut random, mut heap) = (Random::new(1), Heap::default());
        let (mut sorted, mut live) = (BTreeSet::new(), Vec::new());
        for step in 0..40_000 {
            if random.below(10) < if step < 15_000 { 7 } else { 3 } {
                let deadline = (Time(random.next_u64() % 500), step);
                sorted.insert(deadline);
                live.push((heap.insert(deadline), deadline));
            } else if !live.is_empty() {
                let (ticket, deadline) = live.swap_remove(random.below(live.len()));
                sorted.remove(&deadline);
                heap.remove(ticket);
            }
            assert_eq!((heap.len(), heap.first()), (sorted.len(), sorted.first()));
        }
        assert!(heap.nodes.capacity() < 2000);
    }
}
