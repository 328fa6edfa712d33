//! Queues, topics and subscriptions of a remote broker.

mod management;
mod receiver;
mod sender;
mod session;
mod sessions;
mod settling;
mod transaction;

pub(super) use receiver::AmqpReceiver;
pub(super) use sender::AmqpSender;
pub(super) use sessions::AmqpSessions;
pub(super) use transaction::AmqpTransaction;

use super::broker::Claim;
use super::credential::Service;

fn claim_on(address: &str) -> Claim {
    Claim { address: address.to_owned(), service: Service::Bus }
}
