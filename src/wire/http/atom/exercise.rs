//! The admin API without a socket, for its fuzz target.

use std::sync::Arc;

use hyper::http::uri::Authority;

use super::xml::Element;
use super::{AtomRequest, AtomRoute};
use crate::wire::auth::access::Permissions;
use crate::wire::http::request::RequestHead;
use crate::wire::server::listener::EndpointState;

const PATHS: [&str; 4] =
    ["/new", "/t/Subscriptions/new", "/t/Subscriptions/s/Rules/new", "/h/ConsumerGroups/new"];

/// Whatever is put, the answer must be XML.
pub(in crate::wire) fn exercise(endpoint: Arc<EndpointState>, body: &[u8]) {
    let _ = endpoint.namespace.create_topic("t", Default::default());
    let _ = endpoint.namespace.create_subscription("t", "s", Default::default());
    for path in PATHS {
        let (parts, ()) = hyper::Request::put(path).body(()).unwrap().into_parts();
        let request = AtomRequest {
            route: AtomRoute::Named,
            head: RequestHead::new(endpoint.clone(), "http", parts),
            host: Authority::from_static("localhost"),
            permissions: Permissions::new(&endpoint),
            body: body.to_vec().into(),
        };
        let document = match request.answer() {
            Ok(answer) => answer.document.expect("a PUT is answered with an entry"),
            Err(failure) => Element::of("Error", failure.text),
        };
        assert!(Element::parse(document.to_string().as_bytes()).is_ok());
    }
}
