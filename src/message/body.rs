//! The forms that a body can have.

/// The form of a message's body. The broker never reads a body, whatever its form.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BodyKind {
    /// Plain bytes.
    #[default]
    Data,
    /// No body at all, which is not the same as an empty one.
    Null,
    /// One AMQP value, in AMQP's encoding.
    Value,
    /// AMQP sequences: one encoded list after another.
    Sequence,
}
