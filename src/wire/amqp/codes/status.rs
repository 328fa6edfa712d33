//! The status codes in a node's replies. They are HTTP's.

pub(crate) const OK: i32 = 200;
pub(crate) const ACCEPTED: i32 = 202;
pub(crate) const NO_CONTENT: i32 = 204;
pub(super) const BAD_REQUEST: i32 = 400;
pub(super) const UNAUTHORIZED: i32 = 401;
pub(super) const FORBIDDEN: i32 = 403;
pub(super) const NOT_FOUND: i32 = 404;
pub(super) const REQUEST_TIMEOUT: i32 = 408;
pub(super) const CONFLICT: i32 = 409;
pub(super) const GONE: i32 = 410;
pub(super) const INTERNAL_SERVER_ERROR: i32 = 500;
pub(super) const NOT_IMPLEMENTED: i32 = 501;
pub(super) const SERVICE_UNAVAILABLE: i32 = 503;
