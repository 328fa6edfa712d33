//! AMQP 1.0, as the Service Bus and Event Hubs SDKs speak it.
//!
//! `machine` is the protocol, free of I/O. `peer` joins one connection of it to a namespace, with
//! `bus`, `hub` and `management` as its three kinds of link, and `lifetime` ends
//! those. This file moves the bytes.

mod address;
mod attach;
mod bus;
mod dialect;
mod encoded;
#[cfg(any(test, hearthbus_fuzz))]
pub(super) mod exercise;
mod frame;
mod hub;
mod lifetime;
mod machine;
mod management;
mod message;
mod outcome;
mod peer;
mod refusal;
mod stamping;
mod values;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use futures_util::StreamExt;
use peer::Peer;
use refusal::Refusal;
use tokio::io::{AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::{Instant, MissedTickBehavior, interval, timeout};

use super::server::listener::{Client, EndpointState};

/// How often timeouts, tokens and sessions' locks are checked, unless heartbeats need more.
const TICK: Duration = Duration::from_secs(1);
/// How long a closing connection has to write its last bytes.
const LINGER: Duration = Duration::from_secs(5);

pub(super) async fn serve(endpoint: Arc<EndpointState>, client: Client) -> io::Result<()> {
    let (mut reader, mut writer) = tokio::io::split(client.stream);
    let (mut peer, mut input) = (Peer::new(endpoint.clone()), BytesMut::new());
    let mut handshake_ends = client.handshake_ends;
    let mut ticks = interval(
        TICK.min(endpoint.options.handshake_timeout).min(endpoint.options.idle_timeout / 2),
    );
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (mut last_heard, mut last_beat, mut is_flushed) = (Instant::now(), Instant::now(), true);
    while !peer.connection.is_closed() {
        input.reserve(frame::MAX_FRAME_BYTES / 4);
        let (output, heartbeat) = (peer.connection.output(), peer.connection.heartbeat_interval());
        tokio::select! {
                    written = write(&mut writer, output), if !output.is_empty() || !is_flushed => {
                        let count = written?;
                        is_flushed = count == 0;
                        peer.connection.wrote(count);
                    }
                    read = reader.read_buf(&mut input), if peer.connection.wants_input() => {
                        if read? == 0 {
                            return Ok(());
                        }
                        last_heard = Instant::now();
                    }
                    Some(finish) = peer.jobs.next() => finish(&mut peer),
                    () = tokio::time::sleep_until(last_beat + heartbeat.unwrap_or(TICK)), if heartbeat.is_some() => {
                        peer.connection.beat();
                        last_beat = Instant::now();
                    }
                    now = ticks.tick() => {
                        if peer.is_admitted() { handshake_ends = now + endpoint.options.handshake_timeout; }
        if now >= handshake_ends {
                            let text = "the connection was not opened in time, or has no valid token";
                            peer.connection.close(Some(Refusal::new("amqp:unauthorized-access", 401, text)));
                        } else if now >= last_heard + endpoint.options.idle_timeout {
                            let text = "the connection was silent for too long";
                            peer.connection.close(Some(Refusal::new(refusal::CONNECTION_FORCED, 408, text)));
                        }
                        peer.check_links();
        peer.connection.shed_stalled();
                    }
                }
        peer.work(&mut input);
    }
    timeout(LINGER, async {
        while !peer.connection.output().is_empty() {
            let count = write(&mut writer, peer.connection.output()).await?;
            peer.connection.wrote(count);
        }
        writer.shutdown().await?;
        // Closing with input unread would reset the socket, and the client could lose those bytes.
        let _ = tokio::io::copy(&mut reader, &mut tokio::io::sink()).await;
        io::Result::Ok(())
    })
    .await
    .unwrap_or(Ok(()))?;
    peer.connection.failure().map_or(Ok(()), |own| Err(io::Error::other(own.description.clone())))
}

/// Writes some of the output. With none, it flushes what TLS is holding and gives zero.
async fn write(writer: &mut (impl AsyncWrite + Unpin), output: &[u8]) -> io::Result<usize> {
    match output {
        [] => writer.flush().await.map(|()| 0),
        _ => Some(writer.write(output).await?)
            .filter(|count| *count > 0)
            .ok_or(io::ErrorKind::WriteZero.into()),
    }
}
