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
mod sequence;
mod service;

pub use fragment::fragment;
pub(crate) use fragment::fragment_of_bytes;
pub(crate) use key::key_of_event;
pub use key::{Key, KeySource, key_of};
pub use placement::{Move, Placement};
pub(crate) use sequence::first_sequence_number;
pub use sequence::fragment_of_sequence_number;

/// A key of up to this many bytes has its case changed on the stack, with no allocation. That
/// covers every ASCII key that the broker takes.
const STACK_KEY_BYTES: usize = 128;
