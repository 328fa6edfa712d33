//! A client of a running server's two APIs: the admin API in ATOM, and the control API in JSON.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use clap::Args;
use hearthbus::{AccessKey, Bytes};
use http_body_util::{BodyExt, Full, Limited};
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::TokioIo;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::Event;
use serde_json::Value;
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::{DEFAULT_PORT, Result};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
const TOKEN_LIFETIME: Duration = Duration::from_secs(300);
const MAX_ANSWER_BYTES: usize = 64 << 20;
const ENTRIES_PER_PAGE: usize = 100;

#[derive(Args)]
pub struct AdminClient {
    /// What serve printed, with the secret if the server has keys
    #[arg(long, value_name = "S", env = "HEARTHBUS_CONNECTION_STRING", hide_env_values = true)]
    connection_string: String,
}

/// One `entry` of an answer, or its `Error`, without the nesting.
#[derive(Default)]
pub struct AtomEntry {
    /// The text of each element, by its name without a prefix.
    texts: BTreeMap<String, String>,
}

impl AtomEntry {
    /// The text of an element as it is printed: a dash if there is no such element.
    pub fn show(&self, element: &str) -> &str {
        self.texts.get(element).map_or("-", String::as_str)
    }
}

struct HttpAnswer {
    status: StatusCode,
    body: Bytes,
}

impl HttpAnswer {
    fn refusal(&self, detail: &str) -> Box<dyn std::error::Error> {
        format!("the server answered {}: {detail}", self.status).into()
    }
}

impl AdminClient {
    /// Fetches every page of the list at `path`.
    pub async fn list(&self, path: &str) -> Result<Vec<AtomEntry>> {
        let mut entries = Vec::new();
        loop {
            let skip = entries.len();
            let target = format!("{path}?$skip={skip}&$top={ENTRIES_PER_PAGE}&$partitions=true");
            let page = self.ask(Method::GET, &target, String::new()).await?;
            let is_last = page.len() < ENTRIES_PER_PAGE;
            entries.extend(page);
            if is_last {
                return Ok(entries);
            }
        }
    }

    /// Updates the entity at `path`, which is percent-encoded, and returns it as it is now.
    pub async fn update(&self, path: &str, body: String) -> Result<Vec<AtomEntry>> {
        self.ask(Method::PUT, path, body).await
    }

    /// Has the server do the work that `path` stands for, however long that takes.
    pub async fn post(&self, path: &str) -> Result<Vec<AtomEntry>> {
        self.ask(Method::POST, path, String::new()).await
    }

    /// Asks the control API. The fields that are null are left out.
    pub async fn control(&self, method: Method, route: &str, fields: Value) -> Result<Value> {
        let (query, body) = match method {
            Method::GET => (as_query(&fields), String::new()),
            _ => (String::new(), fields.to_string()),
        };
        let answer = self.request(method, &format!("$control/{route}?{query}"), body).await?;
        let json: Value = serde_json::from_slice(&answer.body).map_err(|_| {
            format!("the server answered {}, and has no control API", answer.status)
        })?;
        if !answer.status.is_success() {
            return Err(answer.refusal(json["error"].as_str().unwrap_or_default()));
        }
        Ok(json)
    }

    async fn ask(&self, method: Method, target: &str, body: String) -> Result<Vec<AtomEntry>> {
        let answer = self.request(method, target, body).await?;
        let xml = String::from_utf8_lossy(&answer.body);
        if !answer.status.is_success() {
            return Err(answer.refusal(&error_detail(&xml).unwrap_or_default()));
        }
        parse_entries(&xml)
    }

    /// `target` is a path without its first slash, and perhaps a query.
    async fn request(&self, method: Method, target: &str, body: String) -> Result<HttpAnswer> {
        let authority = self.authority()?;
        let patience = if method == Method::POST { Duration::MAX } else { ANSWER_TIMEOUT };
        let request = Request::builder()
            .method(method)
            .uri(format!("/{target}"))
            .header("Host", &authority)
            .header("Authorization", self.token(&authority, target)?)
            // Without this, a PUT would create an entity and not update one.
            .header("If-Match", "*")
            .body(Full::from(body))?;
        timeout(patience, exchange(&authority, request))
            .await
            .unwrap_or_else(|_elapsed| Err("it did not answer in time".into()))
            .map_err(|cause| format!("cannot ask the server at {authority}: {cause}").into())
    }

    /// The server's host and port.
    fn authority(&self) -> Result<String> {
        let (_, url) = self
            .connection_string
            .split(';')
            .filter_map(|part| part.split_once('='))
            .find(|(name, _)| name.trim().eq_ignore_ascii_case("Endpoint"))
            .ok_or("the connection string has no Endpoint=")?;
        let after_scheme = url.rsplit_once("://").map_or(url, |(_scheme, after)| after);
        let authority = after_scheme.trim().trim_end_matches('/');
        // An IPv6 address has colons too, but they are inside its brackets.
        let has_port = authority.contains(':') && !authority.ends_with(']');
        Ok(if has_port { authority.to_owned() } else { format!("{authority}:{DEFAULT_PORT}") })
    }

    /// A shared access signature for the resource that `target` names.
    fn token(&self, authority: &str, target: &str) -> Result<String> {
        let key: AccessKey = self
            .connection_string
            .parse()
            .map_err(|error| format!("the connection string: {error}"))?;
        let path = target.split_once('?').map_or(target, |(path, _query)| path);
        let url = format!("http://{authority}/{path}");
        let resource = percent_decode_str(&url).decode_utf8_lossy();
        Ok(key.shared_access_signature(&resource, SystemTime::now() + TOKEN_LIFETIME))
    }
}

fn as_query(fields: &Value) -> String {
    let given = fields.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    let pairs = given.map(|(name, value)| {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        format!("{name}={}", utf8_percent_encode(&text, NON_ALPHANUMERIC))
    });
    pairs.collect::<Vec<String>>().join("&")
}

/// Makes one request on a connection of its own.
async fn exchange(authority: &str, request: Request<Full<Bytes>>) -> Result<HttpAnswer> {
    let stream = TokioIo::new(TcpStream::connect(authority).await?);
    let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await?;
    tokio::spawn(connection);
    let (head, body) = sender.send_request(request).await?.into_parts();
    let body =
        Limited::new(body, MAX_ANSWER_BYTES).collect().await.map_err(|cause| cause.to_string())?;
    Ok(HttpAnswer { status: head.status, body: body.to_bytes() })
}

/// What the body of a refusal says, if it is the XML that the admin API sends.
fn error_detail(xml: &str) -> Option<String> {
    let mut error = parse_entries(xml).ok()?.pop()?;
    error.texts.remove("Detail")
}

fn parse_entries(xml: &str) -> Result<Vec<AtomEntry>> {
    let mut reader = quick_xml::Reader::from_str(xml);
    let mut entries = Vec::new();
    // The text since the last element ended.
    let mut text = String::new();
    loop {
        match reader.read_event()? {
            Event::Start(start) if matches!(start.local_name().into_inner(), "entry" | "Error") => {
                entries.push(AtomEntry::default());
            }
            Event::Text(part) => text += &part.xml10_content(),
            Event::GeneralRef(reference) => {
                text += resolve_xml_entity(&reference.xml10_content()).unwrap_or(" ");
            }
            Event::End(end) => {
                let element_text = std::mem::take(&mut text);
                // A feed's own elements come before its first entry, and are of no interest.
                if let Some(entry) = entries.last_mut() {
                    entry.texts.insert(end.local_name().into_inner().to_owned(), element_text);
                }
            }
            Event::Eof => return Ok(entries),
            _ => {}
        }
    }
}
