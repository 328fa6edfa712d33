//! How a sequence number names the fragment that gave it out.
//!
//! ```text
//!  63            48 47                                  0
//! ┌────────────────┬─────────────────────────────────────┐
//! │  fragment + 1  │  counter of the fragment, from 1    │
//! └────────────────┴─────────────────────────────────────┘
//! ```
//!
//! The top bits are zero on an entity that is not partitioned. One is added to the fragment so that
//! no partitioned entity's number looks like that.

const COUNTER_BITS: u32 = 48;

/// The fragment that gave out a sequence number, or `None` if the entity is not partitioned.
pub fn fragment_of_sequence_number(sequence_number: i64) -> Option<usize> {
    // No fragment gives out a negative number.
    let top_bits = usize::try_from(sequence_number >> COUNTER_BITS).ok()?;
    top_bits.checked_sub(1)
}

/// The number that a fragment gives to its first message. `None` is an unpartitioned entity.
pub(crate) fn first_sequence_number(fragment: Option<usize>) -> u64 {
    let top_bits = match fragment {
        Some(index) => index as u64 + 1,
        None => 0,
    };
    (top_bits << COUNTER_BITS) + 1
}

#[cfg(test)]
mod tests {
    use super::first_sequence_number;

    #[test]
    fn numbers_start_at_one_under_their_fragment() {
        assert_eq!(first_sequence_number(None), 1);
        assert_eq!(first_sequence_number(Some(0)), (1 << 48) + 1);
        assert_eq!(first_sequence_number(Some(2)), (3 << 48) + 1);
    }
}
