//! Where one SDK needs what another cannot take.

use bytes::Bytes;
use fe2o3_amqp_types::performatives::Open;

use super::values::{Value, encode};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Dialect {
    #[default]
    Standard,
    DotNet,
    Go,
    Java,
    PythonBus,
    PythonHubs,
}

impl Dialect {
    pub(super) fn of(open: &Open) -> Dialect {
        let property = |name| match open.properties.as_ref().and_then(|all| all.get(name)) {
            Some(serde_amqp::Value::String(text)) => text.as_str(),
            _ => "",
        };
        match property("product") {
            product if product.starts_with("azsdk-python-eventhub") => Dialect::PythonHubs,
            product if product.starts_with("azsdk-python") => Dialect::PythonBus,
            product if product.starts_with("azure-messaging-") => Dialect::Java,
            "MSGolangClient" => Dialect::Go,
            // The .NET clients have had many product names.
            _ if property("framework").starts_with(".NET") => Dialect::DotNet,
            _ => Dialect::Standard,
        }
    }

    fn is_python(self) -> bool {
        matches!(self, Dialect::PythonBus | Dialect::PythonHubs)
    }

    /// Python announces a limit of 1 MiB on every link, and takes larger messages all the same.
    pub(super) fn means_its_size_limit(self) -> bool {
        !self.is_python()
    }

    /// Whether a call that fails with its link may also be told so itself. Java would retry a
    /// rejected send on the dead link. Go would retry a rejected settlement, and report success.
    pub(super) fn takes_answers_from_ending_links(self) -> bool {
        !matches!(self, Dialect::Go | Dialect::Java)
    }

    /// Go takes any answer for the end of a delivery, so its retry of a refused settlement reports
    /// success. When the link ends instead, it retries by `$management` and learns the truth.
    pub(super) fn retries_refused_settlements(self) -> bool {
        self != Dialect::Go
    }

    /// Whether a message says that it never expires, and that its number has not changed. Azure has
    /// been seen to do both, and Microsoft's tests of Python's client expect neither.
    pub(super) fn is_told_defaults(self) -> bool {
        self != Dialect::PythonBus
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

    /// .NET and Python read a decimal only with the top of its exponent two bits lower than the
    /// standard has it, where Microsoft's encoder puts it.
    pub(super) fn adapt(self, value: Value) -> Value {
        let reads_microsofts_layout = self == Dialect::DotNet || self.is_python();
        if !reads_microsofts_layout || !matches!(value, Value::Decimal(_)) {
            return value;
        }
        let mut bytes = encode(&value);
        bytes[1] = bytes[1] & 0x80 | (bytes[1] & 0x7F) >> 2;
        Value::Amqp(bytes.into())
    }
}
