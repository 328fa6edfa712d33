//! What a client proves its rights with, and the tokens that come of it.

use std::error::Error as StdError;
use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use futures_util::future::BoxFuture;

use crate::error::{Error, Result, error};
use crate::time::hours;
use crate::wire::signing::{SCHEME, sign, token_field};

/// A token that a callback of [`Client::connect_with_token`](crate::Client::connect_with_token) has
/// fetched. Printing it never shows its secret.
#[derive(Clone)]
pub struct AccessToken {
    pub(super) secret: String,
    pub(super) expires_on: SystemTime,
}

impl AccessToken {
    /// A token from Microsoft Entra ID, or a whole shared access signature.
    pub fn new(secret: impl Into<String>, expires_on: SystemTime) -> AccessToken {
        AccessToken { secret: secret.into(), expires_on }
    }

    /// Its type, as the broker is told it.
    pub(super) fn type_name(&self) -> &'static str {
        if self.secret.starts_with(SCHEME) { "servicebus.windows.net:sastoken" } else { "jwt" }
    }

    /// A broker may quote the token that it refuses.
    pub(super) fn hide_in(&self, error: Error) -> Error {
        let secret = token_field(&self.secret, "sig").unwrap_or(&self.secret);
        if secret.is_empty() || !error.text().contains(secret) {
            return error;
        }
        Error::new(error.kind(), error.text().replace(secret, "<secret>"))
    }
}

impl fmt::Debug for AccessToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AccessToken").field("expires_on", &self.expires_on).finish_non_exhaustive()
    }
}

pub(super) type CallbackResult = Result<AccessToken, Box<dyn StdError + Send + Sync>>;
pub(super) type TokenCallback =
    dyn Fn(&'static str) -> BoxFuture<'static, CallbackResult> + Send + Sync;

#[derive(Clone)]
pub(super) enum Credential {
    Key(Key),
    /// A signature that was made elsewhere, and so cannot be renewed.
    Signature(String),
    Callback(Arc<TokenCallback>),
}

#[derive(Clone)]
pub(super) struct Key {
    pub(super) name: String,
    pub(super) secret: String,
}

/// Which of Azure's services a token is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Service {
    Bus,
    Hubs,
}

impl Service {
    fn scope(self) -> &'static str {
        match self {
            Service::Bus => "https://servicebus.azure.net/.default",
            Service::Hubs => "https://eventhubs.azure.net/.default",
        }
    }
}

impl Credential {
    pub(super) fn is_renewable(&self) -> bool {
        !matches!(self, Credential::Signature(_))
    }

    pub(super) async fn token(&self, audience: &str, service: Service) -> Result<AccessToken> {
        let in_an_hour = SystemTime::now() + hours(1);
        match self {
            Credential::Key(key) => {
                Ok(AccessToken::new(sign(&key.name, &key.secret, audience, in_an_hour), in_an_hour))
            }
            // The broker goes by the expiry inside the signature.
            Credential::Signature(signature) => Ok(AccessToken::new(signature, in_an_hour)),
            // The error is transient, so that a processor outlives a hiccup of the token's issuer.
            Credential::Callback(fetch) => fetch(service.scope())
                .await
                .map_err(|cause| error!(GeneralError, "the token callback failed: {cause}")),
        }
    }
}
