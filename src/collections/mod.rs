//! Ordered collections for sequence numbers and deadlines.
//!
//! Both mostly arrive in order and leave from the front. Each collection here serves that case in
//! constant time, and falls back on a tree or a heap for the exceptions.

mod deadline_heap;
pub(crate) mod deadline_queue;
pub(crate) mod range_set;
pub(crate) mod seq_map;
