//! The explorer: a page for looking inside, over the control API. Its files hold no data, so anyone on
//! this host may fetch them.

use hyper::header::{HeaderName, HeaderValue};
use hyper::{Method, StatusCode};

use super::Response;
use super::failure::Failure;
use super::request::RequestHead;

pub(super) const ROOT: &str = "$explorer";

macro_rules! files {
    ($($name:literal),+ $(,)?) => { [$(($name, include_str!($name))),+] };
}

static FILES: &[(&str, &str)] = &files![
    "api.js",
    "charts.js",
    "dom.js",
    "entities.js",
    "entity.js",
    "explorer.css",
    "hub.js",
    "icon.svg",
    "index.html",
    "log.js",
    "main.js",
    "message.js",
    "messages.js",
    "send.js",
    "staging.js"
];

/// They let the page load only its own files, write no markup, and be used by no other site.
const GUARDS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-cache"),
];

pub(super) fn respond(head: &RequestHead) -> Result<Response, Failure> {
    head.check_host()?;
    let name = head.path[ROOT.len()..].strip_prefix('/').unwrap_or("index.html");
    let is_read = matches!(*head.method(), Method::GET | Method::HEAD);
    let (_, text) = FILES
        .iter()
        .find(|(own, _)| is_read && *own == name)
        .ok_or_else(|| Failure::new(StatusCode::NOT_FOUND, "the explorer has no such file"))?;
    let mut response = Response::new((*text).into());
    for (name, value) in GUARDS.into_iter().chain([("content-type", media_type_of(name))]) {
        let value = HeaderValue::from_static(value);
        response.headers_mut().insert(HeaderName::from_static(name), value);
    }
    Ok(response)
}

fn media_type_of(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    }
}
