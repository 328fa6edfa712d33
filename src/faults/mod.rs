//! Failures that a test stages. Every request asks here before it does its work.
//!
//! A [`Fault`] declares a failure, and [`Faults`] holds those that are in place. They delay or fail
//! a request at once. Their other effects travel with the request as [`Injected`].

mod armed;
mod injected;
mod rule;

pub use armed::FaultHandle;
pub(crate) use armed::Faults;
#[cfg(feature = "amqp")]
pub(crate) use armed::ListedFault;
pub(crate) use injected::Injected;
pub(crate) use rule::RequestFacts;
pub use rule::{Fault, Operation};
