//! Where a message goes. These functions are pure, and their results never change.
//!
//! ```
//! use hearthbus::Message;
//! use hearthbus::routing::{self, KeySource};
//!
//! let order = Message::new("2 lamps").with_message_id("order-17");
//! let key = routing::key_of(&order, true).unwrap();
//! assert_eq!((key.source(), key.as_str()), (KeySource::MessageId, "order-17"));
//! assert!(routing::fragment(key.as_str(), 16) < 16);
//! ```

mod fragment;
mod hashes;
mod key;
mod placement;

pub(crate) use fragment::{first_sequence_number, fragment_of_bytes};
pub use fragment::{fragment, fragment_of_sequence_number};
pub(crate) use key::key_of_event;
pub use key::{Key, KeySource, key_of};
pub use placement::{Move, Placement};
