//! Links to queues, topics and subscriptions.

mod receiver;
mod sender;
mod settling;

use fe2o3_amqp_types::performatives::Attach;
pub(super) use receiver::BusReceiver;
pub(super) use sender::BusSender;
pub(super) use settling::{Unsettled, with_changes};

use super::attach::number_property;
use crate::bus::endpoint::Kind;
use crate::error::{Result, ensure};

const ENTITY_TYPE: &str = "com.microsoft:entity-type";
const QUEUE_TYPE: i64 = 0;
const TOPIC_TYPE: i64 = 1;
const SUBSCRIPTION_TYPE: i64 = 2;

/// A client that is made for one kind of entity says so, and Azure holds it to that.
fn check_entity_type(attach: &Attach, actual: Kind) -> Result<()> {
    let wanted = match number_property(attach, ENTITY_TYPE) {
        Some(QUEUE_TYPE) => Kind::Queue,
        Some(TOPIC_TYPE) => Kind::Topic,
        Some(SUBSCRIPTION_TYPE) => Kind::Subscription,
        _ => return Ok(()),
    };
    ensure!(
        wanted == actual,
        InvalidOperation,
        "Cannot open a {} client for entity type {}. Use the client for that type",
        type_name(wanted),
        type_name(actual)
    );
    Ok(())
}

fn type_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Queue => "Queue",
        Kind::Topic => "Topic",
        Kind::Subscription => "Subscription",
    }
}
