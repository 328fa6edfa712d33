//! Queues, topics and hubs as Azure Resource Manager writes them, in templates and in requests.
//!
//! `path` names a resource. `reading` and `writing` translate its properties. `sections` makes a
//! topology of a template's resources, and `export` makes a template of a namespace.

#[cfg(feature = "amqp")]
mod deployment;
mod export;
mod path;
mod reading;
#[cfg(feature = "amqp")]
pub(crate) mod requests;
mod sections;
pub(crate) mod writing;

#[cfg(feature = "amqp")]
pub(crate) use deployment::{Deployment, DeploymentName};
pub use export::ExportedTemplate;
pub(crate) use path::{ResourcePath, ResourceType};
pub(super) use sections::{read_sections, warn_of_gaps};
