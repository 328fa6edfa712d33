//! The thread that accepts an endpoint's connections, and takes off their TLS.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, oneshot};
use tokio::time::{Instant, timeout_at};

use super::options::EndpointOptions;
use super::tls::Certificates;
use crate::error::{Result, error};
use crate::namespace::Namespace;
use crate::shield::report;

const TLS_HANDSHAKE: u8 = 0x16;

/// What all the connections of an endpoint share.
pub(crate) struct EndpointState {
    pub(crate) namespace: Namespace,
    pub(crate) options: EndpointOptions,
    pub(crate) address: SocketAddr,
    pub(crate) certificates: Arc<Certificates>,
}

pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// A new connection, of which nothing has been read.
pub(crate) struct Client {
    pub(crate) stream: Box<dyn Stream>,
    #[cfg_attr(not(feature = "amqp"), expect(dead_code))]
    pub(crate) first_byte: u8,
    #[cfg_attr(not(feature = "amqp"), expect(dead_code))]
    pub(crate) has_tls: bool,
    /// When it is closed unless it has been let in.
    pub(crate) handshake_ends: Instant,
}

pub(crate) struct Listener(Option<(oneshot::Sender<()>, JoinHandle<()>)>);

impl Listener {
    /// `max_segment_bytes` limits TCP's segments, where the system allows it.
    pub(crate) fn start<F: Future<Output = io::Result<()>> + Send + 'static>(
        namespace: &Namespace,
        options: EndpointOptions,
        max_segment_bytes: Option<u32>,
        serve: fn(Arc<EndpointState>, Client) -> F,
    ) -> Result<(Arc<EndpointState>, Listener)> {
        options.validate()?;
        let wanted = options.address;
        let failure =
            |cause: io::Error| error!(AddressUnavailable, "cannot listen on {wanted}: {cause}");
        let socket = std::net::TcpListener::bind(wanted).map_err(failure)?;
        #[cfg(unix)]
        if let Some(bytes) = max_segment_bytes {
            // It only makes some clients faster, so a system that refuses is served all the same.
            let _ = socket2::SockRef::from(&socket).set_tcp_mss(bytes);
        }
        #[cfg(not(unix))]
        let _ = max_segment_bytes;
        let endpoint = Arc::new(EndpointState {
            namespace: namespace.clone(),
            address: socket.local_addr().map_err(failure)?,
            certificates: options.issuer.certificates_for(options.public_host())?,
            options,
        });
        let listener = Listener::spawn(endpoint.clone(), socket, serve).map_err(failure)?;
        Ok((endpoint, listener))
    }

    /// The runtime is made and dropped on its thread, since neither may happen inside another.
    fn spawn<F: Future<Output = io::Result<()>> + Send + 'static>(
        endpoint: Arc<EndpointState>,
        socket: std::net::TcpListener,
        serve: fn(Arc<EndpointState>, Client) -> F,
    ) -> io::Result<Listener> {
        socket.set_nonblocking(true)?;
        let ((stop, stopped), (report, started)) = (oneshot::channel(), std::sync::mpsc::channel());
        let thread = thread::Builder::new().name("hearthbus-endpoint".into()).spawn(move || {
            let run = || {
                let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
                runtime.block_on(async {
                    tokio::spawn(accept(endpoint, TcpListener::from_std(socket)?, serve));
                    let _ = report.send(Ok(()));
                    let _ = stopped.await;
                    Ok(())
                })
            };
            let _ = report.send(run());
        })?;
        started.recv().map_err(io::Error::other).flatten().map(|()| Listener(Some((stop, thread))))
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let Some((stop, thread)) = self.0.take() else { return };
        drop(stop);
        if thread.thread().id() != thread::current().id() {
            let _ = thread.join();
        }
    }
}

async fn accept<F: Future<Output = io::Result<()>> + Send + 'static>(
    endpoint: Arc<EndpointState>,
    socket: TcpListener,
    serve: fn(Arc<EndpointState>, Client) -> F,
) {
    let seats = Arc::new(Semaphore::new(endpoint.options.max_connections));
    loop {
        let (stream, peer) = match socket.accept().await {
            Ok(accepted) => accepted,
            Err(cause) => {
                // It is probably out of descriptors, and trying again at once would only spin.
                report!(warn, target: "hearthbus::wire", %cause, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let Ok(seat) = seats.clone().try_acquire_owned() else {
            report!(warn, target: "hearthbus::wire", %peer, "refused a connection: too many are open");
            continue;
        };
        let endpoint = endpoint.clone();
        tokio::spawn(async move {
            let handshake_ends = Instant::now() + endpoint.options.handshake_timeout;
            let served = async {
                let client =
                    timeout_at(handshake_ends, greet(&endpoint, stream, handshake_ends)).await??;
                serve(endpoint, client).await
            };
            if let Err(cause) = served.await
                && !is_hang_up(&cause)
            {
                report!(info, target: "hearthbus::wire", %peer, %cause, "a connection failed");
            }
            drop(seat);
        });
    }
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

async fn greet(
    endpoint: &EndpointState,
    socket: TcpStream,
    handshake_ends: Instant,
) -> io::Result<Client> {
    socket.set_nodelay(true)?;
    let (mut stream, mut first_byte) = peek(socket).await?;
    let has_tls = first_byte == TLS_HANDSHAKE;
    if has_tls {
        (stream, first_byte) = peek(endpoint.certificates.acceptor.accept(stream).await?).await?;
    }
    Ok(Client { stream, first_byte, has_tls, handshake_ends })
}

async fn peek(stream: impl Stream + 'static) -> io::Result<(Box<dyn Stream>, u8)> {
    let mut stream = BufReader::with_capacity(64, stream);
    let first = *stream.fill_buf().await?.first().ok_or(io::ErrorKind::UnexpectedEof)?;
    Ok((Box::new(stream), first))
}

/// Runs a management call, which may wait for the disk, off the endpoint's thread.
pub(crate) async fn blocking<T: Send + 'static>(
    call: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let ended = tokio::task::spawn_blocking(call).await;
    ended.unwrap_or_else(|cause| Err(error!(GeneralError, "the call did not finish: {cause}")))
}
