//! The names of a message's text fields.

/// The optional system properties that hold text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Field {
    SessionId,
    CorrelationId,
    Subject,
    To,
    ReplyTo,
    ReplyToSessionId,
    ContentType,
    TransactionPartitionKey,
}

impl Field {
    /// Each is at the index of its number.
    pub(super) const ALL: [Field; 8] = {
        use Field::*;
        [
            SessionId,
            CorrelationId,
            Subject,
            To,
            ReplyTo,
            ReplyToSessionId,
            ContentType,
            TransactionPartitionKey,
        ]
    };
}

const _: () = {
    let mut index = 0;
    while index < Field::ALL.len() {
        assert!(Field::ALL[index] as usize == index, "`Field::ALL` is out of order");
        index += 1;
    }
};
