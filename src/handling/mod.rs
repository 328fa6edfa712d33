//! What the processors of messages, sessions and events share: running users' handlers inside one
//! future, with no runtime.
//!
//! A processor's future owns a [`Supervisor`], which polls the processor's tasks and its shutdown
//! signal. The tasks share a [`Control`], which holds the options and says when to stop.

mod control;
mod futures;
mod handler;
mod options;
mod supervisor;
mod tasks;

pub(crate) use control::{Control, TRANSIENT_BACK_OFF};
pub(crate) use futures::{First, first_of};
pub use handler::HandlerResult;
pub(crate) use handler::{run_handler, traceparent};
pub(crate) use options::Handled;
pub use options::HandlerOptions;
pub(crate) use supervisor::Supervisor;
pub(crate) use tasks::Task;
