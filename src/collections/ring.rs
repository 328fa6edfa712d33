//! A circular buffer whose slots may be empty.
//!
//! Unlike a `VecDeque`, it builds and drops its values where they lie. Moving a large value that
//! was just written stalls the processor.

pub(crate) struct Ring<T> {
    /// Those outside `head` and `len` are empty.
    slots: Vec<Option<T>>,
    head: usize,
    len: usize,
}

impl<T> Ring<T> {
    pub(crate) fn new() -> Ring<T> {
        Ring { slots: Vec::new(), head: 0, len: 0 }
    }

    /// The slots in use, empty or not.
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn capacity(&self) -> usize {
        self.slots.len()
    }

    fn position(&self, index: usize) -> usize {
        let position = self.head + index;
        position.checked_sub(self.capacity()).unwrap_or(position)
    }

    pub(crate) fn get(&self, index: usize) -> Option<&T> {
        (index < self.len).then(|| self.slots.get(self.position(index)))??.as_ref()
    }

    pub(crate) fn slot_mut(&mut self, index: usize) -> Option<&mut Option<T>> {
        let position = (index < self.len).then(|| self.position(index))?;
        self.slots.get_mut(position)
    }

    /// Adds an empty slot at the back. There must be room.
    pub(crate) fn push(&mut self) -> &mut Option<T> {
        debug_assert!(self.len < self.capacity());
        let position = self.position(self.len);
        self.len += 1;
        &mut self.slots[position]
    }

    /// Gives up the first slot, which the caller must leave empty.
    pub(crate) fn pop(&mut self) -> &mut Option<T> {
        let position = self.head;
        (self.head, self.len) = (self.position(1), self.len - 1);
        &mut self.slots[position]
    }

    /// `capacity` must be at least the length.
    pub(crate) fn set_capacity(&mut self, capacity: usize) {
        self.slots.rotate_left(std::mem::take(&mut self.head));
        self.slots.reserve_exact(capacity.saturating_sub(self.capacity()));
        self.slots.resize_with(capacity, || None);
        self.slots.shrink_to_fit();
    }
}
