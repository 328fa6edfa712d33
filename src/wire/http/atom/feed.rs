//! Atom's entries and feeds, in which descriptions travel.

use std::time::SystemTime;

use super::AtomRequest;
use super::xml::Element;
use crate::error::{Error, ErrorKind, Result, error};
use crate::time::Dates;

const ATOM_NAMESPACE: &str = "http://www.w3.org/2005/Atom";
const DEFAULT_API_VERSION: &str = "2024-05";
const DEFAULT_PAGE_SIZE: usize = 100;
const MAX_PAGE_SIZE: usize = 1000;

/// What an entry says beside its description.
pub(super) struct EntryHead<'a> {
    pub(super) path: &'a str,
    pub(super) name: &'a str,
    pub(super) created: SystemTime,
    pub(super) updated: SystemTime,
}

impl<'a> EntryHead<'a> {
    pub(super) fn new(path: &'a str, name: &'a str, dates: Dates) -> EntryHead<'a> {
        EntryHead { path, name, created: dates.created.into(), updated: dates.updated.into() }
    }
}

impl AtomRequest {
    /// Python takes the name from the title, and JavaScript from the id.
    pub(super) fn entry(&self, head: EntryHead<'_>, description: Element) -> Element {
        let url = self.url_of(head.path);
        let description = description
            .with("xmlns", "http://schemas.microsoft.com/netservices/2010/10/servicebus/connect")
            .with("xmlns:i", "http://www.w3.org/2001/XMLSchema-instance");
        Element::new("entry").with("xmlns", ATOM_NAMESPACE).holding([
            Element::of("id", &url),
            Element::of("title", head.name).with("type", "text"),
            Element::instant("published", head.created),
            Element::instant("updated", head.updated),
            Element::new("author").holding([Element::of("name", self.namespace().name())]),
            link("self", &url),
            Element::new("content").with("type", "application/xml").holding([description]),
        ])
    }

    /// The page of `items` that `$skip` and `$top` ask for.
    pub(super) fn feed<T>(
        &self,
        items: Vec<T>,
        entry_of: impl Fn(T) -> Result<Element>,
    ) -> Result<Element> {
        let skip = self.count_parameter("$skip")?.unwrap_or(0);
        let top = self.count_parameter("$top")?.unwrap_or(DEFAULT_PAGE_SIZE).min(MAX_PAGE_SIZE);
        let page_url = |skip| format!("{}&$skip={skip}&$top={top}", self.url_of(&self.head.path));
        let mut feed = Element::new("feed").with("xmlns", ATOM_NAMESPACE).holding([
            Element::of("title", &self.head.path).with("type", "text"),
            Element::of("id", page_url(skip)),
            Element::instant("updated", self.namespace().clock().now()),
            link("self", &page_url(skip)),
        ]);
        let has_next_page = top > 0 && items.len().saturating_sub(skip) > top;
        if has_next_page {
            feed.children.push(link("next", &page_url(skip + top)));
        }
        for item in items.into_iter().skip(skip).take(top) {
            match entry_of(item) {
                Ok(entry) => feed.children.push(entry),
                // It has been deleted since it was listed.
                Err(error) if is_not_found(&error) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(feed)
    }

    fn count_parameter(&self, name: &str) -> Result<Option<usize>> {
        let count = self.head.parameter(name).map(str::parse).transpose();
        count.map_err(|_| error!(Argument, "{name} must be a whole number, and not negative"))
    }

    fn url_of(&self, path: &str) -> String {
        let version = self.head.parameter("api-version").unwrap_or(DEFAULT_API_VERSION);
        format!("{}://{}/{path}?api-version={version}", self.head.scheme, self.host)
    }
}

fn link(relation: &str, url: &str) -> Element {
    Element::new("link").with("rel", relation).with("href", url)
}

fn is_not_found(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::MessagingEntityNotFound | ErrorKind::ResourceNotFound)
}
