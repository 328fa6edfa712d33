//! Atom's entries and feeds, in which descriptions travel.

use percent_encoding::percent_decode_str;

use super::routes::Request;
use super::xml::Element;
use crate::error::{ErrorKind, Result, error};
use crate::tier::Tier;
use crate::time::{Dates, Time, rfc3339};

const ATOM: &str = "http://www.w3.org/2005/Atom";
const MAX_PAGE: usize = 1000;

pub(super) fn instant(name: &str, time: Time) -> Element {
    Element::of(name, rfc3339(time.into()))
}

fn link(relation: &str, url: &str) -> Element {
    Element::new("link").with("rel", relation).with("href", url)
}

impl Request {
    pub(super) fn parameter(&self, name: &str) -> Option<String> {
        let pairs = self.head.uri.query()?.split('&').filter_map(|pair| pair.split_once('='));
        let mut named =
            pairs.filter(|(own, _)| percent_decode_str(own).decode_utf8_lossy() == name);
        named.next().map(|(_, value)| value.to_owned())
    }

    fn url_of(&self, path: &str) -> String {
        let version = self.parameter("api-version").unwrap_or("2024-05".into());
        format!("{}/{path}?api-version={version}", self.origin)
    }

    /// Python takes the name from the title, and JavaScript from the id.
    pub(super) fn entry(
        &self,
        path: &str,
        name: &str,
        dates: Dates,
        description: Element,
    ) -> Element {
        let description = description
            .with("xmlns", "http://schemas.microsoft.com/netservices/2010/10/servicebus/connect")
            .with("xmlns:i", "http://www.w3.org/2001/XMLSchema-instance");
        Element::new("entry").with("xmlns", ATOM).holding([
            Element::of("id", self.url_of(path)),
            Element::of("title", name).with("type", "text"),
            instant("published", dates.created),
            instant("updated", dates.updated),
            Element::new("author").holding([Element::of("name", self.namespace().name())]),
            link("self", &self.url_of(path)),
            Element::new("content").with("type", "application/xml").holding([description]),
        ])
    }

    /// The page that `$skip` and `$top` ask for, less whatever has been deleted meanwhile.
    pub(super) fn feed<T>(
        &self,
        all: Vec<T>,
        entry: impl Fn(&T) -> Result<Element>,
    ) -> Result<Element> {
        let count = |name, default| {
            let count = self.parameter(name).map_or(Ok(default), |own| own.parse());
            count.map_err(|_| error!(Argument, "{name} must be a whole number, and not negative"))
        };
        let (skip, top): (usize, usize) = (count("$skip", 0)?, count("$top", 100)?.min(MAX_PAGE));
        let url = |skip| format!("{}&$skip={skip}&$top={top}", self.url_of(&self.path));
        let has_more = top > 0 && all.len().saturating_sub(skip) > top;
        let head = [
            Element::of("title", &self.path).with("type", "text"),
            Element::of("id", url(skip)),
            instant("updated", self.namespace().clock().time()),
            link("self", &url(skip)),
        ];
        let is_gone = |own: &Result<Element>| {
            let kind = own.as_ref().err().map(|error| error.kind());
            matches!(kind, Some(ErrorKind::MessagingEntityNotFound | ErrorKind::ResourceNotFound))
        };
        let entries = all.iter().skip(skip).take(top).map(entry).filter(|own| !is_gone(own));
        let feed = Element::new("feed").with("xmlns", ATOM).holding(head);
        Ok(feed
            .holding(has_more.then(|| link("next", &url(skip + top))))
            .holding(entries.collect::<Result<Vec<_>>>()?))
    }

    pub(super) fn namespace_entry(&self) -> Element {
        let (name, plan, now) =
            (self.namespace().name(), self.namespace().plan(), self.namespace().clock().time());
        // The SDKs know only these three.
        let sku = if matches!(plan.tier, Tier::Basic | Tier::Standard) {
            plan.tier
        } else {
            Tier::Premium
        };
        let info = Element::new("NamespaceInfo")
            .holding([instant("CreatedTime", now), Element::of("MessagingSKU", format!("{sku:?}"))])
            .holding((sku == Tier::Premium).then(|| Element::of("MessagingUnits", plan.units)))
            .holding([
                instant("ModifiedTime", now),
                Element::of("Name", name),
                Element::of("NamespaceType", "Messaging"),
            ]);
        self.entry("$namespaceinfo", name, Dates::new(now), info)
    }
}
