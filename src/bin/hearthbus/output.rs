//! Writing to stderr, and keeping secrets out of what is written.

use std::fmt;
use std::io::{self, Write};

/// What comes before the secret in a connection string.
const SECRET_PREFIX: &str = "SharedAccessKey=";

/// Writes a line to stderr. Unlike `eprintln`, it does not panic when stderr is closed.
///
/// Secrets are hidden, because an error may quote an argument, and a connection string may be given
/// in the wrong place.
pub fn tell(line: fmt::Arguments<'_>) {
    let _ = writeln!(io::stderr(), "{}", without_secrets(&line.to_string()));
}

/// Replaces the secret of every connection string in the text with `<secret>`.
pub fn without_secrets(text: &str) -> String {
    let ends_secret = |c: char| c.is_whitespace() || c == ';' || c == '\'';
    let mut parts = text.split(SECRET_PREFIX);
    let mut shown = parts.next().unwrap_or_default().to_owned();
    // Each further part starts with a secret, which may be empty.
    for part in parts {
        let secret_len = part.find(ends_secret).unwrap_or(part.len());
        shown += SECRET_PREFIX;
        if secret_len > 0 {
            shown += "<secret>";
        }
        shown += &part[secret_len..];
    }
    shown
}
