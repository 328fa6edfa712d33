//! Which API a path belongs to.
//!
//! A fixed path is inserted in [`ROUTER`]. Paths are matched in lower case, since Azure's ignore case.

use std::sync::LazyLock;

use matchit::Router;

use super::arm::ArmRoute;
use super::atom::{self, AtomRoute};
use super::request::RequestHead;
use super::rest::RestRoute;
use super::{control, explorer, websocket};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum HttpRoute {
    Atom(AtomRoute),
    Arm(ArmRoute),
    Rest(RestRoute),
    WebSocket,
    Control,
    Explorer,
    Health,
}

static ROUTER: LazyLock<Router<HttpRoute>> = LazyLock::new(|| {
    let atom_routes = atom::ROUTES.map(|(path, route)| (path, HttpRoute::Atom(route)));
    let mut router = Router::new();
    for (path, route) in atom_routes.into_iter().chain([(websocket::PATH, HttpRoute::WebSocket)]) {
        router.insert(path, route).expect("no two routes have the same path");
    }
    router
});

pub(super) fn route(head: &RequestHead) -> HttpRoute {
    if head.endpoint.options.has_control_api
        && let Some(route) = control_route(head)
    {
        return route;
    }
    if let Some(route) = ArmRoute::of(head) {
        return HttpRoute::Arm(route);
    }
    match RestRoute::of(head) {
        Some(route) => HttpRoute::Rest(route),
        None => route_by_path(&head.path),
    }
}

fn control_route(head: &RequestHead) -> Option<HttpRoute> {
    match head.path.split('/').next()? {
        control::ROOT => Some(HttpRoute::Control),
        explorer::ROOT => Some(HttpRoute::Explorer),
        // With credentials, this path is the entity of that name.
        _ if head.path == "health" && !head.has_header("authorization") => Some(HttpRoute::Health),
        _ => None,
    }
}

/// `path` is decoded, and has no slash at either end.
fn route_by_path(path: &str) -> HttpRoute {
    match ROUTER.at(&format!("/{}", path.to_ascii_lowercase())) {
        Ok(matched) => matched.value.clone(),
        // An entity's name may have slashes, so any path that no route claims may be one.
        Err(_) => HttpRoute::Atom(AtomRoute::Named),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_route_ignores_case() {
        assert_eq!(route_by_path("$Resources/QUEUES"), HttpRoute::Atom(AtomRoute::Queues));
    }

    #[test]
    fn a_path_that_no_route_claims_names_an_entity() {
        for path in ["", "orders", "eu/orders", "$resources", "$resources/queues/more", "{a}"] {
            assert_eq!(route_by_path(path), HttpRoute::Atom(AtomRoute::Named), "{path}");
        }
    }
}
