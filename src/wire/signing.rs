//! Making shared access signatures: the tokens by which a client proves a key.

use std::fmt::Display;
use std::time::{SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use ring::hmac;

pub(super) const SCHEME: &str = "SharedAccessSignature ";

/// A token for the URL `resource` and the paths below it.
pub(super) fn sign(key_name: &str, secret: &str, resource: &str, expires: SystemTime) -> String {
    let encode = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
    let expiry = expires.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let resource = encode(resource);
    let signature = hmac::sign(&signer(secret), signed_text(&resource, expiry).as_bytes());
    let signature = encode(&STANDARD.encode(signature));
    let name = encode(key_name);
    format!("{SCHEME}sr={resource}&sig={signature}&se={expiry}&skn={name}")
}

pub(super) fn signer(secret: &str) -> hmac::Key {
    hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes())
}

/// What a signature covers.
pub(super) fn signed_text(encoded_resource: &str, expiry: impl Display) -> String {
    format!("{encoded_resource}\n{expiry}")
}

/// One of a token's fields, still encoded. `None` if it lacks that, or is no signature.
pub(super) fn token_field<'a>(token: &'a str, name: &str) -> Option<&'a str> {
    let mut fields = token.strip_prefix(SCHEME)?.split('&');
    fields.find_map(|field| field.trim().strip_prefix(name)?.strip_prefix('='))
}
