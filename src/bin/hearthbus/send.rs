//! `hearthbus send`.

use std::io::{Read, Write, stdin, stdout};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use clap::Args;
use hyper::Method;
use serde_json::{Map, Value, json};

use crate::Result;
use crate::admin_client::AdminClient;

/// Its base64 must fit in one request to the control API.
const MAX_BODY_BYTES: usize = 2 << 20;

#[derive(Args)]
pub struct SendMessage {
    /// A queue, a topic or a hub
    entity: String,
    /// The body [default: the bytes of stdin]
    body: Option<String>,
    /// The message's id [default: a new one]
    #[arg(long)]
    id: Option<String>,
    /// Its partition key
    #[arg(long)]
    key: Option<String>,
    /// Its session's id
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Its subject
    #[arg(long)]
    subject: Option<String>,
    /// The media type of its body
    #[arg(long, value_name = "TYPE")]
    content_type: Option<String>,
    /// An application property. The value is a string, unless it is a JSON number, boolean or string
    #[arg(long = "property", value_name = "NAME=VALUE", value_parser = parse_property)]
    properties: Vec<(String, Value)>,
    #[command(flatten)]
    client: AdminClient,
}

impl SendMessage {
    pub async fn run(self) -> Result<()> {
        let body = match self.body {
            Some(text) => text.into_bytes(),
            None => read_stdin()?,
        };
        let fields = json!({
            "entity": self.entity,
            "body_base64": STANDARD.encode(body),
            "message_id": self.id,
            "partition_key": self.key,
            "session_id": self.session,
            "subject": self.subject,
            "content_type": self.content_type,
            "properties": Map::from_iter(self.properties),
        });
        let receipt = self.client.control(Method::POST, "send", fields).await?;
        let outcome = match receipt["sequence_number"].as_str() {
            _ if receipt["duplicate"] == true => "dropped as a duplicate".to_owned(),
            Some(number) => format!("sent, with the sequence number {number}"),
            None => "sent".to_owned(),
        };
        Ok(writeln!(stdout(), "{outcome}")?)
    }
}

fn read_stdin() -> Result<Vec<u8>> {
    let mut body = Vec::new();
    stdin().take(MAX_BODY_BYTES as u64 + 1).read_to_end(&mut body)?;
    if body.len() > MAX_BODY_BYTES {
        return Err(format!("this command sends a body of at most {MAX_BODY_BYTES} bytes").into());
    }
    Ok(body)
}

fn parse_property(text: &str) -> std::result::Result<(String, Value), &'static str> {
    let (name, value) = text.split_once('=').ok_or("it must be NAME=VALUE")?;
    // A number that would not read back as it was typed, such as 1.10, stays a string.
    let is_simple = |json: &Value| match json {
        Value::Number(number) => number.to_string() == value,
        other => other.is_boolean() || other.is_string(),
    };
    let typed = value.parse().ok().filter(is_simple);
    Ok((name.to_owned(), typed.unwrap_or_else(|| value.into())))
}
