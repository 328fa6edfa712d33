//! `hearthbus set-partitions` and `hearthbus status`, which are clients of the admin API.

use std::collections::BTreeMap;
use std::io::{Write, stdout};
use std::time::{Duration, SystemTime};

use clap::Args;
use hearthbus::{AccessKey, Bytes};
use http_body_util::{BodyExt, Full, Limited};
use hyper::{Method, Request};
use hyper_util::rt::TokioIo;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::Event;
use tokio::net::TcpStream;

use crate::Result;

const PATIENCE: Duration = Duration::from_secs(30);
const MAX_ANSWER_BYTES: usize = 64 << 20;
const PAGE: usize = 100;

/// The text of each element of an entry, by its name without a prefix.
type Entry = BTreeMap<String, String>;

#[derive(Args)]
struct Server {
    /// What serve printed, with the secret if the server has keys
    #[arg(long, value_name = "S", env = "HEARTHBUS_CONNECTION_STRING", hide_env_values = true)]
    connection_string: String,
}

#[derive(Args)]
pub struct SetPartitions {
    /// The event hub
    hub: String,
    /// How many partitions it is to have in all
    count: u32,
    #[command(flatten)]
    server: Server,
}

#[derive(Args)]
pub struct Status {
    #[command(flatten)]
    server: Server,
}

impl SetPartitions {
    pub async fn run(self) -> Result<()> {
        let body = format!(
            "<entry xmlns=\"http://www.w3.org/2005/Atom\"><content type=\"application/xml\">\
             <EventHubDescription \
             xmlns=\"http://schemas.microsoft.com/netservices/2010/10/servicebus/connect\">\
             <PartitionCount>{}</PartitionCount></EventHubDescription></content></entry>",
            self.count
        );
        let path = utf8_percent_encode(&self.hub, NON_ALPHANUMERIC).to_string();
        for hub in self.server.ask(Method::PUT, &path, body).await? {
            writeln!(
                stdout(),
                "{} has {} partitions",
                field(&hub, "title"),
                field(&hub, "PartitionCount")
            )?;
        }
        Ok(())
    }
}

impl Status {
    pub async fn run(self) -> Result<()> {
        let row = |kind: &str, path: &str, entry: &Entry| {
            let active = if kind == "hub" { "MessageCount" } else { "ActiveMessageCount" };
            let counts =
                [active, "DeadLetterMessageCount", "ScheduledMessageCount", "PartitionCount"];
            let [active, dead, scheduled, partitions] = counts.map(|name| field(entry, name));
            [kind, path, active, dead, scheduled, partitions].map(str::to_owned)
        };
        let mut rows =
            vec![["KIND", "PATH", "ACTIVE", "DEAD", "SCHEDULED", "PARTITIONS"].map(str::to_owned)];
        for (kind, list) in [("queue", "queues"), ("topic", "topics"), ("hub", "eventhubs")] {
            for entry in self.server.list(&format!("$Resources/{list}")).await? {
                let name = field(&entry, "title");
                rows.push(row(kind, name, &entry));
                if kind == "topic" {
                    for own in self.server.list(&format!("{name}/Subscriptions")).await? {
                        rows.push(row(
                            "subscription",
                            &format!("{name}/Subscriptions/{}", field(&own, "title")),
                            &own,
                        ));
                    }
                }
            }
        }
        let width = rows.iter().map(|row| row[1].len()).max().unwrap_or(0);
        for [kind, path, active, dead, scheduled, partitions] in rows {
            writeln!(
                stdout(),
                "{kind:12}  {path:width$}  {active:>9}  {dead:>9}  {scheduled:>9}  {partitions:>10}"
            )?;
        }
        Ok(())
    }
}

fn field<'a>(entry: &'a Entry, name: &str) -> &'a str {
    entry.get(name).map_or("-", String::as_str)
}

impl Server {
    async fn list(&self, path: &str) -> Result<Vec<Entry>> {
        let mut all = Vec::new();
        loop {
            let query = format!("{path}?$skip={}&$top={PAGE}&$partitions=true", all.len());
            let page = self.ask(Method::GET, &query, String::new()).await?;
            let is_last = page.len() < PAGE;
            all.extend(page);
            if is_last {
                return Ok(all);
            }
        }
    }

    fn authority(&self) -> Result<String> {
        let mut parts = self.connection_string.split(';').filter_map(|part| part.split_once('='));
        let (_, url) = parts
            .find(|(name, _)| name.trim().eq_ignore_ascii_case("Endpoint"))
            .ok_or("the connection string has no Endpoint=")?;
        let authority = url.rsplit("://").next().unwrap_or_default().trim().trim_end_matches('/');
        let has_port = authority.rsplit_once(':').is_some_and(|(_, port)| !port.ends_with(']'));
        Ok(if has_port { authority.to_owned() } else { format!("{authority}:5672") })
    }

    async fn ask(&self, method: Method, path: &str, body: String) -> Result<Vec<Entry>> {
        let authority = self.authority()?;
        let key: AccessKey = self
            .connection_string
            .parse()
            .map_err(|error| format!("the connection string: {error}"))?;
        let resource = format!("http://{authority}/{}", path.split('?').next().unwrap_or_default());
        let resource = percent_encoding::percent_decode_str(&resource).decode_utf8_lossy();
        let token = key.shared_access_signature(&resource, SystemTime::now() + 10 * PATIENCE);
        let request =
            Request::builder().method(method).uri(format!("/{path}")).header("Host", &authority);
        let request = request
            .header("Authorization", token)
            .header("If-Match", "*")
            .body(Full::from(body))?;
        let answer = tokio::time::timeout(PATIENCE, exchange(&authority, request)).await;
        let answer = answer.unwrap_or_else(|_| Err("it did not answer in time".into()));
        let (status, text) =
            answer.map_err(|cause| format!("cannot ask the server at {authority}: {cause}"))?;
        let entries = entries_in(&String::from_utf8_lossy(&text));
        if status.is_success() {
            return entries;
        }
        let detail = entries.ok().and_then(|mut all| all.pop()?.remove("Detail"));
        Err(format!("the server answered {status}: {}", detail.unwrap_or_default()).into())
    }
}

async fn exchange(
    authority: &str,
    request: Request<Full<Bytes>>,
) -> Result<(hyper::StatusCode, Bytes)> {
    let stream = TokioIo::new(TcpStream::connect(authority).await?);
    let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await?;
    tokio::spawn(connection);
    let (head, body) = sender.send_request(request).await?.into_parts();
    let body =
        Limited::new(body, MAX_ANSWER_BYTES).collect().await.map_err(|cause| cause.to_string())?;
    Ok((head.status, body.to_bytes()))
}

fn entries_in(xml: &str) -> Result<Vec<Entry>> {
    let (mut reader, mut entries, mut text) =
        (quick_xml::Reader::from_str(xml), Vec::new(), String::new());
    loop {
        match reader.read_event()? {
            Event::Start(start) if matches!(start.local_name().into_inner(), "entry" | "Error") => {
                entries.push(Entry::new())
            }
            Event::Text(part) => text += &part.xml10_content(),
            Event::GeneralRef(reference) => {
                text += resolve_xml_entity(&reference.xml10_content()).unwrap_or(" ")
            }
            Event::End(end) => {
                let own = (end.local_name().into_inner().to_owned(), std::mem::take(&mut text));
                entries.last_mut().into_iter().for_each(|entry| entry.extend([own.clone()]));
            }
            Event::Eof => return Ok(entries),
            _ => {}
        }
    }
}
