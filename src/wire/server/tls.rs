//! The certificate that an endpoint presents.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose, KeyPair};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{self, ServerConfig};

use super::authority::{self, Authority};
use crate::error::{Result, error};
use crate::wire::cryptography::tls_provider;

const CERTIFICATE_START: &str = "-----BEGIN CERTIFICATE-----";
const CERTIFICATE_END: &str = "-----END CERTIFICATE-----";

pub(crate) struct Certificates {
    /// The certificate that a client must trust, in PEM.
    pub(crate) authority: String,
    pub(crate) acceptor: TlsAcceptor,
}

/// Where certificates come from.
#[derive(Default)]
pub(super) enum Source {
    #[default]
    FreshAuthority,
    KeptAuthority(PathBuf),
    /// The user's own, in PEM.
    Given {
        chain: String,
        private_key: String,
    },
}

/// Makes certificates and keeps them by host.
///
/// Clones give the same certificates for the same host, so that a client has one to trust.
#[derive(Clone, Default)]
pub(crate) struct Issuer {
    source: Arc<Source>,
    issued: Arc<Mutex<BTreeMap<String, Arc<Certificates>>>>,
}

impl Issuer {
    pub(super) fn of(source: Source) -> Issuer {
        Issuer { source: Arc::new(source), issued: Arc::default() }
    }

    pub(crate) fn certificates_for(&self, host: String) -> Result<Arc<Certificates>> {
        let mut issued = self.issued.lock();
        if let Some(certificates) = issued.get(&host) {
            return Ok(certificates.clone());
        }
        let certificates = self.source.make_for(&host)?;
        Ok(issued.entry(host).or_insert(Arc::new(certificates)).clone())
    }
}

impl fmt::Debug for Issuer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Issuer").finish_non_exhaustive()
    }
}

impl Source {
    fn make_for(&self, host: &str) -> Result<Certificates> {
        let authority = match self {
            Source::FreshAuthority => authority::fresh().map_err(Into::into),
            Source::KeptAuthority(directory) => authority::kept_in(directory)
                .map_err(|cause| format!("in {}: {cause}", directory.display()).into()),
            Source::Given { chain, private_key } => {
                return read_given(chain, private_key)
                    .map_err(|cause| error!(Argument, "cannot use the certificate: {cause}"));
            }
        };
        authority.and_then(|authority| sign_for(host, &authority)).map_err(|cause| {
            error!(InvalidOperation, "cannot make a certificate for '{host}': {cause}")
        })
    }
}

fn sign_for(host: &str, authority: &Authority) -> Result<Certificates, Box<dyn Error>> {
    let mut server =
        CertificateParams::new([host, "localhost", "127.0.0.1", "::1"].map(String::from))?;
    server.distinguished_name.push(DnType::CommonName, "hearthbus");
    server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    server.use_authority_key_identifier_extension = true;
    let key = KeyPair::generate()?;
    let chain = vec![server.signed_by(&key, authority)?.into()];
    Ok(Certificates { authority: authority.pem(), acceptor: acceptor(chain, key.into())? })
}

fn read_given(chain: &str, private_key: &str) -> Result<Certificates, Box<dyn Error>> {
    let [chain, private_key] = [chain, private_key].map(|text| text.trim_start_matches('\u{feff}'));
    let authority = last_certificate(chain)
        .ok_or_else(|| format!("it must be PEM text, with a line '{CERTIFICATE_START}'"))?;
    let certificates = CertificateDer::pem_slice_iter(chain.as_bytes());
    let certificates = certificates.collect::<Result<_, _>>().map_err(|_| "its PEM is damaged")?;
    let key = PrivateKeyDer::from_pem_slice(private_key.as_bytes())
        .map_err(|_| "there is no private key in PEM, or it is encrypted")?;
    let acceptor = acceptor(certificates, key).map_err(|cause| match cause {
        rustls::Error::InconsistentKeys(_) => {
            "the private key is not the first certificate's".into()
        }
        other => other.to_string(),
    })?;
    Ok(Certificates { authority, acceptor })
}

/// It is cut out, since the same text may hold the private key.
fn last_certificate(chain: &str) -> Option<String> {
    let (_, rest) = chain.rsplit_once(CERTIFICATE_START)?;
    let (content, _) = rest.split_once(CERTIFICATE_END)?;
    Some(format!("{CERTIFICATE_START}{content}{CERTIFICATE_END}\n"))
}

fn acceptor(
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
) -> Result<TlsAcceptor, rustls::Error> {
    let config = ServerConfig::builder_with_provider(tls_provider())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key)?;
    Ok(Arc::new(config).into())
}
