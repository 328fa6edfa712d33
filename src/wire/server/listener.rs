//! Accepting an endpoint's connections, and taking off their TLS.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

use super::options::EndpointOptions;
use super::tls::Certificates;
use super::workers::{self, Workers};
use crate::error::{Result, error};
use crate::namespace::Namespace;
use crate::shield::report;
use crate::wire::runtime_thread::RuntimeThread;

/// The first byte that a TLS client sends.
const TLS_HANDSHAKE: u8 = 0x16;
/// Small, so that the larger reads after the first byte go straight to the socket.
const PEEK_BUFFER_BYTES: usize = 64;
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

/// What all the connections of an endpoint share.
pub(crate) struct EndpointState {
    pub(crate) namespace: Namespace,
    pub(crate) options: EndpointOptions,
    pub(crate) address: SocketAddr,
    pub(crate) certificates: Arc<Certificates>,
}

/// A connection's bytes, with or without TLS beneath them.
pub(crate) trait ClientStream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> ClientStream for T {}

/// A new connection, of which nothing has been read.
#[cfg_attr(not(feature = "amqp"), expect(dead_code, reason = "Kafka's port has one protocol"))]
pub(crate) struct Client {
    pub(crate) stream: Box<dyn ClientStream>,
    /// It tells the protocols of one port apart, and is still in the stream.
    pub(crate) first_byte: u8,
    pub(crate) has_tls: bool,
    /// When the connection is closed unless the client has been let in.
    pub(crate) handshake_ends: Instant,
}

/// Serves one connection to its end.
type Serve<F> = fn(Arc<EndpointState>, Client) -> F;

/// An endpoint's threads. Dropping it closes the port and every connection.
pub(crate) struct Listener {
    /// It is `None` only while the listener is dropped.
    acceptor: Option<RuntimeThread>,
    workers: Arc<Mutex<Workers>>,
    endpoint: Arc<EndpointState>,
}

impl Listener {
    /// `max_segment_bytes` limits TCP's segments, where the system allows it.
    pub(crate) fn start<F: Future<Output = io::Result<()>> + Send + 'static>(
        namespace: &Namespace,
        options: EndpointOptions,
        max_segment_bytes: Option<u32>,
        serve: Serve<F>,
    ) -> Result<Listener> {
        options.validate()?;
        let wanted = options.address;
        let failure =
            |cause: io::Error| error!(AddressUnavailable, "cannot listen on {wanted}: {cause}");
        let socket = std::net::TcpListener::bind(wanted).map_err(failure)?;
        if let Some(bytes) = max_segment_bytes {
            limit_segments(&socket, bytes);
        }
        let endpoint = Arc::new(EndpointState {
            namespace: namespace.clone(),
            address: socket.local_addr().map_err(failure)?,
            certificates: options.issuer.certificates_for(options.public_host())?,
            options,
        });
        Listener::spawn(endpoint, socket, serve).map_err(failure)
    }

    pub(crate) fn endpoint(&self) -> &EndpointState {
        &self.endpoint
    }

    fn spawn<F: Future<Output = io::Result<()>> + Send + 'static>(
        endpoint: Arc<EndpointState>,
        socket: std::net::TcpListener,
        serve: Serve<F>,
    ) -> io::Result<Listener> {
        socket.set_nonblocking(true)?;
        let acceptor = RuntimeThread::start("hearthbus-endpoint")?;
        let socket = {
            let _inside = acceptor.runtime.enter();
            TcpListener::from_std(socket)?
        };
        let workers = Arc::new(Mutex::new(Workers::new()));
        acceptor.runtime.spawn(accept(endpoint.clone(), socket, workers.clone(), serve));
        Ok(Listener { acceptor: Some(acceptor), workers, endpoint })
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        workers::stop(self.acceptor.take());
        let threads = self.workers.lock().take_threads();
        workers::stop(threads);
    }
}

/// The limit only makes some clients faster, so a system that refuses it is served all the same.
#[cfg(unix)]
fn limit_segments(socket: &std::net::TcpListener, bytes: u32) {
    let _ = socket2::SockRef::from(socket).set_tcp_mss(bytes);
}

