//! A receiver as a `Stream`.

use super::receiver::Receiver;
use crate::bus::model::received::ReceivedMessage;
use crate::call::stream::repeat;
use crate::error::Result;

impl Receiver {
    /// The messages as they arrive. The stream takes one only while it is polled, and ends after
    /// an error that is not transient.
    pub fn stream(
        &self,
    ) -> impl futures_core::Stream<Item = Result<ReceivedMessage>> + Send + Unpin + use<> {
        repeat(self.clone(), |receiver| async move { (receiver.receive_message().await, receiver) })
    }
}
