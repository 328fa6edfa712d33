//! The connected client: the library's handles, served by a broker in another process.
//!
//! From the handles outwards:
//!
//! - `bus` and `hub` do what the handles ask. They use `inbox` to receive, and `node` for requests.
//! - `broker` opens their links, and repeats a call that a broken link has cut short. A `slot` holds
//!   whatever can break and be opened again. `tokens` proves the right to each link.
//! - `wire` locks the `machine`, which is the protocol free of I/O, and wakes those who wait on it.
//! - `socket` moves the bytes, on the thread of `background`.
//!
//! A call runs in its caller's future and on any executor. Only the socket, and the openings that
//! must outlive a dropped call, run in the background.

mod attaches;
mod background;
mod batches;
mod broker;
mod bus;
mod connect;
mod credential;
mod hub;
mod inbox;
mod machine;
mod node;
mod options;
mod server;
mod slot;
mod socket;
mod tokens;
mod wire;

pub use credential::AccessToken;
pub use options::ClientOptions;