#[cfg(not(unix))]
fn limit_segments(_socket: &std::net::TcpListener, _bytes: u32) {}

async fn accept<F: Future<Output = io::Result<()>> + Send + 'static>(
    endpoint: Arc<EndpointState>,
    socket: TcpListener,
    workers: Arc<Mutex<Workers>>,
    serve: Serve<F>,
) {
    let permits = Arc::new(Semaphore::new(endpoint.options.max_connections));
    loop {
        let (stream, peer) = match socket.accept().await {
            Ok(accepted) => accepted,
            Err(cause) => {
                // It is probably out of descriptors, and trying again at once would only spin.
                report!(warn, target: "hearthbus::wire", %cause, "cannot accept a connection");
                tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
                continue;
            }
        };
        let Ok(permit) = permits.clone().try_acquire_owned() else {
            report!(warn, target: "hearthbus::wire", %peer, "refused a connection: too many are open");
            continue;
        };
        let endpoint = endpoint.clone();
        let spawned = stream.into_std().and_then(|stream| {
            workers.lock().spawn(async move {
                if let Err(cause) = greet_and_serve(endpoint, stream, serve).await
                    && !is_hang_up(&cause)
                {
                    report!(info, target: "hearthbus::wire", %peer, %cause, "a connection failed");
                }
                drop(permit);
            })
        });
        if let Err(cause) = spawned {
            report!(warn, target: "hearthbus::wire", %peer, %cause, "cannot serve a connection");
        }
    }
}

async fn greet_and_serve<F: Future<Output = io::Result<()>>>(
    endpoint: Arc<EndpointState>,
    socket: std::net::TcpStream,
    serve: Serve<F>,
) -> io::Result<()> {
    // From here on, it is this thread that the socket wakes.
    let socket = TcpStream::from_std(socket)?;
    let handshake_ends = Instant::now() + endpoint.options.handshake_timeout;
    let client = timeout_at(handshake_ends, greet(&endpoint, socket, handshake_ends)).await??;
    serve(endpoint, client).await
}

/// Whether the client just went away. Python's do so without waiting for our last bytes.
fn is_hang_up(failure: &io::Error) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionReset, NotConnected, UnexpectedEof};
    let causes =
        std::iter::successors(Some(failure as &dyn std::error::Error), |cause| cause.source());
    causes.filter_map(|cause| cause.downcast_ref::<io::Error>()).any(|cause| {
        matches!(cause.kind(), BrokenPipe | ConnectionReset | NotConnected | UnexpectedEof)
    })
}

/// Waits for the client's first byte, after the TLS handshake if it starts one.
async fn greet(
    endpoint: &EndpointState,
    socket: TcpStream,
    handshake_ends: Instant,
) -> io::Result<Client> {
    socket.set_nodelay(true)?;
    let mut plain = BufReader::with_capacity(PEEK_BUFFER_BYTES, socket);
    let first_byte = peek(&mut plain).await?;
    if first_byte != TLS_HANDSHAKE {
        return Ok(Client { stream: Box::new(plain), first_byte, has_tls: false, handshake_ends });
    }
    let decrypted = endpoint.certificates.acceptor.accept(plain).await?;
    let mut decrypted = BufReader::with_capacity(PEEK_BUFFER_BYTES, decrypted);
    let first_byte = peek(&mut decrypted).await?;
    Ok(Client { stream: Box::new(decrypted), first_byte, has_tls: true, handshake_ends })
}

async fn peek(stream: &mut BufReader<impl ClientStream>) -> io::Result<u8> {
    let buffered = stream.fill_buf().await?;
    buffered.first().copied().ok_or(io::ErrorKind::UnexpectedEof.into())
}

/// Runs a management call, which may wait for the disk, off its connection's thread.
pub(crate) async fn blocking<T: Send + 'static>(
    call: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let ended = tokio::task::spawn_blocking(call).await;
    ended.unwrap_or_else(|cause| Err(error!(GeneralError, "the call did not finish: {cause}")))
}
