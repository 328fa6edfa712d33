//! One client's connection: its login, its present request, and what it may reach.

use std::sync::Arc;

use kafka_protocol::messages::BrokerId;
use kafka_protocol::protocol::StrBytes;

use crate::error::{Result, error};
use crate::hub::kafka::Cluster;
use crate::hub::kafka::endpoint::{BatchLimits, KafkaTopic};
use crate::tier::{KIB, MIB};
use crate::wire::auth::access::{AccessTarget, Permissions};
use crate::wire::auth::key::Right;
use crate::wire::server::listener::EndpointState;

/// The id of the only broker.
pub(super) const BROKER: BrokerId = BrokerId(0);

/// Either of these rights lets a client see a topic and its configs.
pub(super) const SEND_OR_LISTEN: &[Right] = &[Right::Send, Right::Listen];

/// The limit on a request from a client that has yet to log in.
const MAX_GREETING_BYTES: usize = 64 * KIB;
/// Once a client has logged in, the limit on its requests is at least this.
const MIN_REQUEST_LIMIT: usize = 32 * MIB;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SaslState {
    /// The next frame is a request, whether or not the client has logged in.
    Idle,
    /// The next frame is SASL's own bytes, as the first version of the handshake has it.
    AwaitsRawBytes,
    /// The connection closes once the client has been told.
    Failed,
}

/// How a request ends.
#[derive(Clone, Copy)]
pub(super) enum RequestEnding {
    Answer,
    /// A producer has asked for no answer.
    Silence,
    /// Closing is the only way to tell such a producer of a failure.
    Close,
}

pub(super) struct KafkaConnection {
    pub(super) endpoint: Arc<EndpointState>,
    pub(super) permissions: Permissions,
    pub(super) sasl: SaslState,
    /// The version of the present request.
    pub(super) version: i16,
    /// The client's id in the present request.
    pub(super) client_id: String,
    /// How the present request is to end.
    pub(super) ending: RequestEnding,
}

impl KafkaConnection {
    pub(super) fn new(endpoint: Arc<EndpointState>) -> KafkaConnection {
        KafkaConnection {
            permissions: Permissions::new(&endpoint),
            endpoint,
            sasl: SaslState::Idle,
            version: 0,
            client_id: String::new(),
            ending: RequestEnding::Answer,
        }
    }

    pub(super) fn is_admitted(&self) -> bool {
        self.permissions.is_admitted()
    }

    /// It is well above a batch's limit, so that a record which is too large gets its own error.
    pub(super) fn max_request_bytes(&self) -> usize {
        if !self.is_admitted() {
            return MAX_GREETING_BYTES;
        }
        (self.batch_limits().max_bytes + MIB).max(MIN_REQUEST_LIMIT)
    }

    /// A namespace that is closed, or has no Kafka, allows nothing.
    pub(super) fn batch_limits(&self) -> BatchLimits {
        self.cluster().map(|cluster| cluster.batch_limits()).unwrap_or_default()
    }

    /// The cluster, without a check of the client's rights.
    pub(super) fn cluster(&self) -> Result<Cluster> {
        self.endpoint.namespace.kafka()
    }

    /// The cluster, if the client has one of the rights to the topic.
    pub(super) fn cluster_for_topic(&self, topic: &str, rights: &[Right]) -> Result<Cluster> {
        if let Err(denied) = self.permissions.check(AccessTarget::entity(topic), rights) {
            return Err(error!(InvalidOperation / TopicAuthorizationFailed, "{}", denied.0));
        }
        self.cluster()
    }

    /// The topic, if it exists and the client has one of the rights to it.
    pub(super) fn topic(&self, name: &str, rights: &[Right]) -> Result<KafkaTopic> {
        self.cluster_for_topic(name, rights)?.topic(name)
    }

    /// The topics to which the client has one of the rights, in the order of their names.
    pub(super) fn permitted_topics(&self, rights: &[Right]) -> Vec<KafkaTopic> {
        let mut topics = self.cluster().map(|cluster| cluster.topics()).unwrap_or_default();
        topics.retain(|topic| {
            self.permissions.check(AccessTarget::entity(topic.name()), rights).is_ok()
        });
        topics
    }

    /// The cluster, if the client may take part in groups. Groups span the namespace, so whoever
    /// may read some topic may take part in any.
    pub(super) fn cluster_for_membership(&self) -> Result<Cluster> {
        let checked = self.cluster_for_group_admin(Right::Listen);
        if checked.is_err() && self.may_read_some_topic() {
            return self.cluster();
        }
        checked
    }

    fn may_read_some_topic(&self) -> bool {
        let may_read = |topic: &KafkaTopic| {
            self.permissions.check(AccessTarget::entity(topic.name()), &[Right::Listen]).is_ok()
        };
        self.cluster().is_ok_and(|cluster| cluster.topics().iter().any(may_read))
    }

    /// The cluster, if the client has the right to the whole namespace. Looking at groups and
    /// deleting them take that.
    pub(super) fn cluster_for_group_admin(&self, right: Right) -> Result<Cluster> {
        let whole_namespace = AccessTarget::entity("");
        if let Err(denied) = self.permissions.check(whole_namespace, &[right]) {
            return Err(error!(InvalidOperation / GroupAuthorizationFailed, "{}", denied.0));
        }
        self.cluster()
    }

    pub(super) fn cluster_id(&self) -> StrBytes {
        self.endpoint.namespace.name().to_owned().into()
    }

    /// The host that clients are told to connect to.
    pub(super) fn host(&self) -> StrBytes {
        self.endpoint.options.public_host().into()
    }

    pub(super) fn port(&self) -> i32 {
        self.endpoint.address.port().into()
    }
}
