//! Starting the store's threads, and recognising them. They run callers' wakers, and a waker that
//! waited there for the store would wait for ever.

use std::cell::Cell;
use std::thread::{self, JoinHandle};

use crate::error::{Result, error};
use crate::shield::shielded;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Writer,
    Checkpointer,
    Loader,
}

thread_local!(static ROLE: Cell<Option<Role>> = const { Cell::new(None) });

/// `None` on a thread that is no store's.
pub(super) fn current_role() -> Option<Role> {
    ROLE.get()
}

pub(super) fn spawn(role: Role, run: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    let name = match role {
        Role::Writer => "hearthbus-writer",
        Role::Checkpointer => "hearthbus-checkpointer",
        Role::Loader => "hearthbus-loader",
    };
    let spawned = thread::Builder::new().name(name.into()).spawn(move || {
        ROLE.set(Some(role));
        run();
    });
    spawned.map_err(|cause| error!(Storage, "cannot start the thread {name}: {cause}"))
}

/// Turns a panic into an error, so that those who wait for the thread are answered.
pub(super) fn catching(work: impl FnOnce() -> Result<()>) -> Result<()> {
    shielded(work).unwrap_or_else(|| Err(error!(Storage, "one of its threads panicked")))
}
