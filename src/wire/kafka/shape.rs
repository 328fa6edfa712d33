//! The outline of a request. `kafka-protocol` reserves whatever room an array's length asks for, so
//! a request is walked first to see that its arrays are really there.

use std::ops::RangeInclusive;

use bytes::Buf;

use super::varint::get_unsigned;

/// The limit on the items in all the arrays and tagged fields of one request.
pub(super) const MAX_ITEMS: usize = 100_000;

/// `kafka-protocol` stops reading a varint after this many bytes.
const MAX_VARINT_BYTES: usize = 5;

/// A struct's fields, in their order on the wire.
pub(super) type Shape = &'static [FieldType];

#[derive(Clone, Debug)]
pub(super) enum FieldType {
    Bool,
    Int8,
    Int16,
    Int32,
    Int64,
    Uuid,
    /// Kafka's `string`, which may be null.
    Text,
    /// Kafka's `bytes` or `records`, which may be null.
    Blob,
    /// An array of single values.
    Array(&'static FieldType),
    /// An array of structs.
    Structs(Shape),
    /// A field that this version and all later ones have.
    Since(i16, &'static FieldType),
    /// A field that only these versions have.
    OnlyIn(RangeInclusive<i16>, &'static FieldType),
}

const REQUEST_HEADER: Shape = &[
    FieldType::Int16, // request_api_key
    FieldType::Int16, // request_api_version
    FieldType::Int32, // correlation_id
    FieldType::Text,  // client_id
];

/// How a version of a request writes its lengths and ends its structs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FieldEncoding {
    /// A length has 16 bits for text, and otherwise 32.
    Classic,
    /// A length is a varint, and every struct ends in tagged fields.
    Flexible,
}

impl FieldEncoding {
    pub(super) fn of_header_version(header_version: i16) -> FieldEncoding {
        if header_version >= 2 { FieldEncoding::Flexible } else { FieldEncoding::Classic }
    }
}

/// Whether the request, from its header on, has that shape and not too many items.
pub(super) fn fits(request: &[u8], shape: Shape, version: i16, encoding: FieldEncoding) -> bool {
    // The header's client id is in the classic encoding even in a flexible version.
    let mut walk = ShapeWalk {
        unread: request,
        version,
        encoding: FieldEncoding::Classic,
        items_left: MAX_ITEMS,
    };
    if walk.skip_struct(REQUEST_HEADER).is_none() {
        return false;
    }
    walk.encoding = encoding;
    walk.skip_tagged_fields().is_some() && walk.skip_struct(shape).is_some()
}

/// Steps over a request. Each step answers `None` if the request does not fit.
struct ShapeWalk<'a> {
    unread: &'a [u8],
    version: i16,
    encoding: FieldEncoding,
    items_left: usize,
}

impl ShapeWalk<'_> {
    fn skip_struct(&mut self, shape: Shape) -> Option<()> {
        for field in shape {
            self.skip_field(field)?;
        }
        self.skip_tagged_fields()
    }

    fn skip_tagged_fields(&mut self) -> Option<()> {
        if self.encoding == FieldEncoding::Classic {
            return Some(());
        }
        let count = self.get_varint()?;
        self.skip_items(count, |walk| {
            let _tag = walk.get_varint()?;
            let size = walk.get_varint()?;
            walk.skip_bytes(size)
        })
    }

    fn skip_field(&mut self, field: &FieldType) -> Option<()> {
        match field {
            FieldType::Bool | FieldType::Int8 => self.skip_bytes(1),
            FieldType::Int16 => self.skip_bytes(2),
            FieldType::Int32 => self.skip_bytes(4),
            FieldType::Int64 => self.skip_bytes(8),
            FieldType::Uuid => self.skip_bytes(16),
            FieldType::Text | FieldType::Blob => {
                let size = self.get_length(field)?;
                self.skip_bytes(size)
            }
            FieldType::Array(item) => {
                let count = self.get_length(field)?;
                self.skip_items(count, |walk| walk.skip_field(item))
            }
            FieldType::Structs(shape) => {
                let count = self.get_length(field)?;
                self.skip_items(count, |walk| walk.skip_struct(shape))
            }
            FieldType::Since(first, inner) if self.version >= *first => self.skip_field(inner),
            FieldType::OnlyIn(versions, inner) if versions.contains(&self.version) => {
                self.skip_field(inner)
            }
            FieldType::Since(..) | FieldType::OnlyIn(..) => Some(()),
        }
    }

    fn skip_items(&mut self, count: usize, skip: impl Fn(&mut Self) -> Option<()>) -> Option<()> {
        self.items_left = self.items_left.checked_sub(count)?;
        for _ in 0..count {
            skip(self)?;
        }
        Some(())
    }

    fn skip_bytes(&mut self, size: usize) -> Option<()> {
        self.unread = self.unread.get(size..)?;
        Some(())
    }

    /// The length that starts a field. Null counts as empty.
    fn get_length(&mut self, field: &FieldType) -> Option<usize> {
        let length = match (self.encoding, field) {
            // Zero is null, and any other number is one more than the length.
            (FieldEncoding::Flexible, _) => self.get_varint()?.saturating_sub(1),
            (FieldEncoding::Classic, FieldType::Text) => {
                self.unread.try_get_i16().ok()?.max(0) as usize
            }
            (FieldEncoding::Classic, _) => self.unread.try_get_i32().ok()?.max(0) as usize,
        };
        Some(length)
    }

    fn get_varint(&mut self) -> Option<usize> {
        let unread_before = self.unread.len();
        let number = u32::try_from(get_unsigned(&mut self.unread)?).ok()?;
        let size = unread_before - self.unread.len();
        (size <= MAX_VARINT_BYTES).then_some(number as usize)
    }
}
