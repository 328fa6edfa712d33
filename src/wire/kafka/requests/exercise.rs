//! The decoders without a socket, for the property tests and the fuzz target.

use std::io;
use std::sync::Arc;

use futures_util::FutureExt;

use crate::hub::kafka::endpoint::BatchLimits;
use crate::tier::MIB;
use crate::wire::kafka::batch::{self, BatchReader};
use crate::wire::kafka::connection::KafkaConnection;
use crate::wire::server::listener::EndpointState;

/// Reads the input as a request, and also as the records of a batch.
pub(in crate::wire) fn exercise(endpoint: Arc<EndpointState>, input: &[u8]) {
    exercise_request(endpoint, input);
    if let [record_count, compression, records @ ..] = input {
        exercise_records(*record_count, *compression, records);
    }
}

/// Answers the request as far as that needs no waiting.
fn exercise_request(endpoint: Arc<EndpointState>, request: &[u8]) {
    let mut connection = KafkaConnection::new(endpoint);
    let answered = super::answer(&mut connection, request.to_vec().into()).now_or_never();
    if let Some(Err(error)) = answered {
        assert_eq!(error.kind(), io::ErrorKind::InvalidData, "an answer could not be encoded");
    }
}

fn exercise_records(record_count: u8, compression: u8, records: &[u8]) {
    const UNCOMPRESSED: u8 = 0;
    const GZIP: u8 = 1;
    // Any other compression would be refused before the records were read.
    let compression = if compression == GZIP { GZIP } else { UNCOMPRESSED };
    let mut reader = BatchReader::new(BatchLimits { max_bytes: MIB, takes_gzip: true }, MIB);
    match reader.read(&batch::sealed(record_count, compression, records)) {
        Ok(batch) => assert_eq!(batch.records.len(), usize::from(record_count)),
        Err(error) => assert!(error.kafka_error().is_some(), "{error} has no code"),
    }
}
