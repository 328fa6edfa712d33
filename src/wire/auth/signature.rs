//! Shared access signatures: the tokens by which the Azure SDKs prove a key.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use ring::hmac;

use super::access::{Denied, Grant, Permissions, Target};
use super::key::AccessKey;
use crate::error::excerpt;
use crate::wire::server::listener::EndpointState;

const SCHEME: &str = "SharedAccessSignature ";

impl AccessKey {
    /// A token for the URL `resource` and the paths below it, as the SDKs make them.
    pub fn shared_access_signature(&self, resource: &str, expires: SystemTime) -> String {
        let encode = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
        let expiry = expires.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let resource = encode(resource);
        let signature = hmac::sign(&self.signer(), format!("{resource}\n{expiry}").as_bytes());
        let (signature, name) = (encode(&STANDARD.encode(signature)), encode(&self.name));
        format!("{SCHEME}sr={resource}&sig={signature}&se={expiry}&skn={name}")
    }
}

/// The path of a URL. Clients write the same endpoint in many ways, so the host does not count.
pub(crate) fn path_of_url(url: &str) -> &str {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let path = rest.split_once('/').map_or("", |(_, path)| path);
    path.split('?').next().unwrap_or_default().trim_matches('/')
}

/// The path of what is either a URL or a path already.
#[cfg(feature = "amqp")]
pub(crate) fn path_of_address(address: &str) -> &str {
    if address.contains("://") { path_of_url(address) } else { address.trim_matches('/') }
}

impl Permissions {
    /// Adds what a token grants. `target` is what the client wants it for, if it says.
    pub(crate) fn present(
        &mut self,
        endpoint: &EndpointState,
        token: &str,
        target: Option<Target<'_>>,
    ) -> Result<(), Denied> {
        if self.is_checked() { self.add(verify(endpoint, token, target)?) } else { Ok(()) }
    }
}

fn verify(
    endpoint: &EndpointState,
    token: &str,
    target: Option<Target<'_>>,
) -> Result<Grant, Denied> {
    let malformed = || Denied("MalformedToken: it is not a shared access signature".into());
    let fields = token.strip_prefix(SCHEME).ok_or_else(malformed)?;
    let field = |name: &str| {
        let mut values = fields.split('&').filter_map(|own| own.trim().strip_prefix(name));
        values.find_map(|rest| rest.strip_prefix('=')).ok_or_else(malformed)
    };
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let (resource, expiry, name) = (field("sr")?, field("se")?, decode(field("skn")?));
    let signature = STANDARD.decode(decode(field("sig")?)).map_err(|_| malformed())?;
    let signed = format!("{resource}\n{expiry}");

    let keys = endpoint.keys_for(target.map_or("", |target| target.entity));
    let signs = |key: &&AccessKey| {
        key.name == name && hmac::verify(&key.signer(), signed.as_bytes(), &signature).is_ok()
    };
    let key = keys.iter().find(signs);
    let key =
        key.ok_or_else(|| Denied("InvalidSignature: The token has an invalid signature".into()))?;

    let seconds = expiry.parse().map_err(|_| malformed())?;
    let expires = UNIX_EPOCH.checked_add(Duration::from_secs(seconds));
    if expires.is_some_and(|expires| expires <= SystemTime::now()) {
        let text = format!("ExpiredToken: The token is expired. Expiration time: {seconds}");
        return Err(Denied(text));
    }
    // The field holds an encoded URL, whose path may be encoded too.
    let scope = decode(path_of_url(&decode(resource)));
    let grant = Grant { scope, expires, ..Grant::of(key) };
    match target.filter(|target| !grant.covers(*target)) {
        Some(Target { path, .. }) => {
            Err(Denied(format!("InvalidAudience: the token is not for '{}'", excerpt(path))))
        }
        None => Ok(grant),
    }
}
