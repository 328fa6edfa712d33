//! Purging messages, and resubmitting dead letters.

use std::time::Duration;

use serde_json::{Value, json};

use super::fields::Fields;
use crate::bus::{ReceiveMode, ReceivedMessage, Receiver};
use crate::error::{ErrorKind, Result, ensure};
use crate::namespace::Namespace;
use crate::wait::Reply;

const PURGE_STEP: usize = 1000;

/// It receives and deletes, which works on a partitioned entity too. So a message that is locked,
/// deferred or scheduled stays, as does one of a session that is held.
pub(super) fn purge(namespace: &Namespace, mut fields: Fields) -> Reply<'_, Value> {
    Reply::new(async move {
        let entity: String = fields.required("entity")?;
        let is_of_dead_letters = fields.optional("dead_letters")?.unwrap_or(false);
        fields.finish()?;
        let is_hub = namespace.get_hub(&entity).is_ok();
        ensure!(!is_hub, InvalidOperation, "a hub keeps its events until their retention ends");
        // The count at the start is the limit, so that a busy sender cannot keep this going.
        let before = namespace.counts(&entity)?;
        let deleted = if is_of_dead_letters {
            purge_path(namespace, &format!("{entity}/$DeadLetterQueue"), before.dead_letter())
                .await?
        } else {
            purge_path(namespace, &entity, before.active()).await?
        };
        let after = namespace.counts(&entity)?;
        let left = if is_of_dead_letters {
            after.dead_letter()
        } else {
            after.active() + after.scheduled()
        };
        Ok(json!({ "deleted": deleted, "left": left }))
    })
}

async fn purge_path(namespace: &Namespace, path: &str, max: usize) -> Result<usize> {
    let mode = ReceiveMode::ReceiveAndDelete;
    let Ok(sessions) = namespace.sessions_with_mode(path, mode) else {
        return drain(&namespace.create_receiver_with_mode(path, mode)?, max).await;
    };
    let mut deleted = 0;
    for id in sessions.list_sessions().await? {
        match sessions.accept_session(&id).await {
            Ok(session) => deleted += drain(&session, max - deleted).await?,
            Err(error) if error.kind() == ErrorKind::SessionCannotBeLocked => {}
            Err(error) => return Err(error),
        }
    }
    Ok(deleted)
}

async fn drain(receiver: &Receiver, max: usize) -> Result<usize> {
    let mut deleted = 0;
    while deleted < max {
        match receiver.read_ahead(PURGE_STEP.min(max - deleted), Duration::ZERO).await?.len() {
            0 => break,
            count => deleted += count,
        }
        // The other connections of this thread get their turn.
        tokio::task::yield_now().await;
    }
    Ok(deleted)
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
