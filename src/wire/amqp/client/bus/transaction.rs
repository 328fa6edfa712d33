//! A transaction on a remote broker. It has a coordinator to itself, and ends with that link.

use std::sync::Arc;

use bytes::Bytes;

use crate::bus::remote::{Enlistment, RemoteTransaction};
use crate::error::{Result, error};
use crate::wait::Reply;
use crate::wire::amqp::client::attaches;
use crate::wire::amqp::client::broker::{Link, RemoteBroker, Repeat};
use crate::wire::amqp::client::node::lacks;
use crate::wire::amqp::codes::descriptor::{DECLARE, DISCHARGE, VALUE};
use crate::wire::amqp::message::sending::Parcel;
use crate::wire::amqp::values::{Value, described, encode, list};

pub(crate) struct AmqpTransaction {
    /// It comes first, so that the link is closed before the connection may be.
    coordinator: Link,
    broker: Arc<RemoteBroker>,
    id: Bytes,
    is_discharged: bool,
}

impl AmqpTransaction {
    pub(crate) async fn declare(broker: &Arc<RemoteBroker>) -> Result<AmqpTransaction> {
        let attempt = || async {
            let coordinator = broker.open_link(Vec::new(), attaches::for_coordinator()).await?;
            let id = coordinator.post(command(DECLARE, list([])))?.get().await?;
            if id.is_empty() {
                return Err(lacks("txn-id"));
            }
            Ok(AmqpTransaction { coordinator, broker: broker.clone(), id, is_discharged: false })
        };
        broker.call(Repeat::Always, attempt).await
    }

    fn discharge(&self, fails: bool) -> Parcel {
        command(DISCHARGE, list([self.id.clone().into(), fails.into()]))
    }

    fn check_alive(&self) -> Result<()> {
        let Some(cause) = self.coordinator.failure() else { return Ok(()) };
        Err(error!(
            ServiceCommunicationProblem,
            "the transaction was rolled back, because {}. Start a new one",
            cause.text()
        ))
    }
}

fn command(descriptor: u64, fields: Value) -> Parcel {
    Parcel::single(encode(&described(VALUE, described(descriptor, fields))))
}

impl RemoteTransaction for AmqpTransaction {
    fn enlist(&self) -> Result<Enlistment> {
        self.check_alive()?;
        let connection_id = self.coordinator.connection_id();
        Ok(Enlistment { transaction_id: self.id.clone(), connection_id, via: None })
    }

    fn commit(mut self: Box<Self>) -> Reply<'static, ()> {
        Reply::new(async move {
            self.check_alive()?;
            self.is_discharged = true;
            let fails = false;
            let committing = self.coordinator.send(self.discharge(fails), None);
            self.broker.in_time_or_in_doubt(committing).await
        })
    }
}

impl Drop for AmqpTransaction {
    /// If the discharge cannot leave, the end of the link rolls back too.
    fn drop(&mut self) {
        if !self.is_discharged {
            let fails = true;
            let _ = self.coordinator.post(self.discharge(fails));
        }
    }
}
