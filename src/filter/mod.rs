//! Subscription rules: which messages a subscription takes, and how it changes its copy.
//!
//! A `rule` has a filter and perhaps an `action`. A topic keeps its rules in an `index`, which
//! finds `correlation` filters by their `fingerprint`s. SQL goes this way:
//!
//! ```text
//! text ──lexer──> tokens ──parser──> syntax tree ─┬─ evaluate ──> true, false or unknown
//!                                                 └─ execute ───> a changed copy
//! ```
//!
//! Azure evaluates SQL by C#'s rules, so `operand`, `operators` and `convert` follow those.

mod action;
mod compiled;
mod convert;
mod correlation;
mod evaluate;
mod execute;
#[cfg(feature = "topology")]
pub(crate) mod fields;
mod fingerprint;
mod index;
mod lexer;
mod like;
mod operand;
mod operators;
mod parser;
mod records;
mod rule;
mod sql;
mod syntax;
mod system;

pub use action::SqlAction;
pub use correlation::CorrelationFilter;
pub(crate) use index::{RuleId, RuleIndex};
pub use rule::{Filter, Rule};
pub use sql::SqlFilter;
pub(crate) use system::RuleContext;
