//! Kafka's protocol. This file reads requests and writes their answers, one at a time as Kafka does.
//!
//! `shape` checks a request before `kafka-protocol` decodes it, `batch` reads and writes records,
//! and `requests` has a file for each request. The broker's rules are in `hub::kafka::endpoint`.

mod batch;
mod codes;
mod configs;
mod connection;
mod requests;
mod shape;
mod varint;

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use connection::{KafkaConnection, SaslState};
#[cfg(hearthbus_fuzz)]
pub(super) use requests::exercise::exercise;
use tokio::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader,
};
use tokio::time::{Instant, timeout, timeout_at};

use super::server::listener::{Client, EndpointState};

pub(super) async fn serve(endpoint: Arc<EndpointState>, client: Client) -> io::Result<()> {
    let idle_timeout = endpoint.options.idle_timeout;
    let mut stream = BufReader::new(client.stream);
    let mut connection = KafkaConnection::new(endpoint);
    let mut has_been_answered = false;
    while connection.sasl != SaslState::Failed {
        // Until it has made a request and is admitted, a client has only the handshake's time.
        let is_established = has_been_answered && connection.is_admitted();
        let deadline =
            || if is_established { Instant::now() + idle_timeout } else { client.handshake_ends };

        let reading = read_request(&mut stream, connection.max_request_bytes());
        let Some(request) = timeout_at(deadline(), reading).await?? else { return Ok(()) };
        let only_waits = requests::only_waits(&request);
        let answer = tokio::select! {
            biased;
            answer = timeout(idle_timeout, requests::answer(&mut connection, request)) => answer??,
            () = hang_up(&mut stream), if only_waits => return Ok(()),
        };
        timeout_at(deadline(), write_answer(&mut stream, &answer)).await??;
        has_been_answered = true;
    }
    Err(refused("the client failed to log in"))
}

/// The next request without its size, or `None` if the client has closed the connection.
async fn read_request(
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
    // The buffer grows as the bytes come, so that a size alone takes no memory.
    let mut request = Vec::new();
    stream.take(size as u64).read_to_end(&mut request).await?;
    if request.len() < size {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(Some(request.into()))
}

async fn write_answer(stream: &mut (impl AsyncWrite + Unpin), answer: &[u8]) -> io::Result<()> {
    stream.write_all(answer).await?;
    stream.flush().await
}

/// Ends when the client closes the connection. It never ends if the client sends more first.
async fn hang_up(stream: &mut (impl AsyncBufRead + Unpin)) {
    let has_sent_more = stream.fill_buf().await.is_ok_and(|bytes| !bytes.is_empty());
    if has_sent_more {
        std::future::pending().await
    }
}

/// Kafka has no answer to a request that it cannot read, and closes the connection.
fn refused(why: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why.into())
}
