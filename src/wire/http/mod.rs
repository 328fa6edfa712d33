//! The APIs that an endpoint serves over HTTP.

pub(crate) mod atom;
