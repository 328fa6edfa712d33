//! The names that Azure gives to the filters and properties of a link.

/// This filter holds the id of the session that a receiver wants, or null for the next that has
/// messages.
pub(crate) const SESSION_FILTER: &str = "com.microsoft:session-filter";
/// This filter holds the position at which a hub's reader starts.
pub(crate) const SELECTOR_FILTER: &str = "apache.org:selector-filter:string";

/// How many milliseconds a receiver will wait for the next session.
pub(crate) const TIMEOUT: &str = "com.microsoft:timeout";
pub(crate) const SESSION_LOCKED_UNTIL: &str = "com.microsoft:locked-until-utc";
pub(crate) const MAX_BATCH_SIZE: &str = "com.microsoft:max-message-batch-size";
pub(crate) const OWNER_LEVEL: &str = "com.microsoft:epoch";
/// Where a sender's messages go, if its own address is only an entity that they pass through.
pub(crate) const TRANSFER_DESTINATION: &str = "com.microsoft:transfer-destination-address";
