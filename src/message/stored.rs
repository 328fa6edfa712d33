//! A body that a durable namespace has taken charge of, and that may be only on disk.
//!
//! A message with such a body never reaches a user: the shell puts the bytes back first.

use std::sync::Arc;

use bytes::Bytes;

use super::Message;
use crate::blob::{Blob, Content};

#[derive(Clone)]
pub(super) enum Body {
    InMemory(Bytes),
    Stored(StoredBody),
}

/// Clones share the body, in memory and on disk.
#[derive(Clone)]
pub(crate) struct StoredBody {
    pub(crate) blob: Arc<Blob>,
    pub(crate) len: usize,
}

/// The content of a body's blob.
#[derive(Clone)]
pub(crate) enum BodyContent {
    Intact(Bytes),
    Damaged,
}

impl Body {
    pub(super) fn len(&self) -> usize {
        match self {
            Body::InMemory(bytes) => bytes.len(),
            Body::Stored(stored) => stored.len,
        }
    }

    pub(super) fn bytes(&self) -> &Bytes {
        static NOTHING: Bytes = Bytes::new();
        match self {
            Body::InMemory(bytes) => bytes,
            Body::Stored(_) => {
                debug_assert!(false, "a stored body was used without being read");
                &NOTHING
            }
        }
    }
}

impl Default for Body {
    fn default() -> Body {
        Body::InMemory(Bytes::new())
    }
}

impl BodyContent {
    pub(crate) fn of(content: &Content) -> BodyContent {
        content.downcast_ref().cloned().expect("a body's blob holds a body")
    }
}

impl StoredBody {
    /// `None` while it is only on disk.
    pub(crate) fn content(&self) -> Option<BodyContent> {
        self.blob.content().as_ref().map(BodyContent::of)
    }
}

impl Message {
    /// The length of the body, wherever that is.
    pub(crate) fn body_len(&self) -> usize {
        self.parts().body.len()
    }

    pub(crate) fn stored_body(&self) -> Option<&StoredBody> {
        match &self.parts().body {
            Body::InMemory(_) => None,
            Body::Stored(stored) => Some(stored),
        }
    }

    /// The body, unless it would have to be read.
    pub(crate) fn body_at_hand(&self) -> Option<Bytes> {
        let Some(stored) = self.stored_body() else { return Some(self.body().clone()) };
        match stored.content()? {
            BodyContent::Intact(bytes) => Some(bytes),
            BodyContent::Damaged => None,
        }
    }

    /// Moves the body into a new blob, and gives that with the content which keeps it in memory.
    /// It leaves a body that is empty, or is stored already.
    pub(crate) fn move_body_to_blob(&mut self) -> Option<(Arc<Blob>, Content)> {
        let len = self.body_len();
        if len == 0 || self.stored_body().is_some() {
            return None;
        }
        let blob = Arc::new(Blob::default());
        let content: Content = Arc::new(BodyContent::Intact(self.body().clone()));
        blob.set_content(&content);
        self.set_stored_body(StoredBody { blob: blob.clone(), len });
        Some((blob, content))
    }
}
