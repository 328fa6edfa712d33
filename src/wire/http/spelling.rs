//! How a client has spelled the names of its headers.
//!
//! A header may become a message's property, whose name keeps its case. hyper gives names only in
//! lower case, so the bytes that it reads are kept until their request is answered.

use std::collections::HashMap;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::MAX_HEAD_BYTES;
use crate::wire::server::listener::ClientStream;

/// The first bytes that were read since the last answer.
#[derive(Clone, Default)]
pub(super) struct Spellings(Arc<Mutex<Vec<u8>>>);

impl Spellings {
    /// Each name of the present request, by its lower case. A request that came before the last one
    /// was answered has none.
    pub(super) fn by_lower_case(&self) -> HashMap<String, String> {
        let bytes = self.0.lock();
        let text = String::from_utf8_lossy(&bytes);
        let head = text.trim_start().lines().take_while(|line| !line.is_empty());
        let names = head.filter_map(|line| Some(line.split_once(':')?.0));
        names.map(|name| (name.to_ascii_lowercase(), name.to_owned())).collect()
    }

    pub(super) fn forget(&self) {
        self.0.lock().clear();
    }

    fn note(&self, read: &[u8]) {
        let mut bytes = self.0.lock();
        let room = MAX_HEAD_BYTES - bytes.len();
        bytes.extend_from_slice(&read[..room.min(read.len())]);
    }
}

/// A stream that notes what is read from it.
pub(super) struct Tapped {
    stream: Box<dyn ClientStream>,
    spellings: Spellings,
}

impl Tapped {
    pub(super) fn new(stream: Box<dyn ClientStream>, spellings: &Spellings) -> Tapped {
        Tapped { stream, spellings: spellings.clone() }
    }
}

impl AsyncRead for Tapped {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let start = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
        self.spellings.note(&buffer.filled()[start..]);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Tapped {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
