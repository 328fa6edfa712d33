//! Which API a path belongs to.
//!
//! To mount an API, give [`HttpRoute`] a variant, insert the API's paths in [`ROUTER`], and call the
//! API from `dispatch`. Paths are matched in lower case, since Azure's ignore case.

use std::sync::LazyLock;

use matchit::Router;

use super::atom::{self, AtomRoute};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum HttpRoute {
    Atom(AtomRoute),
}

static ROUTER: LazyLock<Router<HttpRoute>> = LazyLock::new(|| {
    let mut router = Router::new();
    for (path, route) in atom::ROUTES {
        router.insert(path, HttpRoute::Atom(route)).expect("no two routes have the same path");
    }
    router
});

/// `path` is decoded, and has no slash at either end.
pub(super) fn route(path: &str) -> HttpRoute {
    match ROUTER.at(&format!("/{}", path.to_ascii_lowercase())) {
        Ok(matched) => *matched.value,
        // An entity's name may have slashes, so any path that no route claims may be one.
        Err(_) => HttpRoute::Atom(AtomRoute::Named),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_route_ignores_case() {
        assert_eq!(route("$Resources/QUEUES"), HttpRoute::Atom(AtomRoute::Queues));
    }

    #[test]
    fn a_path_that_no_route_claims_names_an_entity() {
        for path in ["", "orders", "eu/orders", "$resources", "$resources/queues/more", "{a}"] {
            assert_eq!(route(path), HttpRoute::Atom(AtomRoute::Named), "{path}");
        }
    }
}
