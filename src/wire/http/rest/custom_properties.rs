//! A message's application properties. Each is a header of its own, or in a batch a field of an object.

use std::collections::HashMap;

use hyper::HeaderMap;
use hyper::header::HeaderName;
use serde_json::Value;

use super::broker_properties;
use super::text::{header_text, http_date, json_header};
use crate::error::{Result, error, excerpt};
use crate::message::{Message, PropertyValue};

/// The headers that mean something to HTTP. None becomes a property, and no property becomes one.
const HTTP_HEADERS: &str = "age allow alt-svc authorization cache-control clear-site-data connection \
    cookie date dnt etag expect expires forwarded from host http2-settings keep-alive last-modified link \
    location max-forwards origin pragma range referer refresh retry-after server set-cookie \
    strict-transport-security te trailer transfer-encoding upgrade user-agent vary via warning \
    www-authenticate accept";
const HTTP_PREFIXES: [&str; 8] =
    ["accept-", "access-control-", "content-", "if-", "proxy-", "sec-", "x-forwarded-", "x-ms-"];
/// No more properties than this become headers, which is what most clients can read.
const MAX_HEADERS: usize = 90;

fn is_reserved(name: &HeaderName) -> bool {
    let name = name.as_str();
    name == broker_properties::NAME
        || HTTP_HEADERS.split(' ').any(|reserved| reserved == name)
        || HTTP_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// `spellings` gives a name as the client wrote it.
pub(super) fn apply_headers(
    mut message: Message,
    headers: &HeaderMap,
    spellings: &HashMap<String, String>,
) -> Result<Message> {
    for (name, value) in headers.iter().filter(|(name, _)| !is_reserved(name)) {
        let name = spellings.get(name.as_str()).map_or(name.as_str(), String::as_str);
        message = message.with_property(name.to_owned(), read_header(header_text(name, value)?));
    }
    Ok(message)
}

/// Quotes make a string or a date. Bare text is a boolean or a number if it can be.
fn read_header(text: &str) -> PropertyValue {
    let Some(quoted) = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return read_bare(text).unwrap_or_else(|| text.into());
    };
    match httpdate::parse_http_date(quoted) {
        Ok(time) => time.into(),
        Err(_) => serde_json::from_str::<String>(text).unwrap_or_else(|_| quoted.to_owned()).into(),
    }
}

fn read_bare(text: &str) -> Option<PropertyValue> {
    let value: Value = serde_json::from_str(&text.to_ascii_lowercase()).ok()?;
    // A whole number that no integer holds would be rounded.
    let is_rounded = value.is_f64() && !text.contains(['.', 'e', 'E']);
    if value.is_null() || is_rounded { None } else { simple_value(&value) }
}

pub(super) fn apply_object(mut message: Message, properties: &Value) -> Result<Message> {
    let fields = match properties {
        Value::Null => return Ok(message),
        Value::Object(fields) => fields,
        _ => return Err(error!(Argument, "UserProperties must be a JSON object")),
    };
    for (name, value) in fields {
        let compound =
            || error!(Argument, "the property '{}' is an array or object", excerpt(name));
        // An object's names are distinct, so none needs to be looked for.
        message.push_property(name, simple_value(value).ok_or_else(compound)?);
    }
    Ok(message)
}

pub(in crate::wire::http) fn simple_value(value: &Value) -> Option<PropertyValue> {
    match value {
        Value::Null => Some(PropertyValue::Null),
        Value::Bool(flag) => Some((*flag).into()),
        Value::Number(number) => {
            let whole =
                number.as_i64().map(PropertyValue::from).or(number.as_u64().map(Into::into));
            whole.or(number.as_f64().map(Into::into))
        }
        Value::String(text) => Some(text.as_str().into()),
        Value::Array(_) | Value::Object(_) => None,
    }
}

/// Leaves out a property whose name no header of its own can have.
pub(super) fn put_in(headers: &mut HeaderMap, message: &Message) {
    let named = message.properties().filter_map(|(name, value)| {
        let name = HeaderName::try_from(name).ok().filter(|name| !is_reserved(name))?;
        Some((name, json_header(&as_json(value))))
    });
    headers.extend(named.take(MAX_HEADERS));
}

fn as_json(value: &PropertyValue) -> Value {
    use PropertyValue::*;
    match value {
        Null => Value::Null,
        Bool(flag) => (*flag).into(),
        I8(_) | I16(_) | I32(_) | I64(_) | U8(_) | U16(_) | U32(_) => value.as_i64().into(),
        U64(number) => (*number).into(),
        F32(number) if number.is_finite() => (*number).into(),
        F64(number) if number.is_finite() => (*number).into(),
        String(text) => text.as_str().into(),
        Timestamp(time) => http_date(*time).into(),
        _ => value.to_string().into(),
    }
}
