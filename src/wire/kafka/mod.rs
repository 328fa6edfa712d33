//! Kafka's protocol. This file reads requests and writes their answers, one at a time as Kafka does.
//!
//! `shape` checks a request before `kafka-protocol` decodes it, `batch` reads and writes records,
//! and `requests` has a file for each request.

mod batch;
mod configs;
mod peer;
mod requests;
mod shape;

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use peer::{Login, Peer};
#[cfg(hearthbus_fuzz)]
pub(super) use requests::exercise;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::time::{Instant, timeout, timeout_at};

use super::server::listener::{Client, EndpointState};

pub(super) async fn serve(endpoint: Arc<EndpointState>, client: Client) -> io::Result<()> {
    let (mut stream, patience) = (BufReader::new(client.stream), endpoint.options.idle_timeout);
    let (mut peer, mut has_asked) = (Peer::new(endpoint), false);
    while peer.login != Login::Failed {
        let is_in = has_asked && peer.permissions.is_admitted();
        let deadline = if is_in { Instant::now() + patience } else { client.handshake_ends };
        let Some(request) =
            timeout_at(deadline, read(&mut stream, peer.max_request_bytes())).await??
        else {
            return Ok(());
        };
        let only_waits = requests::only_waits(&request);
        let answer = tokio::select! {
            biased;
            answer = timeout(patience, requests::answer(&mut peer, request)) => answer??,
            () = closed(&mut stream), if only_waits => return Ok(()),
        };
        let written = async {
            stream.write_all(&answer).await?;
            stream.flush().await
        };
        timeout_at(if is_in { Instant::now() + patience } else { deadline }, written).await??;
        has_asked = true;
    }
    Err(refused("the client failed to log in"))
}

/// `None` if the client has closed the connection.
async fn read(
    stream: &mut (impl AsyncBufRead + Unpin),
    max_bytes: usize,
) -> io::Result<Option<Bytes>> {
    if stream.fill_buf().await?.is_empty() {
        return Ok(None);
    }
    let size = stream.read_u32().await? as usize;
    if size > max_bytes {
        return Err(refused(format!(
            "a request of {size} bytes is above the limit of {max_bytes}"
        )));
    }
    // It grows as the bytes come, so that a size alone takes no memory.
    let mut request = Vec::new();
    let arrived = stream.take(size as u64).read_to_end(&mut request).await?;
    if arrived == size {
        Ok(Some(request.into()))
    } else {
        Err(io::ErrorKind::UnexpectedEof.into())
    }
}

async fn closed(stream: &mut (impl AsyncBufRead + Unpin)) {
    if stream.fill_buf().await.is_ok_and(|next| !next.is_empty()) {
        std::future::pending().await
    }
}

/// Kafka has no answer to a request that it cannot read, and closes the connection.
fn refused(why: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why.into())
}
