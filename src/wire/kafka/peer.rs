//! One client, and what all of its requests share: access, and errors as codes.

use std::sync::Arc;

use kafka_protocol::ResponseError;
use kafka_protocol::protocol::StrBytes;

use crate::error::{Error, ErrorKind, KafkaError, Result, ensure, error, excerpt};
use crate::hub::Hub;
use crate::hub::kafka::Cluster;
use crate::tier::{KIB, MIB};
use crate::wire::auth::access::{Permissions, Target};
use crate::wire::auth::key::Right;
use crate::wire::server::listener::EndpointState;

/// The one broker's id.
pub(super) const BROKER: i32 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Login {
    Unasked,
    /// The next frame is SASL's own bytes, as the first version of the handshake has it.
    AwaitsRawBytes,
    Failed,
}

/// How a request ends.
#[derive(Clone, Copy)]
pub(super) enum Ending {
    Answer,
    Silence,
    /// The only way to tell a producer that wants no answer of a failure.
    Close,
}

pub(super) struct Peer {
    pub(super) endpoint: Arc<EndpointState>,
    pub(super) permissions: Permissions,
    pub(super) login: Login,
    /// Of the present request.
    pub(super) version: i16,
    pub(super) client_id: StrBytes,
    pub(super) ending: Ending,
}

impl Peer {
    pub(super) fn new(endpoint: Arc<EndpointState>) -> Peer {
        let (permissions, client_id) = (Permissions::new(&endpoint), StrBytes::default());
        Peer {
            endpoint,
            permissions,
            login: Login::Unasked,
            version: 0,
            client_id,
            ending: Ending::Answer,
        }
    }

    /// Well above a batch's limit, so that a record which is too large gets its own error.
    pub(super) fn max_request_bytes(&self) -> usize {
        let batch_bytes = self.cluster().map_or(0, |own| own.batch_limits().0);
        if self.permissions.is_admitted() { (batch_bytes + MIB).max(32 * MIB) } else { 64 * KIB }
    }

    pub(super) fn cluster(&self) -> Result<Cluster> {
        self.endpoint.namespace.kafka()
    }

    /// The cluster, if the client has one of the rights to the topic.
    pub(super) fn allowed(&self, topic: &str, rights: &[Right]) -> Result<Cluster> {
        let checked = self.permissions.check(Target::entity(topic), rights);
        checked.map_err(|denied| {
            error!(InvalidOperation / TopicAuthorizationFailed, "{}", denied.0)
        })?;
        self.cluster()
    }

    pub(super) fn hub(&self, topic: &str, rights: &[Right]) -> Result<Arc<Hub>> {
        self.allowed(topic, rights)?.hubs().find(topic)
    }

    /// Groups span the namespace, so whoever may read some topic may take part in any.
    pub(super) fn groups(&self) -> Result<Cluster> {
        let may_read = |hub: &Arc<Hub>| {
            self.permissions.check(Target::entity(&hub.name), &[Right::Listen]).is_ok()
        };
        self.all_groups(Right::Listen).or_else(|denied| {
            self.cluster().ok().filter(|own| own.hubs().all().iter().any(may_read)).ok_or(denied)
        })
    }

    /// Looking at groups or deleting them takes a right to the whole namespace.
    pub(super) fn all_groups(&self, right: Right) -> Result<Cluster> {
        let checked = self.permissions.check(Target::entity(""), &[right]);
        checked.map_err(|denied| {
            error!(InvalidOperation / GroupAuthorizationFailed, "{}", denied.0)
        })?;
        self.cluster()
    }

    pub(super) fn host(&self) -> (StrBytes, i32) {
        (self.endpoint.options.public_host().into(), self.endpoint.address.port().into())
    }
}

pub(super) fn partition_of(index: i32) -> Result<usize> {
    index
        .try_into()
        .map_err(|_| error!(Argument / UnknownTopicOrPartition, "there is no partition {index}"))
}

/// Refuses a name that Kafka itself does not allow, so that a client does not wait for it to appear.
pub(super) fn check_topic_name(name: &str) -> Result<()> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    ensure!(
        name.chars().all(is_allowed) && !matches!(name, "" | "." | ".."),
        Argument / InvalidTopicException,
        "'{}' is not a topic's name; use ASCII letters, digits, '.', '_' and '-'",
        excerpt(name)
    );
    Ok(())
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
    result.as_ref().err().map(|error| excerpt(error.text_for_clients()).into())
}
