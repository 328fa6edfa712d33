//! A certificate authority, which signs an endpoint's certificate.

use std::error::Error;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, KeyUsagePurpose,
};
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use xxhash_rust::xxh3::xxh3_64;

const CERTIFICATE_FILE: &str = "ca.pem";
const KEY_FILE: &str = "ca-key.pem";
const FOREIGN: &str = "ca.pem is not one that hearthbus made from ca-key.pem. Choose an empty \
    directory, or give the server a certificate that your own authority has signed";

pub(super) type Authority = CertifiedIssuer<'static, KeyPair>;

/// Its key is forgotten when it is dropped.
pub(super) fn fresh() -> Result<Authority, rcgen::Error> {
    with_key(KeyPair::generate()?)
}

/// The authority whose key is in the directory. The first call makes one.
pub(super) fn kept_in(directory: &Path) -> Result<Authority, Box<dyn Error>> {
    let key_file = directory.join(KEY_FILE);
    let certificate_file = directory.join(CERTIFICATE_FILE);
    if !key_file.exists() {
        if certificate_file.exists() {
            return Err(FOREIGN.into());
        }
        fs::create_dir_all(directory)?;
        write_secret(&key_file, &KeyPair::generate()?.serialize_pem())?;
    }
    let key = KeyPair::from_pem(&fs::read_to_string(&key_file)?)
        .map_err(|cause| format!("{KEY_FILE} holds no key: {cause}"))?;
    let name = name_for(&key);
    let authority = with_key(key)?;
    if !certificate_file.exists() {
        fs::write(&certificate_file, authority.pem())?;
    }
    let kept = CertificateDer::from_pem_file(certificate_file).map_err(|_| FOREIGN)?;
    let has_name = kept.windows(name.len()).any(|bytes| bytes == name.as_bytes());
    if has_name { Ok(authority) } else { Err(FOREIGN.into()) }
}

/// A client that trusts several authorities finds each by its name. This rule must never change, or
/// clients would stop trusting the authorities that are kept.
fn name_for(key: &KeyPair) -> String {
    format!("hearthbus authority {:016x}", xxh3_64(key.public_key_raw()))
}

/// All of it follows from its key. So a client that trusts an earlier start's certificate trusts this
/// one too.
fn with_key(key: KeyPair) -> Result<Authority, rcgen::Error> {
    let mut authority = CertificateParams::default();
    authority.distinguished_name.push(DnType::CommonName, name_for(&key));
    authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    CertifiedIssuer::self_signed(authority, key)
}

fn write_secret(path: &Path, text: &str) -> io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create_new(true).open(path)?;
    file.write_all(text.as_bytes())?;
    file.sync_all()
}
