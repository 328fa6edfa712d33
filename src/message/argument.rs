//! Texts that a caller passes as `impl Into<String>`, and that a message only copies.

use arrayvec::ArrayString;

/// Nearly every name, subject and session id is shorter than this.
const STACK_BYTES: usize = 60;

/// Lends `read` the text of an argument.
///
/// Making a `String` of a `&str` allocates. `read` only ever sees a copy of that `String`, so an
/// optimised build can copy straight from the `&str` and leave the allocation out. Nothing promises
/// that, so run `benches/count-instructions` after a change here.
#[inline(always)]
pub(super) fn read_argument(argument: impl Into<String>, read: impl FnOnce(&str)) {
    let text: String = argument.into();
    if text.len() <= STACK_BYTES {
        let mut copy = ArrayString::<STACK_BYTES>::new();
        copy.push_str(&text);
        drop(text);
        read(&copy);
    } else {
        // Lending `text` itself here would keep its allocation for the short texts too.
        let copy = text.as_str().to_owned();
        drop(text);
        read(&copy);
    }
}
