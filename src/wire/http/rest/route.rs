//! Which requests are about messages, and what they ask for.

use hyper::Method;

use crate::bus::ReceiveMode;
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
    OnLock { verb: LockVerb, token: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LockVerb {
    Complete,
    Unlock,
    Renew,
}

impl RestRoute {
    pub(in crate::wire::http) fn of(head: &RequestHead) -> Option<RestRoute> {
        let route = RestRoute::parse(head.method(), &head.path)?;
        (!route.is_for_admin(head)).then_some(route)
    }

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
            (address, Action::OnLock { verb, token: token.to_owned() })
        };
        Some(RestRoute { address: path[..address.len()].to_owned(), action })
    }

    /// An entity may have "messages" in its name, and the admin API must still reach it.
    fn is_for_admin(&self, head: &RequestHead) -> bool {
        let is_of_a_subscription_so_named =
            self.address.to_ascii_lowercase().ends_with("/subscriptions");
        match *head.method() {
            Method::POST => false,
            Method::PUT if head.has_body() => true,
            _ => {
                is_of_a_subscription_so_named
                    || head.endpoint.namespace.entity_facts(&head.path).is_ok()
            }
        }
    }
}
