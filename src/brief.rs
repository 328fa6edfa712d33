//! `Debug` output that fits a screen, however much a value holds.

use std::fmt::{self, Debug};

/// How much is shown of a text, in characters, or of a body, in bytes.
const SHOWN_LENGTH: usize = 64;
const SHOWN_ITEMS: usize = 5;
const SHOWN_ENTRIES: usize = 10;

/// The start of a text, and its length if that is not all of it.
pub(crate) fn text(text: &str) -> impl Debug {
    Shown(move |f: &mut fmt::Formatter<'_>| match text.char_indices().nth(SHOWN_LENGTH) {
        Some((end, _)) => write!(f, "{:?}... ({} bytes)", &text[..end], text.len()),
        None => write!(f, "{text:?}"),
    })
}

/// The start of some bytes, and their number if that is not all of them.
pub(crate) fn bytes(bytes: &[u8]) -> impl Debug {
    Shown(move |f: &mut fmt::Formatter<'_>| {
        let start = &bytes[..bytes.len().min(SHOWN_LENGTH)];
        write!(f, "b\"{}\"", start.escape_ascii())?;
        if start.len() < bytes.len() {
            write!(f, "... ({} bytes)", bytes.len())?;
        }
        Ok(())
    })
}

/// The first few items on one line, and how many more there are.
pub(crate) fn list(items: impl ExactSizeIterator<Item: Debug> + Clone) -> impl Debug {
    one_line(Shown(move |f: &mut fmt::Formatter<'_>| {
        let mut list = f.debug_list();
        list.entries(items.clone().take(SHOWN_ITEMS));
        if items.len() > SHOWN_ITEMS {
            list.entry(&format_args!("... {} more", items.len() - SHOWN_ITEMS));
        }
        list.finish()
    }))
}

/// The first few named values with a line to each, and how many more there are.
pub(crate) fn map<'a, V: Debug>(
    entries: impl ExactSizeIterator<Item = (&'a str, V)> + Clone,
) -> impl Debug {
    Shown(move |f: &mut fmt::Formatter<'_>| {
        let mut map = f.debug_set();
        for (name, value) in entries.clone().take(SHOWN_ENTRIES) {
            map.entry(&format_args!("{:?}: {value:?}", text(name)));
        }
        if entries.len() > SHOWN_ENTRIES {
            map.entry(&format_args!("... {} more", entries.len() - SHOWN_ENTRIES));
        }
        map.finish()
    })
}

/// Keeps a value on one line, even under `{:#?}`.
pub(crate) fn one_line(value: impl Debug) -> impl Debug {
    Shown(move |f: &mut fmt::Formatter<'_>| write!(f, "{value:?}"))
}

/// Shows as whatever its function writes.
struct Shown<F>(F);

impl<F: Fn(&mut fmt::Formatter<'_>) -> fmt::Result> Debug for Shown<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.0)(f)
    }
}
