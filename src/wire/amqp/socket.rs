//! The task that serves one client. It moves bytes between the socket and the peer, polls the peer's
//! jobs, and keeps the timeouts.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use futures_util::StreamExt;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::{Instant, Interval, MissedTickBehavior, interval, sleep_until, timeout};

use super::codes::ErrorCondition;
use super::error::AmqpError;
use super::frame::MAX_FRAME_BYTES;
use super::peer::AmqpPeer;
use crate::wire::server::listener::{Client, EndpointState};

/// How often timeouts, tokens and sessions' locks are checked, unless a short timeout needs more.
const CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// How long a closing connection has to write its last bytes.
const LINGER: Duration = Duration::from_secs(5);
/// The least room that the input has for each read.
const READ_BYTES: usize = MAX_FRAME_BYTES / 4;

/// Serves a client until either side closes. It fails if this side closed because of an error.
pub(in crate::wire) async fn serve(endpoint: Arc<EndpointState>, client: Client) -> io::Result<()> {
    let (mut reader, mut writer) = tokio::io::split(client.stream);
    let mut timeouts = Timeouts::new(&endpoint, client.handshake_ends);
    let mut checks = timeouts.check_interval();
    let mut peer = AmqpPeer::new(endpoint);
    let mut input = BytesMut::new();
    let mut last_heartbeat = Instant::now();
    let mut is_flushed = true;

    while !peer.connection.is_closed() {
        input.reserve(READ_BYTES);
        let output = peer.connection.output();
        let heartbeat_due = peer.connection.heartbeat_interval().map(|span| last_heartbeat + span);
        tokio::select! {
            written = write_or_flush(&mut writer, output), if !output.is_empty() || !is_flushed => {
                let count = written?;
                is_flushed = count == 0;
                peer.connection.wrote(count);
            }
            read = reader.read_buf(&mut input), if peer.connection.wants_input() => {
                if read? == 0 {
                    return Ok(());
                }
                timeouts.last_heard = Instant::now();
            }
            Some(finish_job) = peer.jobs.next() => finish_job(&mut peer),
            () = wait_until(heartbeat_due) => {
                peer.connection.send_heartbeat();
                last_heartbeat = Instant::now();
            }
            now = checks.tick() => {
                timeouts.enforce(&mut peer, now);
                peer.check_links();
                peer.roll_back_overdue();
                peer.connection.give_back_stalled();
            }
        }
        peer.work(&mut input);
    }

    // A client that does not take the last bytes in time goes without them.
    if let Ok(shut_down) = timeout(LINGER, shut_down(&mut peer, reader, writer)).await {
        shut_down?;
    }
    match peer.connection.failure() {
        Some(error) => Err(io::Error::other(error.description.clone())),
        None => Ok(()),
    }
}

/// The two timeouts that close a connection. They run on real time.
struct Timeouts {
    handshake_timeout: Duration,
    idle_timeout: Duration,
    /// It moves on for as long as the client is admitted, so a client whose last token expires has
    /// the time of a handshake to bring another.
    admission_deadline: Instant,
    last_heard: Instant,
}

impl Timeouts {
    fn new(endpoint: &EndpointState, admission_deadline: Instant) -> Timeouts {
        Timeouts {
            handshake_timeout: endpoint.options.handshake_timeout,
            idle_timeout: endpoint.options.idle_timeout,
            admission_deadline,
            last_heard: Instant::now(),
        }
    }

    fn check_interval(&self) -> Interval {
        let period = CHECK_INTERVAL.min(self.handshake_timeout).min(self.idle_timeout / 2);
        let mut checks = interval(period);
        checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        checks
    }

    fn enforce(&mut self, peer: &mut AmqpPeer, now: Instant) {
        if peer.is_admitted() {
            self.admission_deadline = now + self.handshake_timeout;
        }
        if now >= self.admission_deadline {
            peer.connection.fail(AmqpError::new(
                ErrorCondition::UnauthorizedAccess,
                "the connection was not opened in time, or has no valid token",
            ));
        } else if now >= self.last_heard + self.idle_timeout {
            peer.connection.fail(AmqpError::new(
                ErrorCondition::ConnectionForced,
                "the connection was silent for too long",
            ));
        }
    }
}

/// Without a deadline it waits for ever.
async fn wait_until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}

/// Writes some of the output, and tells how much. If there is no output, it flushes what TLS is
/// holding and answers zero.
async fn write_or_flush(
    writer: &mut (impl AsyncWrite + Unpin),
    output: &[u8],
) -> io::Result<usize> {
    if output.is_empty() {
        writer.flush().await?;
        return Ok(0);
    }
    match writer.write(output).await? {
        0 => Err(io::ErrorKind::WriteZero.into()),
        count => Ok(count),
    }
}

/// Writes the output that remains, and then waits for the client to close its half of the socket.
async fn shut_down(
    peer: &mut AmqpPeer,
    mut reader: impl AsyncRead + Unpin,
    mut writer: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    while !peer.connection.output().is_empty() {
        let count = write_or_flush(&mut writer, peer.connection.output()).await?;
        peer.connection.wrote(count);
    }
    writer.shutdown().await?;
    // Closing with input unread would reset the socket, and the client could lose the last bytes.
    let _ = tokio::io::copy(&mut reader, &mut tokio::io::sink()).await;
    Ok(())
}
