//! The sizes by which a store works, most of which follow from its budget of memory.

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sizes {
    /// A checkpoint starts once the log has this much. A larger one would write fewer messages
    /// that are soon completed, and hold up the log's syncs for longer.
    pub(crate) generation: u64,
    /// No call starts while this much waits for a checkpoint.
    pub(crate) backlog: u64,
    /// The blobs that stay in memory after their checkpoint, or after they were read.
    pub(crate) cache: u64,
    /// How far to read ahead of one receiver.
    pub(crate) read_ahead: u64,
    /// A pack takes no more blobs once it is this long.
    pub(crate) pack: u64,
    /// The reserve that is kept beyond what waits for a checkpoint.
    pub(crate) least_reserve: u64,
    /// The backlog that the least reserve is sure to cover.
    pub(crate) backlog_when_full: u64,
}

impl Sizes {
    /// The backlog and the cache share the budget.
    pub(crate) fn for_budget(budget: u64) -> Sizes {
        let generation = (budget / 8).min(8 * MIB);
        // One generation is at its checkpoint, one is filling, and the third absorbs a slow one.
        let backlog = 3 * generation;
        let cache = budget - backlog;
        Sizes {
            generation,
            backlog,
            cache,
            // Receivers on many fragments must not push each other's bodies out of the cache.
            read_ahead: (cache / 128).min(MIB),
            pack: 8 * MIB,
            least_reserve: 4 * MIB,
            backlog_when_full: 128 * KIB,
        }
    }
}
