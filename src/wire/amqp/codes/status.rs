//! The status codes in a node's replies. They are HTTP's.

pub(crate) const OK: i32 = 200;
pub(crate) const ACCEPTED: i32 = 202;
pub(crate) const NO_CONTENT: i32 = 204;
pub(crate) const BAD_REQUEST: i32 = 400;
pub(crate) const UNAUTHORIZED: i32 = 401;
pub(crate) const FORBIDDEN: i32 = 403;
pub(crate) const NOT_FOUND: i32 = 404;
pub(crate) const REQUEST_TIMEOUT: i32 = 408;
pub(crate) const CONFLICT: i32 = 409;
pub(crate) const GONE: i32 = 410;
pub(crate) const INTERNAL_SERVER_ERROR: i32 = 500;
pub(crate) const NOT_IMPLEMENTED: i32 = 501;
pub(crate) const SERVICE_UNAVAILABLE: i32 = 503;
