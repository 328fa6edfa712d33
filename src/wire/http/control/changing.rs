//! Purging messages, and resubmitting dead letters.

use std::time::Duration;

use serde_json::{Value, json};

use super::fields::Fields;
use crate::bus::{ReceiveMode, ReceivedMessage, Receiver};
use crate::error::{Error, ErrorKind, Result, ensure};
use crate::namespace::Namespace;
use crate::wait::Reply;

const PURGE_STEP: usize = 1000;

/// It receives and deletes, which works on a partitioned entity too. So a message that is locked,
/// deferred or scheduled stays, as does one of a session that is held.
struct Purge {
    max: usize,
    deleted: usize,
}

pub(super) fn purge(namespace: &Namespace, mut fields: Fields) -> Reply<'_, Value> {
    Reply::new(async move {
        let entity: String = fields.required("entity")?;
        let is_of_dead_letters = fields.optional("dead_letters")?.unwrap_or(false);
        let max = fields.max(usize::MAX, usize::MAX)?;
        fields.finish()?;
        let is_hub = namespace.get_hub(&entity).is_ok();
        ensure!(!is_hub, InvalidOperation, "a hub keeps its events until their retention ends");
        let held = || {
            let counts = namespace.counts(&entity)?;
            let kept = counts.active() + counts.scheduled();
            Ok::<usize, Error>(if is_of_dead_letters { counts.dead_letter() } else { kept })
        };
        let suffix = if is_of_dead_letters { "/$DeadLetterQueue" } else { "" };

        // The count at the start is a limit too, so that a busy sender cannot keep this going.
        let mut purge = Purge { max: max.min(held()?), deleted: 0 };
        if let Err(error) = purge.run(namespace, &format!("{entity}{suffix}")).await {
            let text = format!("after deleting {} messages: {}", purge.deleted, error.text());
            return Err(Error::new(error.kind(), text));
        }
        Ok(json!({ "deleted": purge.deleted, "left": held()? }))
    })
}

impl Purge {
    async fn run(&mut self, namespace: &Namespace, path: &str) -> Result<()> {
        let mode = ReceiveMode::ReceiveAndDelete;
        let Ok(sessions) = namespace.sessions_with_mode(path, mode) else {
            return self.drain(&namespace.create_receiver_with_mode(path, mode)?).await;
        };
        for id in sessions.list_sessions().await? {
            match sessions.accept_session(&id).await {
                Ok(session) => self.drain(&session).await?,
                Err(error) if error.kind() == ErrorKind::SessionCannotBeLocked => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    async fn drain(&mut self, receiver: &Receiver) -> Result<()> {
        while self.deleted < self.max {
            let wanted = PURGE_STEP.min(self.max - self.deleted);
            match receiver.read_ahead(wanted, Duration::ZERO).await?.len() {
                0 => break,
                count => self.deleted += count,
            }
            // The other connections of this thread get their turn.
            tokio::task::yield_now().await;
        }
        Ok(())
    }
}

pub(super) fn resubmit(namespace: &Namespace, mut fields: Fields) -> Reply<'_, Value> {
    Reply::new(async move {
        let entity: String = fields.required("entity")?;
        let only: Option<u64> = fields.optional("sequence_number")?;
        let max = fields.max(usize::MAX, usize::MAX)?;
        fields.finish()?;
        let max = if only.is_some() { 1 } else { max };
        let pick = |message: &ReceivedMessage| {
            only.is_none_or(|number| number == message.sequence_number() as u64)
        };
        let resubmitted = namespace.resubmit_dead_letters_where(&entity, max, pick).await?;
        Ok(json!({ "resubmitted": resubmitted }))
    })
}
