//! Presenting a token for a link, and another before that expires.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::attaches;
use super::background::StopOnDrop;
use super::broker::{Claim, Connection, RemoteBroker};
use super::credential::AccessToken;
use super::node::NodeRequest;
use super::wire::Channel;
use crate::error::{Error, ErrorKind, Result};
use crate::shield::report;

const TOKEN_NODE: &str = "$cbs";
const LEAST_RENEWAL_PAUSE: Duration = Duration::from_millis(100);

impl RemoteBroker {
    /// Presents a token, and renews it until the result is dropped.
    pub(super) async fn keep_claim(
        self: &Arc<Self>,
        connection: &Arc<Connection>,
        claim: Claim,
    ) -> Result<Option<StopOnDrop>> {
        // The link has yet to be asked for, so nothing of the caller's is in doubt.
        let presented = self.present(connection, &claim).await;
        let expires_on = presented.map_err(|error| Error::new(error.kind(), error.text()))?;
        if !self.access.credential.is_renewable() {
            return Ok(None);
        }
        let renewal = self.clone().renew(connection.clone(), claim, expires_on);
        Ok(Some(StopOnDrop(self.background.spawn(renewal).abort_handle())))
    }

    /// It runs in the background, because a user's callback may need a runtime.
    pub(super) async fn fetch_token(&self, claim: &Claim) -> Result<AccessToken> {
        let credential = self.access.credential.clone();
        let audience = self.access.server.audience(&claim.address);
        let service = claim.service;
        self.background.run(async move { credential.token(&audience, service).await }).await
    }

    /// Tells when the token expires.
    async fn present(
        self: &Arc<Self>,
        connection: &Connection,
        claim: &Claim,
    ) -> Result<SystemTime> {
        let token = self.fetch_token(claim).await?;
        let wire = connection.wire.clone();
        let open = |_| async move { Channel::open(&wire, attaches::for_node(TOKEN_NODE)).await };
        let node = self.reopen(&connection.token_node, open).result().await?;
        let expiry_seconds =
            token.expires_on.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let request = NodeRequest::new("put-token", token.secret.as_str().into())
            .with("type", token.type_name())
            .with("name", self.access.server.audience(&claim.address))
            .with("expiration", expiry_seconds.to_string());
        request.ask(&node).await.map_err(|error| token.hide_in(error))?;
        Ok(token.expires_on)
    }

    /// Each try comes halfway to the expiry, whether the last one failed or brought the same token.
    /// Once the token has expired the broker ends the link, and the next link starts afresh.
    async fn renew(
        self: Arc<Self>,
        connection: Arc<Connection>,
        claim: Claim,
        mut expires_on: SystemTime,
    ) {
        while let Ok(remaining) = expires_on.duration_since(SystemTime::now()) {
            self.clock.sleep((remaining / 2).max(LEAST_RENEWAL_PAUSE)).await;
            if !connection.wire.is_alive() {
                return;
            }
            let renewed = self.before(self.deadline(), self.present(&connection, &claim)).await;
            match renewed.unwrap_or_else(|| Err(self.no_answer(ErrorKind::ServiceTimeout))) {
                Ok(later) => expires_on = later,
                Err(error) => {
                    report!(warn, target: "hearthbus", entity = claim.address, %error, "a token was not renewed");
                }
            }
        }
    }
}
