//! Routing and the duplicate index, used without a namespace.

mod dedup;
mod routing;
