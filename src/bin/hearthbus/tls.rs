//! The files of `serve`'s TLS.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;
use hearthbus::{Endpoint, EndpointOptions};
use tempfile::NamedTempFile;

use crate::Result;

#[derive(Args)]
pub struct TlsFiles {
    /// Keep the certificate authority in this directory, so that clients trust it across restarts
    #[arg(long, value_name = "DIR", conflicts_with = "certificate")]
    authority: Option<PathBuf>,
    /// Present this certificate, or chain of them, in PEM
    #[arg(long, value_name = "FILE")]
    certificate: Option<PathBuf>,
    /// The key of --certificate, in PEM [default: in the same file]
    #[arg(long, value_name = "FILE", requires = "certificate")]
    private_key: Option<PathBuf>,
}

/// The file with the certificate that clients must trust.
pub enum TrustedFile {
    Kept(PathBuf),
    /// It lasts until it is dropped.
    Temporary(NamedTempFile),
}

impl TrustedFile {
    pub fn path(&self) -> &Path {
        match self {
            TrustedFile::Kept(path) => path,
            TrustedFile::Temporary(file) => file.path(),
        }
    }
}

impl TlsFiles {
    pub fn apply(&self, options: EndpointOptions) -> Result<EndpointOptions> {
        if let Some(directory) = &self.authority {
            return Ok(options.authority_directory(directory));
        }
        let Some(certificate) = &self.certificate else { return Ok(options) };
        let private_key = self.private_key.as_ref().unwrap_or(certificate);
        Ok(options.certificate(read_pem(certificate)?, read_pem(private_key)?))
    }

    pub fn publish(&self, endpoint: &Endpoint) -> Result<TrustedFile> {
        if let Some(directory) = &self.authority {
            return Ok(TrustedFile::Kept(std::path::absolute(directory.join("ca.pem"))?));
        }
        let mut file =
            tempfile::Builder::new().prefix("hearthbus-ca-").suffix(".pem").tempfile()?;
        file.write_all(endpoint.ca_certificate().as_bytes())?;
        Ok(TrustedFile::Temporary(file))
    }
}

fn read_pem(file: &Path) -> Result<String> {
    std::fs::read_to_string(file)
        .map_err(|cause| format!("cannot read {} as PEM text: {cause}", file.display()).into())
}
