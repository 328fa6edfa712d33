//! The namespace itself in XML.

use super::AtomRequest;
use super::feed::EntryHead;
use super::xml::Element;
use crate::tier::Tier;
use crate::topology::arm::writing::sku_name;

impl AtomRequest {
    /// A namespace keeps no dates, and shows the present time.
    pub(super) fn namespace_entry(&self) -> Element {
        let namespace = self.namespace();
        let name = namespace.name();
        let now = namespace.clock().now();
        let sku = sku_name(namespace.tier());
        let mut info = Element::new("NamespaceInfo")
            .holding([Element::instant("CreatedTime", now), Element::of("MessagingSKU", sku)]);
        if sku == sku_name(Tier::Premium) {
            info.children.push(Element::of("MessagingUnits", namespace.plan().units));
        }
        info.children.extend([
            Element::instant("ModifiedTime", now),
            Element::of("Name", name),
            Element::of("NamespaceType", "Messaging"),
        ]);
        self.entry(EntryHead { path: "$namespaceinfo", name, created: now, updated: now }, info)
    }
}
