//! A reader as a `Stream`.

use super::reader::Reader;
use crate::call::stream::repeat;
use crate::error::Result;
use crate::hub::model::event::ReceivedEvent;

impl Reader {
    /// The events as they arrive. The stream reads only while it is polled, and ends after an error
    /// that is not transient.
    pub fn stream(
        &self,
    ) -> impl futures_core::Stream<Item = Result<ReceivedEvent>> + Send + Unpin + use<> {
        repeat(self.clone(), |reader| async move { (reader.receive_event().await, reader) })
    }
}
