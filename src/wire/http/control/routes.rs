//! The operations of the control API.

use hyper::{Method, StatusCode};
use serde_json::Value;

use super::fields::Fields;
use super::{changing, entities, explaining, faults, growth, paging, sending, staging};
use crate::error::{Result, excerpt};
use crate::namespace::Namespace;
use crate::wait::Reply;
use crate::wire::http::failure::Failure;
use crate::wire::server::listener::EndpointState;

pub(super) struct Route {
    method: &'static str,
    /// The path after the API's root.
    path: &'static str,
    /// It could harm a namespace that is in real use.
    pub(super) is_for_tests: bool,
    pub(super) handler: Handler,
}

pub(super) enum Handler {
    /// It may wait for the disk, and runs off the connection's thread.
    Blocking(fn(&EndpointState, Fields) -> Result<Value>),
    /// A fault may delay it for as long as the clock stands still, so it must not hold a thread.
    Waiting(fn(&Namespace, Fields) -> Reply<'_, Value>),
}

impl Route {
    const fn new(method: &'static str, path: &'static str, handler: Handler) -> Route {
        Route { method, path, is_for_tests: false, handler }
    }

    const fn for_tests(self) -> Route {
        Route { is_for_tests: true, ..self }
    }
}

static ROUTES: [Route; 21] = {
    use Handler::{Blocking, Waiting};
    [
        Route::new("GET", "/openapi.json", Blocking(describe_api)),
        Route::new("GET", "/namespace", Blocking(entities::namespace)),
        Route::new("GET", "/clock", Blocking(staging::clock)),
        Route::new("POST", "/clock/advance", Blocking(staging::advance)).for_tests(),
        Route::new("POST", "/reset", Blocking(staging::reset)).for_tests(),
        Route::new("POST", "/availability", Blocking(staging::set_availability)).for_tests(),
        Route::new("GET", "/faults", Blocking(faults::list)),
        Route::new("POST", "/faults", Blocking(faults::inject)).for_tests(),
        Route::new("DELETE", "/faults", Blocking(faults::remove)).for_tests(),
        Route::new("GET", "/warnings", Blocking(explaining::warnings)),
        Route::new("GET", "/decisions", Blocking(explaining::decisions)),
        Route::new("GET", "/history", Blocking(explaining::history)),
        Route::new("GET", "/entities", Blocking(entities::list)),
        Route::new("GET", "/entity", Blocking(entities::describe)),
        Route::new("GET", "/messages", Blocking(paging::messages)),
        Route::new("GET", "/events", Blocking(paging::events)),
        Route::new("POST", "/send", Waiting(sending::send)),
        Route::new("POST", "/purge", Waiting(changing::purge)),
        Route::new("POST", "/resubmit", Waiting(changing::resubmit)),
        Route::new("GET", "/growth", Blocking(growth::forecast)),
        Route::new("POST", "/grow", Blocking(growth::grow)),
    ]
};

pub(super) fn find(method: &Method, path: &str) -> Result<&'static Route, Failure> {
    let at_path = || ROUTES.iter().filter(|route| route.path == path);
    if let Some(route) = at_path().find(|route| route.method == method) {
        return Ok(route);
    }
    let status = match at_path().next() {
        Some(_) => StatusCode::METHOD_NOT_ALLOWED,
        None => StatusCode::NOT_FOUND,
    };
    let all: Vec<String> =
        ROUTES.iter().map(|route| format!("{} {}", route.method, route.path)).collect();
    let asked = excerpt(&format!("{method} {path}"));
    Err(Failure::new(status, format!("there is no {asked}. The routes are: {}", all.join(", "))))
}

fn describe_api(_: &EndpointState, fields: Fields) -> Result<Value> {
    fields.finish()?;
    Ok(include_str!("openapi.json").parse().expect("the description is JSON"))
}
