//! The syntax of a connection string: parts of the form `Name=value`, with `;` between them.
//!
//! No error quotes the text, since any part of it may be a secret.

use crate::error::{Result, ensure};

/// No string has half as many, and the limit keeps the search for repeats short.
const MAX_PARTS: usize = 32;

pub(super) struct Part<'a> {
    /// It is counted from 1, and names the part in an error.
    pub(super) position: usize,
    /// It is in lower case, and empty if the part has no `=`.
    pub(super) name: String,
    pub(super) value: &'a str,
}

pub(super) fn parts_of(text: &str) -> Result<Vec<Part<'_>>> {
    let mut parts: Vec<Part<'_>> = Vec::new();
    for (position, part) in (1..).zip(text.split(';')) {
        if part.trim().is_empty() {
            continue;
        }
        ensure!(parts.len() < MAX_PARTS, Argument, "there are more than {MAX_PARTS} parts");
        let (name, value) = part.split_once('=').unwrap_or_default();
        let name = name.trim().to_ascii_lowercase();
        let is_repeat = !name.is_empty() && parts.iter().any(|earlier| earlier.name == name);
        ensure!(!is_repeat, Argument, "part {position} repeats an earlier one");
        parts.push(Part { position, name, value: value.trim() });
    }
    Ok(parts)
}
