//! The limits on working out a template. A small one can ask for any amount of time and memory.

use std::cell::Cell;

use super::operand::{Snag, Worked};
use crate::tier::MIB;
use crate::topology::json::Json;
use crate::topology::text;

/// Resource Manager's own limit on a loop.
pub(super) const MAX_COPIES: usize = 800;
/// Resource Manager's own limit on a whole template.
pub(super) const MAX_VALUE_BYTES: usize = 4 * MIB;
/// How many values, calls, variables and modules may wait for one another.
const MAX_DEPTH: usize = 160;
/// The work is counted in bytes that are read or made, so memory stays within a small multiple.
const MAX_WORK: usize = 256 * MIB;
const WORK_PER_STEP: usize = 64;

/// What one template, with its modules, has used so far.
#[derive(Default)]
pub(super) struct Budget {
    work: Cell<usize>,
    depth: Cell<usize>,
    is_spent: Cell<bool>,
}

/// One level of depth, which ends when this is dropped.
pub(super) struct Step<'a>(&'a Budget);

impl Budget {
    pub(super) fn step(&self) -> Worked<Step<'_>> {
        self.spend(WORK_PER_STEP)?;
        if self.depth.get() == MAX_DEPTH {
            self.is_spent.set(true);
            return Err(format!("it needs more than {MAX_DEPTH} levels of other values").into());
        }
        self.depth.set(self.depth.get() + 1);
        Ok(Step(self))
    }

    pub(super) fn spend(&self, bytes: usize) -> Worked<()> {
        self.work.set(self.work.get().saturating_add(bytes));
        if self.work.get() > MAX_WORK {
            self.is_spent.set(true);
            let most = MAX_WORK / MIB;
            return Err(format!("the template reads and makes over {most} MiB; split it").into());
        }
        Ok(())
    }

    /// Whether a limit was passed, after which nothing more may be tried.
    pub(super) fn is_spent(&self) -> bool {
        self.is_spent.get()
    }
}

impl Drop for Step<'_> {
    fn drop(&mut self) {
        self.0.depth.set(self.0.depth.get() - 1);
    }
}

pub(super) fn check_value(json: Json) -> Worked {
    let extent = json.extent();
    check_size(extent.bytes)?;
    if extent.depth > text::MAX_DEPTH {
        return Err(format!("a value may have at most {} levels", text::MAX_DEPTH).into());
    }
    Ok(json)
}

/// A function whose result can be far larger than its arguments asks this before it makes one.
pub(super) fn check_size(bytes: usize) -> Result<(), Snag> {
    if bytes > MAX_VALUE_BYTES {
        return Err(format!("a value may have at most {} MiB", MAX_VALUE_BYTES / MIB).into());
    }
    Ok(())
}
