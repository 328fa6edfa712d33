//! The nodes that answer requests: `$cbs` for tokens, and `$management` for the rest.

mod hubs;
mod messages;
mod rules;
mod sessions;

use bytes::{Buf, Bytes};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use percent_encoding::percent_decode_str;

use super::address::{Destination, bus_target, owner_of_node};
use super::bus::Unsettled;
use super::encoded::Encoded;
use super::machine::{Arrival, Delivery, LinkId};
use super::message::{APPLICATION_PROPERTIES, MAX_PARTS, PROPERTIES, Sections, VALUE};
use super::peer::{LinkKind, Peer};
use super::refusal::Refusal;
use super::values::{Value, described, encode, list, map, raw, symbol};
use crate::error::{Result, error, excerpt};
use crate::tier::{KIB, MIB};
use crate::wire::auth::key::Right;
use crate::wire::auth::signature::path_of_url;

/// What may wait on a link for a client that asks and does not listen.
const MAX_UNREAD_BYTES: usize = 16 * MIB;

struct Reply {
    status: i32,
    body: Value,
    /// The messages that it hands over.
    held: Option<Unsettled>,
}

impl Reply {
    fn of(status: i32, body: Value) -> Reply {
        Reply { status, body, held: None }
    }

    fn unless_empty(self, is_empty: bool) -> Reply {
        Reply { status: if is_empty { 204 } else { self.status }, ..self }
    }
}

type Job = BoxFuture<'static, Result<Reply>>;

fn ready(reply: Reply) -> Job {
    std::future::ready(Ok(reply)).boxed()
}

fn done() -> Reply {
    Reply::of(200, Value::Null)
}

fn answer<const N: usize>(entries: [(&str, Value); N]) -> Reply {
    Reply::of(200, map(entries))
}

struct Request<'a> {
    /// The entity whose node it came to. It is empty for the namespace's own nodes.
    path: &'a str,
    properties: Encoded<'a>,
    body: Encoded<'a>,
}

