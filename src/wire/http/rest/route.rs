//! Which requests are about messages, and what they ask for.

use hyper::Method;
use percent_encoding::percent_decode_str;

use crate::bus::ReceiveMode;
use crate::message::Uuid;
use crate::wire::http::request::RequestHead;

const MESSAGES: &str = "/messages";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::wire::http) struct RestRoute {
    /// The path before `/messages`.
    pub(super) address: String,
    pub(super) action: Action,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Send,
    Receive(ReceiveMode),
    OnLock { verb: LockVerb, token: Uuid },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LockVerb {
    Complete,
    Unlock,
    Renew,
}

impl RestRoute {
    pub(in crate::wire::http) fn of(head: &RequestHead) -> Option<RestRoute> {
        let route = RestRoute::parse(head.method(), head.parts.uri.path().trim_matches('/'))?;
        (!route.is_for_admin(head)).then_some(route)
    }

    /// The path is still encoded, so that a slash in a message's id divides nothing.
    fn parse(method: &Method, path: &str) -> Option<RestRoute> {
        let lower = path.to_ascii_lowercase();
        let (address, action) = if let Some(address) = lower.strip_suffix(MESSAGES) {
            (address, (method == Method::POST).then_some(Action::Send)?)
        } else if let Some(address) = lower.strip_suffix("/messages/head") {
            let mode = match *method {
                Method::POST => ReceiveMode::PeekLock,
                Method::DELETE => ReceiveMode::ReceiveAndDelete,
                _ => return None,
            };
            (address, Action::Receive(mode))
        } else {
            let (message, token) = lower.rsplit_once('/')?;
            // The token alone names the message, so its number or id is not read.
            let (address, _id) = message.rsplit_once("/messages/")?;
            let verb = match *method {
                Method::DELETE => LockVerb::Complete,
                Method::PUT => LockVerb::Unlock,
                Method::POST => LockVerb::Renew,
                _ => return None,
            };
            (address, Action::OnLock { verb, token: token.parse().ok()? })
        };
        let address = percent_decode_str(&path[..address.len()]).decode_utf8_lossy().into_owned();
        Some(RestRoute { address, action })
    }

    /// An entity may have "messages" in its name, and the admin API must still reach it.
    fn is_for_admin(&self, head: &RequestHead) -> bool {
        let exists = |path| head.endpoint.namespace.entity_facts(path).is_ok();
        match *head.method() {
            Method::POST => false,
            _ if exists(&head.path) => true,
            _ if exists(&self.address) => false,
            Method::PUT => head.has_body(),
            // It may be a rule of a subscription that is named "messages".
            _ => self.address.to_ascii_lowercase().ends_with("/subscriptions"),
        }
    }
}
