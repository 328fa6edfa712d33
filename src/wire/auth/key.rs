//! Shared access keys, and the connection strings that hold them.

use std::fmt;
use std::str::FromStr;

use ring::hmac;

use crate::error::{Error, Result, ensure, error};
use crate::wire::connection_string::{Part, parts_of};
use crate::wire::signing::signer;

/// The most characters in the name or the secret of a key.
const LONGEST_TEXT: usize = 256;

/// What a key lets its holder do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Right {
    /// Send and schedule.
    Send,
    /// Receive, settle, and change a subscription's rules over AMQP.
    Listen,
    /// Send, listen, and administer entities.
    Manage,
}

impl Right {
    const ALL: [Right; 3] = [Right::Manage, Right::Send, Right::Listen];

    /// The right as Azure writes it, and as it is stored.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Right::Send => "Send",
            Right::Listen => "Listen",
            Right::Manage => "Manage",
        }
    }

    pub(crate) fn parse(name: &str) -> Result<Right> {
        let is_named = |right: &Right| right.name().eq_ignore_ascii_case(name.trim());
        let found = Right::ALL.into_iter().find(is_named);
        found.ok_or_else(|| error!(Argument, "the rights are Send, Listen and Manage"))
    }
}

/// A shared access key. Printing it never shows its secret.
///
/// It parses from a connection string, which may also have `Rights=Send,Listen`.
#[derive(Clone)]
#[must_use]
pub struct AccessKey {
    pub(crate) name: String,
    pub(crate) secret: String,
    pub(crate) rights: Vec<Right>,
    pub(crate) entity: Option<String>,
}

impl AccessKey {
    /// A key with every right to the whole namespace. The name and the secret each have 1 to 256
    /// printable ASCII characters, and no space or `;`.
    pub fn new(name: impl Into<String>, secret: impl Into<String>) -> AccessKey {
        AccessKey {
            name: name.into(),
            secret: secret.into(),
            rights: Right::ALL.into(),
            entity: None,
        }
    }

    /// Gives it these rights, in place of those that it had.
    pub fn with_rights(self, rights: impl IntoIterator<Item = Right>) -> AccessKey {
        AccessKey { rights: rights.into_iter().collect(), ..self }
    }

    /// Makes it a key for just this queue, topic or hub, with its subscriptions, groups and dead letters.
    pub fn with_entity(self, entity: impl Into<String>) -> AccessKey {
        AccessKey { entity: Some(entity.into()), ..self }
    }

    /// The key's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let is_plain = |text: &str| {
            (1..=LONGEST_TEXT).contains(&text.len())
                && text.chars().all(|c| c.is_ascii_graphic() && c != ';')
        };
        ensure!(
            is_plain(&self.name) && is_plain(&self.secret),
            Argument,
            "a key's name and secret must each have 1 to {LONGEST_TEXT} printable ASCII characters, and \
             no space or ';'"
        );
        let is_entity = |path: &str| crate::name::check_path("", path).is_ok();
        ensure!(
            self.entity.as_deref().is_none_or(is_entity),
            Argument,
            "the entity of the key '{}' is not the name of a queue, topic or hub",
            self.name
        );
        ensure!(!self.rights.is_empty(), Argument, "the key '{}' has no rights", self.name);
        Ok(())
    }

    pub(crate) fn connection_string(&self, authority: &str) -> String {
        let entity = self.entity.as_ref().map(|path| format!(";EntityPath={path}"));
        format!(
            "Endpoint=sb://{authority};SharedAccessKeyName={};SharedAccessKey={};\
             UseDevelopmentEmulator=true{}",
            self.name,
            self.secret,
            entity.unwrap_or_default()
        )
    }

    pub(super) fn signer(&self) -> hmac::Key {
        signer(&self.secret)
    }

    /// Compares two keys that the endpoint knows. The time that it takes depends on the secrets, so
    /// it must not be given a client's guess.
    pub(super) fn is_same_as(&self, other: &AccessKey) -> bool {
        self.name == other.name
            && self.secret == other.secret
            && self.rights == other.rights
            && self.entity == other.entity
    }

    /// Compares signatures, so that the time it takes says nothing of the secret.
    pub(super) fn has_secret(&self, secret: &str) -> bool {
        let expected = hmac::sign(&self.signer(), self.secret.as_bytes());
        hmac::verify(&self.signer(), secret.as_bytes(), expected.as_ref()).is_ok()
    }
}

impl FromStr for AccessKey {
    type Err = Error;

    /// No error quotes the text, since any part of it may be the secret.
    fn from_str(text: &str) -> Result<AccessKey> {
        let mut key = AccessKey::new("", "");
        for Part { position, name, value } in parts_of(text)? {
            match name.as_str() {
                "sharedaccesskeyname" => key.name = value.to_owned(),
                "sharedaccesskey" => key.secret = value.to_owned(),
                "entitypath" => key.entity = Some(value.to_owned()),
                "rights" => {
                    key.rights = value.split(',').map(Right::parse).collect::<Result<_>>()?
                }
                "endpoint" | "usedevelopmentemulator" | "transporttype" => {}
                _ => {
                    return Err(error!(
                        Argument,
                        "part {position} is none of Endpoint, SharedAccessKeyName, SharedAccessKey, \
                         EntityPath and Rights"
                    ));
                }
            }
        }
        ensure!(
            !key.name.is_empty() && !key.secret.is_empty(),
            Argument,
            "a key needs both SharedAccessKeyName= and SharedAccessKey="
        );
        key.validate()?;
        Ok(key)
    }
}

impl fmt::Debug for AccessKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AccessKey")
            .field("name", &self.name)
            .field("rights", &self.rights)
            .field("entity", &self.entity)
            .finish_non_exhaustive()
    }
}
