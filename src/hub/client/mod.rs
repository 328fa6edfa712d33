//! The handles with which users send to a hub and read one partition.

pub(crate) mod idempotent;
pub(crate) mod link;
pub(crate) mod producer;
pub(crate) mod reader;
