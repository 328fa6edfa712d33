//! The connected client against other people's code, which cannot share the endpoint's mistakes.
//! `run`, beside this file, builds and starts what they need.

mod artemis;
mod facts;
mod frames;
#[path = "../../azure/proxy.rs"]
pub mod proxy;
