//! Queues, topics and hubs as Azure Resource Manager writes them, in templates and in requests.
//!
//! `reading` and `writing` translate a resource's properties. `sections` makes a
//! topology of a template's resources, and `export` makes a template of a namespace.

#[cfg(feature = "amqp")]
mod deployment;
mod export;
mod reading;
#[cfg(feature = "amqp")]
pub(crate) mod requests;
mod sections;
pub(crate) mod writing;

#[cfg(feature = "amqp")]
pub(crate) use deployment::{Deployment, DeploymentName};
pub use export::ExportedTemplate;
pub(super) use sections::{read_sections, warn_of_gaps};
