//! The sizes by which a store works, most of which follow from its budget of memory.

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sizes {
    /// A larger one would write fewer messages that are soon completed, and its checkpoint would
    /// hold up the log's syncs for longer.
    pub(crate) generation: GenerationSize,
    /// On a full disk, the least reserve is sure to cover generations of this size.
    pub(crate) small_generation: GenerationSize,
    /// A call waits before it starts while this much waits for a checkpoint.
    pub(crate) backlog: u64,
    /// The blobs that stay in memory after their checkpoint, or after they were read.
    pub(crate) cache: u64,
    /// How far to read ahead of one receiver.
    pub(crate) read_ahead: u64,
    /// A pack takes no more blobs once it is this long.
    pub(crate) pack: u64,
    /// Half of it is for small generations, and half for emptying one pack.
    pub(crate) least_reserve: u64,
}

/// A checkpoint starts once a generation has reached either of these.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GenerationSize {
    /// The size of its changes.
    pub(crate) changes: u64,
    /// The room that its frames take, which is at least a block for each.
    pub(crate) log: u64,
}

impl Sizes {
    /// The backlog and the cache share the budget.
    pub(crate) fn for_budget(budget: u64) -> Sizes {
        let changes = (budget / 8).min(8 * MIB);
        // One generation is at its checkpoint, one is filling, and the third absorbs a slow one.
        let backlog = 3 * changes;
        let cache = budget - backlog;
        Sizes {
            generation: GenerationSize { changes, log: (4 * changes).clamp(2 * MIB, 12 * MIB) },
            small_generation: GenerationSize { changes: 128 * KIB, log: 256 * KIB },
            backlog,
            cache,
            // Receivers on many fragments must not push each other's bodies out of the cache.
            read_ahead: (cache / 128).min(MIB),
            pack: 4 * MIB,
            least_reserve: 8 * MIB,
        }
    }
}
