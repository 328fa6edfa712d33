//! A certificate authority, which signs an endpoint's certificate.

use std::error::Error;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, KeyUsagePurpose,
};
use xxhash_rust::xxh3::xxh3_64;

const CERTIFICATE_FILE: &str = "ca.pem";
const KEY_FILE: &str = "ca-key.pem";

pub(super) type Authority = CertifiedIssuer<'static, KeyPair>;

/// Its key is forgotten when it is dropped.
pub(super) fn fresh() -> Result<Authority, rcgen::Error> {
    with_key(KeyPair::generate()?)
}

/// The authority whose key is in the directory. The first call makes one.
pub(super) fn kept_in(directory: &Path) -> Result<Authority, Box<dyn Error>> {
    let key_file = directory.join(KEY_FILE);
    let is_new = !key_file.exists();
    if is_new {
        fs::create_dir_all(directory)?;
        write_secret(&key_file, &KeyPair::generate()?.serialize_pem())?;
    }
    let key = KeyPair::from_pem(&fs::read_to_string(&key_file)?)
        .map_err(|cause| format!("{KEY_FILE} holds no key: {cause}"))?;
    let authority = with_key(key)?;
    let certificate_file = directory.join(CERTIFICATE_FILE);
    if is_new || !certificate_file.exists() {
        fs::write(certificate_file, authority.pem())?;
    }
    Ok(authority)
}

/// All of it follows from its key. So a client that trusts an earlier start's certificate trusts this
/// one too, and the rule for its name must never change.
fn with_key(key: KeyPair) -> Result<Authority, rcgen::Error> {
    let mut authority = CertificateParams::default();
    // A client that trusts several authorities finds each by its name.
    let name = format!("hearthbus authority {:016x}", xxh3_64(key.public_key_raw()));
    authority.distinguished_name.push(DnType::CommonName, name);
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
