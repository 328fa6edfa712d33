//! Which API a path belongs to.

use super::atom::{self, AtomRoute};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Route {
    Atom(AtomRoute),
}

/// `path` is decoded, and has no slash at either end.
pub(super) fn route(path: &str) -> Route {
    let found = atom::ROUTES.into_iter().find(|(fixed, _)| fixed[1..].eq_ignore_ascii_case(path));
    Route::Atom(found.map_or(AtomRoute::Named, |(_, route)| route))
}
