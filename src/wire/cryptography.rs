//! The cryptography that TLS uses, at both ends.

use std::sync::Arc;

use tokio_rustls::rustls::crypto::{CryptoProvider, ring};

#[allow(
    deprecated,
    reason = "it lacks post-quantum key exchange; the other is far slower to build"
)]
pub(super) fn tls_provider() -> Arc<CryptoProvider> {
    Arc::new(ring::default_provider())
}
