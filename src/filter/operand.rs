//! Values as the evaluator sees them: in C#'s types, after its promotions.

use std::borrow::Cow;

use crate::message::amqp::date_time_offset;
use crate::message::{Decimal, PropertyValue, Uuid};
use crate::time::{duration_from_nanos, from_signed_nanos, signed_nanos};

#[derive(Clone, Debug)]
pub(super) enum Operand<'a> {
    /// A missing user property, and whatever is computed from one.
    Unknown,
    Null,
    Bool(bool),
    Integer(i128, Width),
    Single(f32),
    Double(f64),
    Decimal(Decimal),
    Text(Cow<'a, str>),
    Uuid(Uuid),
    /// Nanoseconds since the Unix epoch.
    Instant(i128),
    /// Nanoseconds, which may be negative.
    Span(i128),
    /// A value that no operator takes.
    Opaque(&'a PropertyValue),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Width {
    /// A `byte` or `ushort`, which goes with any other integer.
    Small,
    Int,
    Uint,
    Long,
    Ulong,
}

impl Width {
    /// The type in which C# combines two integers, if it has one.
    pub(super) fn with(self, other: Width) -> Option<Width> {
        match (self.min(other), self.max(other)) {
            (Width::Int | Width::Long, Width::Ulong) => None,
            (Width::Int, Width::Uint) => Some(Width::Long),
            (_, wider) => Some(wider.max(Width::Int)),
        }
    }

    /// The number in this type, if it fits.
    pub(super) fn value(self, number: i128) -> Option<PropertyValue> {
        match self {
            Width::Small | Width::Int => number.try_into().ok().map(PropertyValue::I32),
            Width::Uint => number.try_into().ok().map(PropertyValue::U32),
            Width::Long => number.try_into().ok().map(PropertyValue::I64),
            Width::Ulong => number.try_into().ok().map(PropertyValue::U64),
        }
    }
}

impl<'a> From<&'a PropertyValue> for Operand<'a> {
    fn from(value: &'a PropertyValue) -> Operand<'a> {
        use PropertyValue as P;
        let integer = |width| Operand::Integer(value.as_integer().unwrap_or_default(), width);
        match value {
            P::Null => Operand::Null,
            P::Bool(flag) => Operand::Bool(*flag),
            P::U8(_) | P::U16(_) => integer(Width::Small),
            P::I8(_) | P::I16(_) | P::I32(_) => integer(Width::Int),
            P::U32(_) => integer(Width::Uint),
            P::I64(_) => integer(Width::Long),
            P::U64(_) => integer(Width::Ulong),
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
    /// The value that an action would store, if a property can hold it.
    pub(super) fn to_value(&self) -> Option<PropertyValue> {
        Some(match self {
            Operand::Unknown | Operand::Null => PropertyValue::Null,
            Operand::Bool(flag) => (*flag).into(),
            Operand::Integer(number, width) => width.value(*number)?,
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
            Operand::Bool(flag) => if *flag { "True" } else { "False" }.into(),
            other => other.to_value().map(|value| value.to_string()).unwrap_or_default().into(),
        }
    }

    pub(super) fn to_double(&self) -> Option<f64> {
        match *self {
            Operand::Integer(number, _) => Some(number as f64),
            Operand::Single(number) => Some(number.into()),
            Operand::Double(number) => Some(number),
            _ => None,
        }
    }

    pub(super) fn to_decimal(&self) -> Option<Decimal> {
        match *self {
            Operand::Integer(number, _) => Decimal::new(number, 0).ok(),
            Operand::Decimal(number) => Some(number),
            _ => None,
        }
    }

    /// As C# writes it, since Azure's errors do.
    pub(super) fn type_name(&self) -> &'static str {
        match self {
            Operand::Unknown | Operand::Null => "<null>",
            Operand::Bool(_) => "bool",
            Operand::Integer(_, Width::Small | Width::Int) => "int",
            Operand::Integer(_, Width::Uint) => "uint",
            Operand::Integer(_, Width::Long) => "long",
            Operand::Integer(_, Width::Ulong) => "ulong",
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
