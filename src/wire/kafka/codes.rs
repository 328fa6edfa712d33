//! A result as the error code and the error message of an answer.

use kafka_protocol::ResponseError;
use kafka_protocol::protocol::StrBytes;

use crate::error::{ErrorKind, KafkaError, Result, excerpt};

const NO_ERROR: i16 = 0;

/// The code for a request about a topic or a partition.
pub(super) fn topic_code<T>(result: &Result<T>) -> i16 {
    code_of(result, ResponseError::NotLeaderOrFollower)
}

/// The code for a request to a coordinator.
pub(super) fn coordinator_code<T>(result: &Result<T>) -> i16 {
    code_of(result, ResponseError::CoordinatorLoadInProgress)
}

/// The code for a topic in the answer to Metadata.
pub(super) fn metadata_code<T>(result: &Result<T>) -> i16 {
    code_of(result, ResponseError::LeaderNotAvailable)
}

/// A transient refusal without a code of its own gets `retriable`, which is a code on which the
/// clients of this request try again.
fn code_of<T>(result: &Result<T>, retriable: ResponseError) -> i16 {
    let Err(error) = result else { return NO_ERROR };
    if let Some(kafka_error) = error.kafka_error() {
        return kafka_error.code();
    }
    if error.is_transient() {
        return retriable.code();
    }
    match error.kind() {
        ErrorKind::Closed => retriable.code(),
        ErrorKind::Storage => ResponseError::KafkaStorageError.code(),
        ErrorKind::QuotaExceeded => KafkaError::PolicyViolation.code(),
        ErrorKind::MessageSizeExceeded => KafkaError::MessageTooLarge.code(),
        _ => KafkaError::InvalidRequest.code(),
    }
}

pub(super) fn error_message<T>(result: &Result<T>) -> Option<StrBytes> {
    result.as_ref().err().map(|error| excerpt(error.text_for_clients()).into())
}
