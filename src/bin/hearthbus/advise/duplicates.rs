//! The entities on which a retry can pass duplicate detection.

use hearthbus::Namespace;

use crate::Result;

pub const DANGER: &str = "A message id is a duplicate only under the same partition key, so a \
    retry under another key is delivered twice.";

const STABLE_ID: &str = "Give each message an id that stays the same on every retry.";
const STABLE_KEY: &str = "Send every retry with the partition key of the first try, or never set a \
    key. A key made from a time, a host name or a random number breaks this.";
const STABLE_SESSION: &str =
    "Send every retry with the session id of the first try, since that is its partition key.";
const BATCH_BY_KEY: &str = "Put only one key's messages in a batch or a transaction. A message \
    without a key has its id as its key, and must go alone.";
const BATCH_BY_SESSION: &str = "Put only one session's messages in a batch or a transaction.";

/// A partitioned queue or topic with duplicate detection.
pub struct DuplicateTrap {
    pub namespace: String,
    pub kind: &'static str,
    pub name: String,
    pub fragments: usize,
    pub senders_must: [&'static str; 3],
}

pub fn find(namespace: &Namespace) -> Result<Vec<DuplicateTrap>> {
    let trap = |kind, name: &str, fragments, has_sessions| DuplicateTrap {
        namespace: namespace.name().to_owned(),
        kind,
        name: name.to_owned(),
        fragments,
        senders_must: match has_sessions {
            true => [STABLE_ID, STABLE_SESSION, BATCH_BY_SESSION],
            false => [STABLE_ID, STABLE_KEY, BATCH_BY_KEY],
        },
    };
    let mut traps = Vec::new();
    for queue in namespace.list_queues()? {
        if queue.is_partitioned() && queue.duplicate_detection().is_some() {
            traps.push(trap(
                "queue",
                queue.name(),
                queue.partition_count(),
                queue.requires_session(),
            ));
        }
    }
    for topic in namespace.list_topics()? {
        if topic.is_partitioned() && topic.duplicate_detection().is_some() {
            let subscriptions = namespace.list_subscriptions(topic.name())?;
            let has_sessions =
                subscriptions.iter().any(|subscription| subscription.requires_session());
            traps.push(trap("topic", topic.name(), topic.partition_count(), has_sessions));
        }
    }
    Ok(traps)
}
