//! Ordered collections for sequence numbers and deadlines, which mostly arrive in order.

pub(crate) mod deadline_queue;
mod heap;
pub(crate) mod range_set;
mod ring;
pub(crate) mod seq_map;
