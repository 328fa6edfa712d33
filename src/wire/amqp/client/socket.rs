//! Reaching a server, with or without TLS, and moving a connection's bytes.

use std::io;
use std::sync::Arc;

use bytes::BytesMut;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::sleep;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName};
use tokio_rustls::rustls::{self, ClientConfig, RootCertStore};

use super::machine::{Machine, TICK};
use super::server::Server;
use super::wire::Wire;
use crate::error::{Error, Result, ensure, error};
use crate::wire::amqp::frame::MAX_FRAME_BYTES;
use crate::wire::cryptography::tls_provider;

pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

/// The roots that a user has added to the system's.
pub(super) fn extra_roots(pem_texts: &[Vec<u8>]) -> Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    for pem in pem_texts {
        let count_before = roots.len();
        for certificate in CertificateDer::pem_slice_iter(pem) {
            let is_added = certificate.is_ok_and(|certificate| roots.add(certificate).is_ok());
            ensure!(is_added, Argument, "a root certificate is damaged");
        }
        ensure!(
            roots.len() > count_before,
            Argument,
            "a root certificate must be PEM text, with a line '-----BEGIN CERTIFICATE-----'"
        );
    }
    Ok(roots)
}

/// It reads the system's roots from disk.
pub(super) fn tls_connector(mut roots: RootCertStore) -> TlsConnector {
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    let config = ClientConfig::builder_with_provider(tls_provider())
        .with_safe_default_protocol_versions()
        .expect("the provider has the default versions")
        .with_root_certificates(roots)
        .with_no_client_auth();
    Arc::new(config).into()
}

pub(super) async fn dial(server: &Server, tls: Option<&TlsConnector>) -> Result<Box<dyn Stream>> {
    let unreachable = |cause| error!(ServiceCommunicationProblem, "cannot reach {server}: {cause}");
    let socket =
        TcpStream::connect((server.host.as_str(), server.port())).await.map_err(unreachable)?;
    socket.set_nodelay(true).map_err(unreachable)?;
    let Some(tls) = tls else { return Ok(Box::new(socket)) };
    let name = ServerName::try_from(server.host.clone())
        .map_err(|_| error!(Argument, "no certificate can be for the host '{}'", server.host))?;
    let stream = tls.connect(name, socket).await.map_err(|cause| tls_failure(server, &cause))?;
    Ok(Box::new(stream))
}

fn tls_failure(server: &Server, cause: &io::Error) -> Error {
    match cause.get_ref().and_then(|cause| cause.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(_)) => error!(
            Unauthorized,
            "the certificate of {server} is not trusted: {cause}. To trust another authority, use \
             ClientOptions::root_certificate"
        ),
        _ => error!(
            ServiceCommunicationProblem,
            "the TLS handshake with {server} failed: {cause}. A server without TLS needs \
             UseDevelopmentEmulator=true"
        ),
    }
}

/// Serves a connection until it ends.
pub(super) async fn drive(wire: Arc<Wire>, stream: Box<dyn Stream>) {
    let (reader, writer) = tokio::io::split(stream);
    let ending = tokio::select! {
        ending = read(&wire, reader) => ending,
        ending = write(&wire, writer) => ending,
        () = keep_time(&wire) => Ok(()),
        () = send_heartbeats(&wire) => Ok(()),
    };
    let cause = ending.map_or_else(|cause| cause.to_string(), |()| "the broker hung up".into());
    wire.with(|machine| machine.abort(&cause));
}

async fn read(wire: &Wire, mut reader: impl AsyncRead + Unpin) -> io::Result<()> {
    let mut input = BytesMut::new();
    loop {
        input.reserve(MAX_FRAME_BYTES);
        if reader.read_buf(&mut input).await? == 0 {
            return Ok(());
        }
        wire.with(|machine| machine.read(&mut input));
    }
}

async fn write(wire: &Wire, mut writer: impl AsyncWrite + Unpin) -> io::Result<()> {
    while let Some(output) = wire.next_output().await {
        writer.write_all(&output).await?;
        writer.flush().await?;
    }
    writer.shutdown().await
}

/// It ends a tick after the connection has, in case the last bytes cannot be written.
async fn keep_time(wire: &Wire) {
    loop {
        let has_ended = wire.with(|machine| machine.failure().is_some());
        sleep(TICK).await;
        if has_ended {
            return;
        }
        wire.with(Machine::tick);
    }
}

async fn send_heartbeats(wire: &Wire) {
    let opened = wire.until_open().await;
    let (Ok(()), Some(interval)) = (opened, wire.with(|machine| machine.heartbeat_interval()))
    else {
        return std::future::pending().await;
    };
    loop {
        sleep(interval).await;
        wire.with(Machine::send_heartbeat);
    }
}
