//! Where one SDK needs what another cannot take.

use bytes::Bytes;
use fe2o3_amqp_types::performatives::Open;

use serde_amqp::Value::String;

use super::values::{Value, encode};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Dialect {
    #[default]
    Standard,
    PythonBus,
    PythonHubs,
}

impl Dialect {
    pub(super) fn of(open: &Open) -> Dialect {
        match open.properties.as_ref().and_then(|all| all.get("product")) {
            Some(String(product)) if product.starts_with("azsdk-python-eventhub") => {
                Dialect::PythonHubs
            }
            Some(String(product)) if product.starts_with("azsdk-python") => Dialect::PythonBus,
            _ => Dialect::Standard,
        }
    }

    /// The tag of a message that has no lock. Python would take any tag for a token, and
    /// azservicebus refuses a message without one.
    pub(super) fn blank_tag(self) -> Bytes {
        if self == Dialect::PythonBus { Bytes::new() } else { Bytes::from_static(&[0; 16]) }
    }

    /// Python's Event Hubs producer gives up on a send whose link ends, and retries one whose
    /// connection does. It has a connection for each link.
    pub(super) fn reopens_links(self) -> bool {
        self != Dialect::PythonHubs
    }

    /// Python writes a decimal as the standard says, but reads it only with the top of its
    /// exponent two bits lower, where Microsoft's encoder has put it.
    pub(super) fn adapt(self, value: Value) -> Value {
        if self == Dialect::Standard || !matches!(value, Value::Decimal(_)) {
            return value;
        }
        let mut bytes = encode(&value);
        bytes[1] = bytes[1] & 0x80 | (bytes[1] & 0x7F) >> 2;
        Value::Amqp(bytes.into())
    }
}
