//! The wait loop, in a form that the compiler can tell is `Send`.

use crate::call::{self, Watch};
use crate::clock::Clock;
use crate::error::Result;

/// [`call::wait_for`], with a signature that promises `Send`. Inside another future the compiler
/// forgets that a watch's lifetime is the one in `Watch<'w>`, and so cannot work that out itself.
pub(super) fn wait_for<'w, W: Watch<'w>>(
    watch: &mut W,
    clock: &Clock,
) -> impl Future<Output = Result<Option<W::Found>>> + Send {
    call::wait_for(watch, clock)
}
