//! Values as the evaluator sees them: in C#'s types, after its promotions.

use std::borrow::Cow;

use crate::message::amqp::date_time_offset;
use crate::message::{Decimal, PropertyValue, Uuid};
use crate::time::{duration_from_nanos, from_signed_nanos, signed_nanos};

/// The value of a term.
#[derive(Clone, Debug)]
pub(super) enum Operand<'a> {
    /// A missing user property, and whatever is computed from one.
    Unknown,
    Null,
    Bool(bool),
    Integer(i128, IntegerType),
    Single(f32),
    Double(f64),
    Decimal(Decimal),
    Text(Cow<'a, str>),
    Uuid(Uuid),
    /// Nanoseconds since the Unix epoch.
    Instant(i128),
    /// Nanoseconds, which may be negative.
    Span(i128),
    /// A value that has no order and no arithmetic, such as bytes.
    Opaque(&'a PropertyValue),
}

/// C#'s integer types, from the narrowest to the widest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum IntegerType {
    /// A `byte` or `ushort`, which goes with any other integer.
    Small,
    Int,
    Uint,
    Long,
    Ulong,
}

impl IntegerType {
    /// The type in which C# combines two integers, if it has one.
    pub(super) fn combined_with(self, other: IntegerType) -> Option<IntegerType> {
        let narrower = self.min(other);
        let wider = self.max(other);
        match (narrower, wider) {
            // No type holds both a negative number and every `ulong`.
            (IntegerType::Int | IntegerType::Long, IntegerType::Ulong) => None,
            (IntegerType::Int, IntegerType::Uint) => Some(IntegerType::Long),
            (IntegerType::Small, IntegerType::Small) => Some(IntegerType::Int),
            _ => Some(wider),
        }
    }

    pub(super) fn holds(self, number: i128) -> bool {
        self.value_of(number).is_some()
    }

    /// The number as a property's value of this type, if it fits.
    fn value_of(self, number: i128) -> Option<PropertyValue> {
        match self {
            IntegerType::Small | IntegerType::Int => number.try_into().ok().map(PropertyValue::I32),
            IntegerType::Uint => number.try_into().ok().map(PropertyValue::U32),
            IntegerType::Long => number.try_into().ok().map(PropertyValue::I64),
            IntegerType::Ulong => number.try_into().ok().map(PropertyValue::U64),
        }
    }
}

impl<'a> From<&'a PropertyValue> for Operand<'a> {
    fn from(value: &'a PropertyValue) -> Operand<'a> {
        use PropertyValue as P;
        match value {
            P::Null => Operand::Null,
            P::Bool(flag) => Operand::Bool(*flag),
            P::U8(number) => Operand::Integer((*number).into(), IntegerType::Small),
            P::U16(number) => Operand::Integer((*number).into(), IntegerType::Small),
            P::I8(number) => Operand::Integer((*number).into(), IntegerType::Int),
            P::I16(number) => Operand::Integer((*number).into(), IntegerType::Int),
            P::I32(number) => Operand::Integer((*number).into(), IntegerType::Int),
            P::U32(number) => Operand::Integer((*number).into(), IntegerType::Uint),
            P::I64(number) => Operand::Integer((*number).into(), IntegerType::Long),
            P::U64(number) => Operand::Integer((*number).into(), IntegerType::Ulong),
            P::F32(number) => Operand::Single(*number),
            P::F64(number) => Operand::Double(*number),
            P::Decimal(number) => Operand::Decimal(*number),
            P::String(text) => Operand::Text(text.into()),
            P::Uuid(uuid) => Operand::Uuid(*uuid),
            P::Timestamp(time) => Operand::Instant(signed_nanos(*time)),
            P::Duration(span) => Operand::Span(span.as_nanos() as i128),
            P::Amqp(encoded) => {
                date_time_offset(encoded).map_or(Operand::Opaque(value), Operand::Instant)
            }
            P::Char(_) | P::Binary(_) => Operand::Opaque(value),
        }
    }
}

impl<'a> From<Option<&'a str>> for Operand<'a> {
    fn from(text: Option<&'a str>) -> Operand<'a> {
        text.map_or(Operand::Null, |text| Operand::Text(text.into()))
    }
}

impl Operand<'_> {
    pub(super) fn is_unknown(&self) -> bool {
        matches!(self, Operand::Unknown)
    }

    /// The value that an action would store. Returns `None` for what no property can hold: a
    /// negative span, or a time that is out of range.
    pub(super) fn to_value(&self) -> Option<PropertyValue> {
        Some(match self {
            Operand::Unknown | Operand::Null => PropertyValue::Null,
            Operand::Bool(flag) => (*flag).into(),
            Operand::Integer(number, integer_type) => integer_type.value_of(*number)?,
            Operand::Single(number) => (*number).into(),
            Operand::Double(number) => (*number).into(),
            Operand::Decimal(number) => (*number).into(),
            Operand::Text(text) => text.as_ref().into(),
            Operand::Uuid(uuid) => (*uuid).into(),
            Operand::Instant(nanos) => from_signed_nanos(*nanos)?.into(),
            Operand::Span(nanos) => duration_from_nanos(*nanos)?.into(),
            Operand::Opaque(value) => (*value).clone(),
        })
    }

    /// The value as LIKE and concatenation read it.
    pub(super) fn to_text(&self) -> Cow<'_, str> {
        match self {
            Operand::Unknown | Operand::Null => "".into(),
            Operand::Text(text) => text.as_ref().into(),
            Operand::Bool(true) => "True".into(),
            Operand::Bool(false) => "False".into(),
            _ => match self.to_value() {
                Some(value) => value.to_string().into(),
                None => "".into(),
            },
        }
    }

    /// The number, if C# would turn it into a `double` without a cast.
    pub(super) fn to_double(&self) -> Option<f64> {
        match *self {
            Operand::Integer(number, _) => Some(number as f64),
            Operand::Single(number) => Some(number.into()),
            Operand::Double(number) => Some(number),
            _ => None,
        }
    }

    /// The number, if C# would turn it into a `decimal` without a cast.
    pub(super) fn to_decimal(&self) -> Option<Decimal> {
        match *self {
            Operand::Integer(number, _) => Decimal::new(number, 0).ok(),
            Operand::Decimal(number) => Some(number),
            _ => None,
        }
    }

    /// The operand's type as C# writes it, since Azure's errors do.
    pub(super) fn type_name(&self) -> &'static str {
        match self {
            Operand::Unknown | Operand::Null => "<null>",
            Operand::Bool(_) => "bool",
            Operand::Integer(_, IntegerType::Small | IntegerType::Int) => "int",
            Operand::Integer(_, IntegerType::Uint) => "uint",
            Operand::Integer(_, IntegerType::Long) => "long",
            Operand::Integer(_, IntegerType::Ulong) => "ulong",
            Operand::Single(_) => "float",
            Operand::Double(_) => "double",
            Operand::Decimal(_) => "decimal",
            Operand::Text(_) => "string",
            Operand::Uuid(_) => "System.Guid",
            Operand::Instant(_) => "System.DateTime",
            Operand::Span(_) => "System.TimeSpan",
            Operand::Opaque(PropertyValue::Char(_)) => "char",
            Operand::Opaque(PropertyValue::Binary(_)) => "byte[]",
            Operand::Opaque(_) => "object",
        }
    }
}
