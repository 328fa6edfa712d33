//! Where a broker is and how to get in, as a connection string says.
//!
//! No error quotes the string, since any part of it may be a secret.

use std::fmt;
use std::net::Ipv6Addr;

use super::credential::{Credential, Key};
use crate::error::{Error, Result, ensure, error};
use crate::wire::connection_string::{Part, parts_of};
use crate::wire::signing::token_field;

const TLS_PORT: u16 = 5671;
const PLAIN_PORT: u16 = 5672;
const MAX_HOST_BYTES: usize = 253;
const MAX_STRING_BYTES: usize = 8192;

#[derive(Clone)]
pub(super) struct Server {
    /// A name or an address. One of IPv6 has no brackets.
    pub(super) host: String,
    port: Option<u16>,
    pub(super) uses_tls: bool,
}

impl Server {
    /// Reads `host` or `host:port`, which may be written as a URL without a path.
    pub(super) fn parse(text: &str, uses_tls: bool) -> Result<Server> {
        let text = text.trim();
        let authority = text.split_once("://").map_or(text, |(_scheme, rest)| rest);
        let (host, port) = split_authority(authority.trim_end_matches('/')).ok_or_else(|| {
            error!(
                Argument,
                "the broker's address must be a host and perhaps a port, such as \
                 'shop.servicebus.windows.net'"
            )
        })?;
        Ok(Server { host: host.to_ascii_lowercase(), port, uses_tls })
    }

    pub(super) fn port(&self) -> u16 {
        self.port.unwrap_or(if self.uses_tls { TLS_PORT } else { PLAIN_PORT })
    }

    /// The URL that a token for this path is made out to.
    pub(super) fn audience(&self, path: &str) -> String {
        let scheme = if self.uses_tls { "amqps" } else { "amqp" };
        match self.port {
            Some(_) => format!("{scheme}://{self}/{path}"),
            None => format!("{scheme}://{}/{path}", self.bracketed_host()),
        }
    }

    fn bracketed_host(&self) -> String {
        if self.host.contains(':') { format!("[{}]", self.host) } else { self.host.clone() }
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.bracketed_host(), self.port())
    }
}

fn split_authority(authority: &str) -> Option<(&str, Option<u16>)> {
    let (host, port) = match authority.rsplit_once(':') {
        Some((host, port)) if !authority.ends_with(']') => (host, Some(port.parse().ok()?)),
        _ => (authority, None),
    };
    if let Some(address) = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        return address.parse::<Ipv6Addr>().is_ok().then_some((address, port));
    }
    let is_name = (1..=MAX_HOST_BYTES).contains(&host.len())
        && host.chars().all(|letter| letter.is_ascii_alphanumeric() || ".-_".contains(letter));
    is_name.then_some((host, port))
}

/// All that a client needs to reach a broker.
pub(super) struct Access {
    pub(super) server: Server,
    pub(super) credential: Credential,
    /// The one entity that the credential is for, if it says so.
    pub(super) entity: Option<String>,
}

/// The parts of a connection string, each of which may be missing.
#[derive(Default)]
struct Parts<'a> {
    endpoint: Option<&'a str>,
    key_name: Option<&'a str>,
    key: Option<&'a str>,
    signature: Option<&'a str>,
    entity: Option<&'a str>,
    is_emulator: bool,
}

impl Access {
    pub(super) fn parse(connection_string: &str) -> Result<Access> {
        Parts::read(connection_string.trim()).and_then(Parts::into_access).map_err(|error| {
            Error::new(error.kind(), format!("the connection string is wrong: {}", error.text()))
        })
    }
}

impl<'a> Parts<'a> {
    fn read(text: &'a str) -> Result<Parts<'a>> {
        ensure!(!text.is_empty(), Argument, "it is empty");
        ensure!(
            text.len() <= MAX_STRING_BYTES,
            Argument,
            "it has more than {MAX_STRING_BYTES} bytes"
        );
        ensure!(!text.starts_with(['"', '\'']), Argument, "it is in quotes; take them away");
        let mut parts = Parts::default();
        for part in parts_of(text)? {
            parts.add(part)?;
        }
        Ok(parts)
    }

    fn add(&mut self, Part { position, name, value }: Part<'a>) -> Result<()> {
        let unless_empty = Some(value).filter(|value| !value.is_empty());
        match name.as_str() {
            "endpoint" => self.endpoint = unless_empty,
            "sharedaccesskeyname" => self.key_name = unless_empty,
            "sharedaccesskey" => self.key = unless_empty,
            "sharedaccesssignature" => self.signature = unless_empty,
            "entitypath" => self.entity = unless_empty,
            "usedevelopmentemulator" => {
                self.is_emulator = value.to_ascii_lowercase().parse().map_err(|_| {
                    error!(Argument, "UseDevelopmentEmulator must be true or false")
                })?;
            }
            "transporttype" => {
                ensure!(
                    value.eq_ignore_ascii_case("Amqp"),
                    Argument,
                    "the only TransportType is Amqp, since this client has no WebSockets"
                );
            }
            "authentication" => {
                let advice = "for a managed identity, call Client::connect_with_token";
                return Err(error!(Argument, "it cannot have Authentication=; {advice}"));
            }
            "" => return Err(error!(Argument, "part {position} is not of the form Name=value")),
            // Microsoft's clients also pass over the rest, such as an old string's OperationTimeout.
            _ => {}
        }
        Ok(())
    }

    fn into_access(self) -> Result<Access> {
        let endpoint = self.endpoint.ok_or_else(|| error!(Argument, "it has no Endpoint="))?;
        Ok(Access {
            server: Server::parse(endpoint, !self.is_emulator)?,
            credential: self.credential()?,
            entity: self.entity.map(str::to_owned),
        })
    }

    fn credential(&self) -> Result<Credential> {
        match (self.key_name, self.key, self.signature) {
            (Some(name), Some(secret), None) => {
                Ok(Credential::Key(Key { name: name.to_owned(), secret: secret.to_owned() }))
            }
            (None, None, Some(signature)) => {
                ensure!(
                    token_field(signature, "sig").is_some(),
                    Argument,
                    "a signature has the form 'SharedAccessSignature sr=...&sig=...&se=...&skn=...'"
                );
                Ok(Credential::Signature(signature.to_owned()))
            }
            _ => Err(error!(
                Argument,
                "it needs either both SharedAccessKeyName= and SharedAccessKey=, or else \
                 SharedAccessSignature="
            )),
        }
    }
}
