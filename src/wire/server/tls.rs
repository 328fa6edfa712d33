//! A certificate authority that signs one certificate and is then forgotten.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;

use crate::error::{Result, error};
use crate::random::entropy;
use crate::wire::cryptography::tls_provider;

pub(crate) struct Certificates {
    /// The authority's certificate, in PEM.
    pub(crate) authority: String,
    pub(crate) acceptor: TlsAcceptor,
}

/// Makes certificates and keeps them by host.
///
/// Clones give the same certificates for the same host, so that a client has one to trust.
#[derive(Clone, Default)]
pub(crate) struct Issuer(Arc<Mutex<BTreeMap<String, Arc<Certificates>>>>);

impl Issuer {
    pub(crate) fn certificates_for(&self, host: String) -> Result<Arc<Certificates>> {
        let mut issued = self.0.lock();
        if let Some(certificates) = issued.get(&host) {
            return Ok(certificates.clone());
        }
        let certificates = generate(&host).map_err(|cause| {
            error!(InvalidOperation, "cannot make a certificate for '{host}': {cause}")
        })?;
        Ok(issued.entry(host).or_insert(Arc::new(certificates)).clone())
    }
}

impl fmt::Debug for Issuer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Issuer").finish_non_exhaustive()
    }
}

fn new_authority() -> Result<CertifiedIssuer<'static, KeyPair>, rcgen::Error> {
    let mut authority = CertificateParams::default();
    // A client that trusts several authorities finds each by its name.
    let name = format!("hearthbus authority {:016x}", entropy());
    authority.distinguished_name.push(DnType::CommonName, name);
    authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    CertifiedIssuer::self_signed(authority, KeyPair::generate()?)
}

fn generate(host: &str) -> Result<Certificates, Box<dyn std::error::Error>> {
    let authority = new_authority()?;
    let mut server =
        CertificateParams::new([host, "localhost", "127.0.0.1", "::1"].map(String::from))?;
    server.distinguished_name.push(DnType::CommonName, "hearthbus");
    server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    server.use_authority_key_identifier_extension = true;
    let key = KeyPair::generate()?;
    let chain = vec![server.signed_by(&key, &authority)?.into()];

    let config = ServerConfig::builder_with_provider(tls_provider())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key.into())?;
    Ok(Certificates { authority: authority.pem(), acceptor: Arc::new(config).into() })
}
