//! The descriptors, which tell what a described value stands for.

// The performatives, one of which begins each frame.
pub(crate) const OPEN: u64 = 0x10;
pub(crate) const BEGIN: u64 = 0x11;
pub(crate) const ATTACH: u64 = 0x12;
pub(crate) const FLOW: u64 = 0x13;
pub(crate) const TRANSFER: u64 = 0x14;
pub(crate) const DISPOSITION: u64 = 0x15;
pub(crate) const DETACH: u64 = 0x16;
pub(crate) const END: u64 = 0x17;
pub(crate) const CLOSE: u64 = 0x18;

pub(crate) const ERROR: u64 = 0x1D;

// The outcomes of a delivery.
pub(crate) const ACCEPTED: u64 = 0x24;
pub(crate) const REJECTED: u64 = 0x25;
pub(crate) const RELEASED: u64 = 0x26;
pub(crate) const MODIFIED: u64 = 0x27;

// What a client says to a coordinator of transactions, and the states that name a transaction.
pub(crate) const DECLARE: u64 = 0x31;
pub(crate) const DISCHARGE: u64 = 0x32;
pub(crate) const DECLARED: u64 = 0x33;
pub(crate) const TRANSACTIONAL_STATE: u64 = 0x34;

// The frames of a login.
pub(crate) const SASL_MECHANISMS: u64 = 0x40;
pub(crate) const SASL_INIT: u64 = 0x41;
pub(crate) const SASL_OUTCOME: u64 = 0x44;

// The sections of a message.
pub(crate) const HEADER: u64 = 0x70;
pub(crate) const DELIVERY_ANNOTATIONS: u64 = 0x71;
pub(crate) const MESSAGE_ANNOTATIONS: u64 = 0x72;
pub(crate) const PROPERTIES: u64 = 0x73;
pub(crate) const APPLICATION_PROPERTIES: u64 = 0x74;
pub(crate) const DATA: u64 = 0x75;
pub(crate) const SEQUENCE: u64 = 0x76;
pub(crate) const VALUE: u64 = 0x77;
pub(crate) const FOOTER: u64 = 0x78;

// Service Bus's rules and their actions.
pub(crate) const RULE: u64 = 0x137_0000_0004;
pub(crate) const NO_ACTION: u64 = 0x137_0000_0005;
pub(crate) const SQL_ACTION: u64 = 0x137_0000_0006;

// Service Bus's filters. Their codes really are one digit shorter than those of the actions.
pub(crate) const SQL_FILTER: u64 = 0x13_7000_0006;
pub(crate) const TRUE_FILTER: u64 = 0x13_7000_0007;
pub(crate) const FALSE_FILTER: u64 = 0x13_7000_0008;
pub(crate) const CORRELATION_FILTER: u64 = 0x13_7000_0009;

// The filters of a link's source.
pub(crate) const SESSION_FILTER: u64 = 0x13_7000_000C;
pub(crate) const SELECTOR_FILTER: u64 = 0x468C_0000_0004;

/// A client may give a descriptor by its name in place of its code.
pub(crate) fn by_name(name: &str) -> Option<u64> {
    Some(match name {
        "amqp:open:list" => OPEN,
        "amqp:begin:list" => BEGIN,
        "amqp:attach:list" => ATTACH,
        "amqp:flow:list" => FLOW,
        "amqp:transfer:list" => TRANSFER,
        "amqp:disposition:list" => DISPOSITION,
        "amqp:detach:list" => DETACH,
        "amqp:end:list" => END,
        "amqp:close:list" => CLOSE,
        "amqp:accepted:list" => ACCEPTED,
        "amqp:rejected:list" => REJECTED,
        "amqp:released:list" => RELEASED,
        "amqp:modified:list" => MODIFIED,
        "amqp:declare:list" => DECLARE,
        "amqp:discharge:list" => DISCHARGE,
        "amqp:declared:list" => DECLARED,
        "amqp:transactional-state:list" => TRANSACTIONAL_STATE,
        "amqp:sasl-mechanisms:list" => SASL_MECHANISMS,
        "amqp:sasl-init:list" => SASL_INIT,
        "amqp:sasl-outcome:list" => SASL_OUTCOME,
        "amqp:header:list" => HEADER,
        "amqp:delivery-annotations:map" => DELIVERY_ANNOTATIONS,
        "amqp:message-annotations:map" => MESSAGE_ANNOTATIONS,
        "amqp:properties:list" => PROPERTIES,
        "amqp:application-properties:map" => APPLICATION_PROPERTIES,
        "amqp:data:binary" => DATA,
        "amqp:amqp-sequence:list" => SEQUENCE,
        "amqp:amqp-value:*" => VALUE,
        "amqp:footer:map" => FOOTER,
        _ => return None,
    })
}
