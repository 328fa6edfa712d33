//! One client, and what all of its requests share: access, and errors as codes.

use std::sync::Arc;

use kafka_protocol::ResponseError;
use kafka_protocol::protocol::StrBytes;

use crate::error::{Error, ErrorKind, KafkaError, Result, ensure, error, excerpt};
use crate::hub::Hub;
use crate::hub::kafka::Cluster;
use crate::tier::{KIB, MIB};
use crate::wire::access::Pass;
use crate::wire::key::Right;
use crate::wire::listener::Door;

/// The one broker's id.
pub(super) const BROKER: i32 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Login {
    Unasked,
    /// The next frame is SASL's own bytes, as the first version of the handshake has it.
    AwaitsRawBytes,
    Failed,
}

pub(super) struct Peer {
    pub(super) door: Arc<Door>,
    pub(super) pass: Pass,
    pub(super) login: Login,
    /// Of the present request.
    pub(super) version: i16,
    pub(super) client_id: StrBytes,
    pub(super) is_answered: bool,
}

impl Peer {
    pub(super) fn new(door: Arc<Door>) -> Peer {
        let (pass, client_id) = (Pass::new(&door), StrBytes::default());
        Peer { door, pass, login: Login::Unasked, version: 0, client_id, is_answered: true }
    }

    /// Well above a batch's limit, so that a record which is too large gets its own error.
    pub(super) fn max_request_bytes(&self) -> usize {
        let batch_bytes = self.cluster().map_or(0, |own| own.batch_limits().0);
        if self.pass.is_admitted() { (batch_bytes + MIB).max(32 * MIB) } else { 64 * KIB }
    }

    pub(super) fn cluster(&self) -> Result<Cluster> {
        self.door.namespace.kafka()
    }

    /// The cluster, if the client has one of the rights to the topic.
    pub(super) fn allowed(&self, topic: &str, rights: &[Right]) -> Result<Cluster> {
        let checked = self.pass.check(topic, rights);
        checked.map_err(|denied| {
            error!(InvalidOperation / TopicAuthorizationFailed, "{}", denied.0)
        })?;
        self.cluster()
    }

    pub(super) fn hub(&self, topic: &str, rights: &[Right]) -> Result<Arc<Hub>> {
        self.allowed(topic, rights)?.hubs().find(topic)
    }

    /// Groups span the namespace, so whoever may read any topic may use them.
    pub(super) fn groups(&self) -> Result<Cluster> {
        let may_listen = self.pass.has_anywhere(Right::Listen);
        ensure!(
            may_listen,
            InvalidOperation / GroupAuthorizationFailed,
            "a group needs the right to listen"
        );
        self.cluster()
    }

    pub(super) fn host(&self) -> (StrBytes, i32) {
        (self.door.options.public_host().into(), self.door.address.port().into())
    }
}

pub(super) fn partition_of(index: i32) -> Result<usize> {
    index
        .try_into()
        .map_err(|_| error!(Argument / UnknownTopicOrPartition, "there is no partition {index}"))
}

pub(super) fn no_transactions() -> Error {
    error!(
        InvalidOperation / TransactionalIdAuthorizationFailed,
        "hearthbus has no Kafka transactions; leave transactional.id unset"
    )
}

/// Zero for success. A transient refusal without a code of its own gets `retry`, which is one that
/// clients of this request try again on.
pub(super) fn code_or<T>(result: &Result<T>, retry: ResponseError) -> i16 {
    let Err(error) = result else { return 0 };
    error.kafka_error().map(KafkaError::code).unwrap_or_else(|| match error.kind() {
        _ if error.is_transient() => retry.code(),
        ErrorKind::Closed => retry.code(),
        ErrorKind::Storage => ResponseError::KafkaStorageError.code(),
        ErrorKind::QuotaExceeded => KafkaError::PolicyViolation.code(),
        ErrorKind::MessageSizeExceeded => KafkaError::MessageTooLarge.code(),
        _ => KafkaError::InvalidRequest.code(),
    })
}

/// For a request to a partition.
pub(super) fn code<T>(result: &Result<T>) -> i16 {
    code_or(result, ResponseError::NotLeaderOrFollower)
}

pub(super) fn group_code<T>(result: &Result<T>) -> i16 {
    code_or(result, ResponseError::CoordinatorLoadInProgress)
}

pub(super) fn message<T>(result: &Result<T>) -> Option<StrBytes> {
    result.as_ref().err().map(|error| excerpt(error.text()).into())
}
