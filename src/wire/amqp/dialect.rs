//! Where one SDK needs what another cannot take.

use std::time::Duration;

use bytes::Bytes;
use fe2o3_amqp_types::performatives::Open;

use super::decimal;
use super::values::Value;

/// Which SDK the client is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Dialect {
    /// Any client that needs nothing special.
    #[default]
    Standard,
    DotNet,
    Go,
    Java,
    PythonBus,
    PythonHubs,
}

impl Dialect {
    /// Recognizes a client by the properties with which it opens its connection.
    pub(super) fn of(open: &Open) -> Dialect {
        let product = text_property(open, "product");
        if product.starts_with("azsdk-python-eventhub") {
            Dialect::PythonHubs
        } else if product.starts_with("azsdk-python") {
            Dialect::PythonBus
        } else if product.starts_with("azure-messaging-") {
            Dialect::Java
        } else if product == "MSGolangClient" {
            Dialect::Go
        } else if text_property(open, "framework").starts_with(".NET") {
            // The .NET clients have had many product names.
            Dialect::DotNet
        } else {
            Dialect::Standard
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

    /// Java takes any answer to a send in a transaction for success.
    pub(super) fn hears_of_refused_transactional_sends(self) -> bool {
        self != Dialect::Java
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

    /// How long its processor may take to attach to a partition that was added. Python lists the
    /// partitions only at its start, and then takes all that it will. The others get three of the
    /// slowest SDK's cycles.
    pub(super) fn discovery_time(self) -> Duration {
        Duration::from_secs(if self == Dialect::PythonHubs { 5 } else { 90 })
    }

    /// Gives an application property in the form that the client can read. .NET and Python read a
    /// decimal only in the layout of Microsoft's encoder.
    pub(super) fn adapt(self, value: Value) -> Value {
        match value {
            Value::Decimal(number) if self == Dialect::DotNet || self.is_python() => {
                decimal::in_microsofts_layout(number)
            }
            unchanged => unchanged,
        }
    }
}

/// It is empty if the property is missing or is not a string.
fn text_property<'a>(open: &'a Open, name: &str) -> &'a str {
    match open.properties.as_ref().and_then(|properties| properties.get(name)) {
        Some(serde_amqp::Value::String(text)) => text,
        _ => "",
    }
}
