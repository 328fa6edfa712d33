//! Who may do what, for every protocol.

pub(crate) mod access;
pub(crate) mod key;
pub(crate) mod signature;
