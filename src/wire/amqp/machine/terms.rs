//! What the answer to an attach tells the client, beyond what the client itself said.

use fe2o3_amqp_types::definitions::Fields;
use fe2o3_amqp_types::performatives::Attach;
use serde_amqp::Value;

#[derive(Default)]
pub(crate) struct LinkTerms {
    max_message_bytes: Option<usize>,
    properties: Fields,
    capability: Option<&'static str>,
    filter: Option<FilterAnswer>,
}

struct FilterAnswer {
    name: &'static str,
    value: Value,
}

impl LinkTerms {
    /// The terms of a link on which the client sends.
    pub(crate) fn for_sender(max_message_bytes: usize) -> LinkTerms {
        LinkTerms { max_message_bytes: Some(max_message_bytes), ..LinkTerms::default() }
    }

    /// The terms of a link on which the client receives. It announces no limit, since .NET and Go
    /// would hold this side's stamped messages and replies to it.
    pub(crate) fn for_receiver() -> LinkTerms {
        LinkTerms::default()
    }

    pub(crate) fn with_property(mut self, name: &str, value: impl Into<Value>) -> LinkTerms {
        self.properties.insert(name.into(), value.into());
        self
    }

    pub(crate) fn with_capability(self, capability: &'static str) -> LinkTerms {
        LinkTerms { capability: Some(capability), ..self }
    }

    /// Gives a new value to one of the filters that the client set.
    pub(crate) fn with_filter(self, name: &'static str, value: impl Into<Value>) -> LinkTerms {
        LinkTerms { filter: Some(FilterAnswer { name, value: value.into() }), ..self }
    }

    pub(crate) fn max_message_bytes(&self) -> Option<usize> {
        self.max_message_bytes
    }

    pub(super) fn write_into(self, answer: &mut Attach) {
        answer.max_message_size = self.max_message_bytes.map(|bytes| bytes as u64);
        if !self.properties.is_empty() {
            answer.properties = Some(self.properties);
        }
        if let Some(capability) = self.capability {
            answer.offered_capabilities = Some(vec![capability.into()].into());
        }
        if let Some(FilterAnswer { name, value }) = self.filter
            && let Some(filters) = answer.source.as_mut().and_then(|source| source.filter.as_mut())
            && let Some(filter) = filters.get_mut(name)
        {
            // The filter keeps the client's own form: Go reads only a described value, and Python
            // only a plain one.
            match filter {
                Value::Described(described) => described.value = value,
                plain => *plain = value,
            }
        }
    }
}
