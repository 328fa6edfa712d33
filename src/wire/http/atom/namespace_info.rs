//! The namespace itself in XML.

use super::AtomRequest;
use super::feed::EntryHead;
use super::xml::Element;
use crate::tier::Tier;

const PREMIUM_SKU: &str = "Premium";

/// The SDKs know only three.
fn sku_of(tier: Tier) -> &'static str {
    match tier {
        Tier::Basic => "Basic",
        Tier::Standard => "Standard",
        Tier::Premium | Tier::Dedicated | Tier::Unrestricted => PREMIUM_SKU,
    }
}

impl AtomRequest {
    /// A namespace keeps no dates, and shows the present time.
    pub(super) fn namespace_entry(&self) -> Element {
        let namespace = self.namespace();
        let name = namespace.name();
        let now = namespace.clock().now();
        let sku = sku_of(namespace.tier());
        let mut info = Element::new("NamespaceInfo")
            .holding([Element::instant("CreatedTime", now), Element::of("MessagingSKU", sku)]);
        if sku == PREMIUM_SKU {
            info.children.push(Element::of("MessagingUnits", namespace.capacity_units()));
        }
        info.children.extend([
            Element::instant("ModifiedTime", now),
            Element::of("Name", name),
            Element::of("NamespaceType", "Messaging"),
        ]);
        self.entry(EntryHead { path: "$namespaceinfo", name, created: now, updated: now }, info)
    }
}
