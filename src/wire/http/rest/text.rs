//! JSON and dates, as they stand in a header.

use std::fmt::Write;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use hyper::header::HeaderValue;
use serde_json::Value;

use crate::error::{Result, error, excerpt};

/// The end of the year 9999, which is the last instant that HTTP's dates can name.
const LAST_DATE: Duration = Duration::from_secs(253_402_300_799);

/// `what` names the text in an error.
pub(in crate::wire::http) fn parse_json(what: &str, bytes: &[u8]) -> Result<Value> {
    // Windows's tools begin a file with this mark.
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    serde_json::from_slice(bytes)
        .map_err(|cause| error!(Argument, "{what} is not JSON in UTF-8: {cause}"))
}

pub(super) fn header_text<'a>(name: &str, value: &'a HeaderValue) -> Result<&'a str> {
    std::str::from_utf8(value.as_bytes())
        .map_err(|_| error!(Argument, "the header '{}' is not UTF-8", excerpt(name)))
}

/// All but printable ASCII is escaped, since clients read other bytes of a header in many ways.
pub(super) fn json_header(value: &Value) -> HeaderValue {
    let mut text = String::new();
    for unit in value.to_string().encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ b' '..=b'~') => text.push(byte.into()),
            _ => write!(text, "\\u{unit:04x}").expect("a string takes any text"),
        }
    }
    HeaderValue::try_from(text).expect("it is printable ASCII")
}

pub(super) fn http_date(time: SystemTime) -> String {
    let since_1970 = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    httpdate::fmt_http_date(UNIX_EPOCH + since_1970.min(LAST_DATE))
}
