//! Checking shared access signatures: the tokens by which the Azure SDKs prove a key.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use ring::hmac;

use super::access::{AccessTarget, Denied, Grant, Permissions};
use super::key::AccessKey;
use crate::error::excerpt;
use crate::name::path_of_url;
use crate::wire::server::listener::EndpointState;
use crate::wire::signing::{sign, signed_text, token_field};

impl AccessKey {
    /// A token for the URL `resource` and the paths below it, as the SDKs make them.
    pub fn shared_access_signature(&self, resource: &str, expires: SystemTime) -> String {
        sign(&self.name, &self.secret, resource, expires)
    }
}

impl Permissions {
    /// Adds what a token grants. `target` is what the client wants it for, if it says.
    pub(crate) fn present(
        &mut self,
        endpoint: &EndpointState,
        token: &str,
        target: Option<AccessTarget<'_>>,
    ) -> Result<(), Denied> {
        if self.is_checked() { self.add(verify(endpoint, token, target)?) } else { Ok(()) }
    }
}

/// The fields of a token. Those that are signed stay as the client wrote them.
struct Token<'a> {
    encoded_resource: &'a str,
    /// Seconds since 1970.
    expiry: &'a str,
    key_name: String,
    signature: Vec<u8>,
}

impl<'a> Token<'a> {
    fn parse(text: &'a str) -> Option<Token<'a>> {
        let field = |name| token_field(text, name);
        Some(Token {
            encoded_resource: field("sr")?,
            expiry: field("se")?,
            key_name: decode(field("skn")?),
            signature: STANDARD.decode(decode(field("sig")?)).ok()?,
        })
    }

    fn is_signed_by(&self, key: &AccessKey) -> bool {
        if key.name != self.key_name {
            return false;
        }
        let signed = signed_text(self.encoded_resource, self.expiry);
        hmac::verify(&key.signer(), signed.as_bytes(), &self.signature).is_ok()
    }

    /// Refuses a token that has expired. Gives its expiry, unless that is too far off to hold.
    fn check_expiry(&self) -> Result<Option<SystemTime>, Denied> {
        let seconds = self.expiry.parse().map_err(|_| malformed())?;
        let expires = UNIX_EPOCH.checked_add(Duration::from_secs(seconds));
        if expires.is_some_and(|expires| expires <= SystemTime::now()) {
            let text = format!("ExpiredToken: The token is expired. Expiration time: {seconds}");
            return Err(Denied(text));
        }
        Ok(expires)
    }

    /// The path that the token is for. The field holds an encoded URL, whose path may be encoded too.
    fn scope(&self) -> String {
        decode(path_of_url(&decode(self.encoded_resource)))
    }
}

fn verify(
    endpoint: &EndpointState,
    token: &str,
    target: Option<AccessTarget<'_>>,
) -> Result<Grant, Denied> {
    let token = Token::parse(token).ok_or_else(malformed)?;
    let keys = endpoint.keys_for(target.map_or("", |target| target.entity));
    let Some(key) = keys.into_iter().find(|key| token.is_signed_by(key)) else {
        return Err(Denied("InvalidSignature: The token has an invalid signature".into()));
    };
    let grant = Grant { expires: token.check_expiry()?, scope: token.scope(), key };
    if let Some(target) = target
        && !grant.covers(target)
    {
        let wanted = match target.path {
            "" => "the whole namespace".to_owned(),
            path => format!("'{}'", excerpt(path)),
        };
        return Err(Denied(format!("InvalidAudience: the token is not for {wanted}")));
    }
    Ok(grant)
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn malformed() -> Denied {
    Denied("MalformedToken: it is not a shared access signature".into())
}
