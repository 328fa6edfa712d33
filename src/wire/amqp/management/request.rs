//! Reading a request's arguments.

use crate::error::{Result, error};
use crate::wire::amqp::address::without_node;
use crate::wire::amqp::encoded::Encoded;
use crate::wire::amqp::message::{MAX_PARTS, Sections};

const DEFAULT_PAGE_SIZE: usize = 100;

pub(super) struct NodeRequest<'a> {
    /// The path of the node that it came to.
    pub(super) node: &'a str,
    /// The path of that node's entity. It is empty for the namespace's own nodes.
    pub(super) entity_path: &'a str,
    application_properties: Encoded<'a>,
    /// For Service Bus's operations it is a map of arguments.
    pub(super) body: Encoded<'a>,
}

/// The part of a list that a request asks for.
#[derive(Clone, Copy)]
pub(super) struct Page {
    pub(super) skip: usize,
    pub(super) top: usize,
}

impl<'a> NodeRequest<'a> {
    pub(super) fn new(node: &'a str, sections: &Sections<'a>) -> NodeRequest<'a> {
        NodeRequest {
            node,
            entity_path: without_node(node),
            application_properties: sections.application_properties,
            body: sections.body_value(),
        }
    }

    /// One of its application properties. It is empty if that is missing or is not text.
    pub(super) fn text_property(&self, name: &str) -> &'a str {
        self.application_properties.get(name).text().unwrap_or_default()
    }

    /// An argument that may be left out. It is null then.
    pub(super) fn argument(&self, name: &str) -> Encoded<'a> {
        self.body.get(name)
    }

    /// An argument that must be there, and that `read` must accept.
    pub(super) fn required<T>(
        &self,
        name: &str,
        read: impl FnOnce(Encoded<'a>) -> Option<T>,
    ) -> Result<T> {
        self.argument(name).unless_null().and_then(read).ok_or_else(|| {
            error!(Argument, "the request's '{name}' is missing, or of the wrong type")
        })
    }

    /// An argument that must be a list or an array, all of whose items `read_item` accepts.
    pub(super) fn required_list<T>(
        &self,
        name: &str,
        read_item: impl Fn(Encoded<'a>) -> Option<T>,
    ) -> Result<Vec<T>> {
        self.required(name, |list| {
            let has_items = list.is_list() || list.is_array();
            if !has_items || list.items().len() > MAX_PARTS {
                return None;
            }
            list.items().map(read_item).collect()
        })
    }

    pub(super) fn page(&self) -> Page {
        Page {
            skip: self.argument("skip").number().unwrap_or(0),
            top: self.argument("top").number().unwrap_or(DEFAULT_PAGE_SIZE),
        }
    }
}