impl<'a> Request<'a> {
    fn required<T>(&self, name: &str, read: impl FnOnce(Encoded<'a>) -> Option<T>) -> Result<T> {
        let value = self.body.get(name).or_none().and_then(read);
        value.ok_or_else(|| {
            error!(Argument, "the request's '{name}' is missing, or of the wrong type")
        })
    }

    fn each<T>(&self, name: &str, read: impl Fn(Encoded<'a>) -> Option<T>) -> Result<Vec<T>> {
        self.required(name, |all| {
            (all.has_items() && all.items().len() <= MAX_PARTS)
                .then(|| all.items().map(read).collect())?
        })
    }

    /// The part of a list that `skip` and `top` ask for.
    fn page(&self) -> (usize, usize) {
        (self.body.get("skip").number().unwrap_or(0), self.body.get("top").number().unwrap_or(100))
    }
}

impl Peer {
    pub(super) fn open_node(
        &mut self,
        id: LinkId,
        path: &str,
        is_sender: bool,
        target: Option<&str>,
    ) -> Result<(), Refusal> {
        if owner_of_node(path).is_some_and(|owner| !owner.is_empty()) {
            self.permissions.check(bus_target(path), &[Right::Send, Right::Listen])?;
        }
        let limit = self.request_limit(path)?;
        if is_sender {
            self.accept(id, LinkKind::Requests, Some(limit), [], |_| ());
        } else {
            self.accept(id, LinkKind::Replies(target.map(str::to_owned)), None, [], |_| ());
        }
        Ok(())
    }

    /// The largest request that a node takes.
    pub(super) fn request_limit(&self, node: &str) -> Result<usize> {
        const WITHOUT_MESSAGES: usize = 64 * KIB;
        let (owner, namespace) =
            (owner_of_node(node).unwrap_or_default(), &self.endpoint.namespace);
        if owner.is_empty() || namespace.hub(owner).is_ok() {
            return Ok(WITHOUT_MESSAGES);
        }
        // A request to schedule repeats each message's id and keys beside it.
        let config = namespace.config_of(owner)?;
        Ok(WITHOUT_MESSAGES + 2 * config.message_bytes.max(config.batch_bytes))
    }

    /// Starts on a request. What it comes to is told in a reply, and not in its outcome.
    pub(super) fn request(&mut self, id: LinkId, arrival: &Arrival) -> Result<(), Refusal> {
        let sections = Sections::read(&arrival.payload)?;
        let node = self.links.get(&id).map(|link| link.path.clone()).unwrap_or_default();
        let [message_id, _, _, _, reply_to] = sections.get(PROPERTIES).fields();
        let reply_link = self.reply_link(id, &node, reply_to.text())?;
        let (path, properties) =
            (owner_of_node(&node).unwrap_or_default(), sections.get(APPLICATION_PROPERTIES));
        let request = Request { path, properties, body: sections.value() };
        let operation = properties.get("operation").text().unwrap_or_default();
        let of_bus = operation.strip_prefix("com.microsoft:");
        let job = match (operation, of_bus) {
            ("put-token", _) => self.put_token(&request),
            ("READ", _) => self.read_hub(&request),
            (_, Some(operation)) => self.operate(operation, &request, &node),
            _ => Err(unknown(operation)),
        };
        let (message_id, is_for_bus) = (raw(message_id.whole), of_bus.is_some());
        let job = async move { Ok(job?.await?) };
        self.spawn(job, move |peer, reply| {
            peer.connection.send(reply_link, [encode_reply(message_id, is_for_bus, reply)])
        });
        Ok(())
    }

    /// Python names no link to reply on, and JavaScript names one that does not exist.
    fn reply_link(
        &mut self,
        id: LinkId,
        node: &str,
        reply_to: Option<&str>,
    ) -> Result<LinkId, Refusal> {
        let candidates = self.links.iter().filter_map(|(own, link)| match &link.end {
            LinkKind::Replies(target) if link.path.eq_ignore_ascii_case(node) => Some((
                (reply_to.is_some() && target.as_deref() == reply_to, own.channel == id.channel),
                *own,
            )),
            _ => None,
        });
        let (_, link) = candidates
            .max()
            .ok_or_else(|| Refusal::illegal("no link is attached for the node's replies"))?;
        let replying = self.links.iter().filter(|(_, own)| matches!(own.end, LinkKind::Replies(_)));
        if self.connection.backlog_bytes(replying.map(|(id, _)| *id)) > MAX_UNREAD_BYTES {
            return Err(Refusal::over_limit(
                "bytes of replies that it has not taken",
                MAX_UNREAD_BYTES,
            ));
        }
        Ok(link)
    }

    fn operate(
        &mut self,
        operation: &str,
        request: &Request<'_>,
        node: &str,
    ) -> Result<Job, Refusal> {
        let sends = matches!(operation, "schedule-message" | "cancel-scheduled-message");
        self.permissions
            .check(bus_target(node), &[if sends { Right::Send } else { Right::Listen }])?;
        let namespace = &self.endpoint.namespace;
        Ok(match operation {
            "schedule-message" => {
                messages::schedule(namespace.create_sender(request.path)?, request)?
            }
            "cancel-scheduled-message" => {
                messages::cancel(namespace.create_sender(request.path)?, request)?
            }
            "peek-message" => self.peek(request)?,
            "renew-lock" => messages::renew(self.receiver_for(request)?, request)?,
            "receive-by-sequence-number" => {
                messages::receive(self.receiver_for(request)?, request, self.connection.dialect)?
            }
            "update-disposition" => messages::settle(self.receiver_for(request)?, request)?,
            "batch-delete-messages" => messages::delete(self.receiver_for(request)?, request)?,
            "renew-session-lock" => sessions::renew(self.session_for(request)?),
            "get-session-state" => sessions::state(self.session_for(request)?),
            "set-session-state" => sessions::set_state(self.session_for(request)?, request)?,
            "get-message-sessions" => sessions::list(namespace.sessions(request.path)?, request),
            "add-rule" => rules::add(namespace.clone(), request)?,
            "remove-rule" => rules::remove(namespace.clone(), request)?,
            "enumerate-rules" => ready(rules::list_all(namespace, request)?),
            _ => return Err(unknown(operation)),
        })
    }

    fn put_token(&mut self, request: &Request<'_>) -> Result<Job, Refusal> {
        let audience = request.properties.get("name").text().unwrap_or_default();
        let path = percent_decode_str(path_of_url(audience)).decode_utf8_lossy();
        let destination = Destination::of(&path, &self.endpoint.namespace);
        let token = request.body.text().unwrap_or_default();
        self.permissions.present(&self.endpoint, token, Some(destination.target))?;

        // Azure says here that an entity is missing, and each SDK has an error of its own for that.
        let names_entity = audience.contains("://") && !destination.target.entity.is_empty();
        if names_entity {
            destination.check_exists(&self.endpoint.namespace)?;
        }
        // The Rust clients refuse 200.
        Ok(ready(Reply::of(202, Value::Null)))
    }
}

fn unknown(operation: &str) -> Refusal {
    Refusal::unsupported(format!("there is no operation '{}'", excerpt(operation)))
}

/// Service Bus spells the status one way and every other node another, and Python reads only the
/// one that it expects.
fn encode_reply(
    correlation_id: Value,
    is_for_bus: bool,
    reply: Result<Reply, Refusal>,
) -> Delivery<Unsettled> {
    let names = match is_for_bus {
        true => ["statusCode", "statusDescription", "errorCondition"],
        false => ["status-code", "status-description", "error-condition"],
    };
    let (status, body, held) = match reply {
        Ok(Reply { status, body, held }) => (vec![status.into(), "OK".into()], body, held),
        Err(own) => (
            vec![own.status.into(), own.description.into(), symbol(own.condition)],
            Value::Null,
            None,
        ),
    };
    // Even so, Python's Event Hubs client looks for the description under the other name.
    let description =
        status.get(1).filter(|_| !is_for_bus).map(|own| ("statusDescription", own.clone()));
    let properties = std::iter::repeat_n(Value::Null, 5).chain([correlation_id]);
    let sections = [
        described(PROPERTIES, list(properties.chain(std::iter::repeat_n(Value::Null, 7)))),
        described(APPLICATION_PROPERTIES, map(names.into_iter().zip(status).chain(description))),
        described(VALUE, body),
    ];
    let bytes = Bytes::from(sections.each_ref().map(encode).concat());
    Delivery {
        tag: Bytes::new(),
        payload: bytes.chain(Bytes::new()).chain(Bytes::new()),
        held,
        is_final: true,
    }
}
