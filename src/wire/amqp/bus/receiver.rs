//! Links on which the client receives from a queue or subscription.

use std::time::Duration;

use fe2o3_amqp_types::definitions::SenderSettleMode;
use fe2o3_amqp_types::performatives::Attach;
use futures_util::FutureExt;

use super::{Unsettled, check_entity_type};
use crate::bus::{ReceiveMode, ReceivedMessage, Receiver, SessionReceiver, Sessions};
use crate::error::{ErrorKind, Result, error};
use crate::wire::amqp::attach::{filter_value, has_filter_like, number_property};
use crate::wire::amqp::codes::name::{SESSION_FILTER, SESSION_LOCKED_UNTIL, TIMEOUT};
use crate::wire::amqp::dialect::Dialect;
use crate::wire::amqp::dotnet::{tag_of, ticks_of};
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::machine::{LinkId, LinkTerms, OutgoingDelivery};
use crate::wire::amqp::message::encode_message;
use crate::wire::amqp::peer::{AmqpPeer, Fetch, FetchJob, LinkKind};

const NON_EXCLUSIVE_SESSION_FILTER: &str = "non-exclusive-session-filter";

/// Azure is late to tell a waiting receiver that its session is lost, and clients rely on that.
const LOST_SESSION_GRACE: Duration = Duration::from_secs(5);

pub(crate) enum BusReceiver {
    Plain(Receiver),
    Session(SessionReceiver),
}

/// Which session a link asks for.
enum WantedSession {
    Named(String),
    Next { max_wait: Option<Duration> },
}

impl AmqpPeer {
    pub(crate) fn open_bus_receiver(
        &mut self,
        id: LinkId,
        path: &str,
        attach: &Attach,
    ) -> Result<(), AmqpError> {
        let mode = match attach.snd_settle_mode {
            SenderSettleMode::Settled => ReceiveMode::ReceiveAndDelete,
            SenderSettleMode::Unsettled | SenderSettleMode::Mixed => ReceiveMode::PeekLock,
        };
        check_entity_type(attach, self.namespace().entity_facts(path)?.kind)?;
        self.transactions.check_may_receive(id, path)?;
        self.transactions.note_entity(id, path);
        match WantedSession::of(attach)? {
            None => {
                let receiver = self.namespace().create_receiver_with_mode(path, mode)?;
                receiver.check_link()?;
                let kind = LinkKind::BusReceiver(BusReceiver::Plain(receiver));
                self.accept(id, kind, LinkTerms::for_receiver());
            }
            Some(wanted) => {
                let sessions = self.namespace().sessions_with_mode(path, mode)?;
                self.spawn_for_link(id, wanted.lock_in(sessions), move |peer, session| {
                    peer.accept_session_link(id, session);
                });
            }
        }
        Ok(())
    }

    /// The answer tells the client which session it has, and for how long.
    fn accept_session_link(&mut self, id: LinkId, session: SessionReceiver) {
        let terms = LinkTerms::for_receiver()
            .with_property(SESSION_LOCKED_UNTIL, ticks_of(session.session_locked_until()))
            .with_filter(SESSION_FILTER, session.session_id().to_owned());
        self.accept(id, LinkKind::BusReceiver(BusReceiver::Session(session)), terms);
    }
}

impl WantedSession {
    /// It answers `None` for a link that asks for no session.
    fn of(attach: &Attach) -> Result<Option<WantedSession>, AmqpError> {
        if has_filter_like(attach, NON_EXCLUSIVE_SESSION_FILTER) {
            return Err(AmqpError::unsupported(
                "hearthbus has no non-exclusive sessions; accept the session exclusively",
            ));
        }
        match filter_value(attach, SESSION_FILTER) {
            None => Ok(None),
            Some(serde_amqp::Value::String(id)) => Ok(Some(WantedSession::Named(id.clone()))),
            Some(serde_amqp::Value::Null) => {
                let max_wait = number_property(attach, TIMEOUT)
                    .map(|millis| Duration::from_millis(millis.max(0) as u64));
                Ok(Some(WantedSession::Next { max_wait }))
            }
            Some(_) => Err(error!(Argument, "a session id must be a string").into()),
        }
    }

    async fn lock_in(self, sessions: Sessions) -> Result<SessionReceiver> {
        match self {
            WantedSession::Named(id) => sessions.accept_session(&id).await,
            WantedSession::Next { max_wait: Some(max_wait) } => {
                sessions.accept_next_session_with_max_wait_time(max_wait).await
            }
            WantedSession::Next { max_wait: None } => sessions.accept_next_session().await,
        }
    }
}

impl BusReceiver {
    fn receiver(&self) -> &Receiver {
        match self {
            BusReceiver::Plain(receiver) => receiver,
            BusReceiver::Session(session) => session,
        }
    }

    pub(crate) fn check_link(&self) -> Result<()> {
        self.receiver().check_link()
    }

    pub(crate) fn fetch(&self, fetch: Fetch) -> FetchJob {
        let receiver = self.receiver().clone();
        async move {
            let received = receiver.read_ahead(fetch.max_count, fetch.max_wait()).await;
            if let Err(error) = &received
                && error.kind() == ErrorKind::SessionLockLost
                && fetch.waits
            {
                tokio::time::sleep(LOST_SESSION_GRACE).await;
            }
            let deliver = |message| delivery_of(message, &receiver, fetch.dialect);
            Ok(received?.into_iter().map(deliver).collect())
        }
        .boxed()
    }
}

fn delivery_of(
    message: ReceivedMessage,
    receiver: &Receiver,
    dialect: Dialect,
) -> OutgoingDelivery<Unsettled> {
    OutgoingDelivery {
        tag: message.lock_token().map_or(dialect.blank_tag(), tag_of),
        payload: encode_message(&message, dialect),
        messages: Some(Unsettled::new(receiver, [message])),
        is_final: false,
    }
}
