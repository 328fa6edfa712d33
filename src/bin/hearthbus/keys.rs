//! The file of access keys that `serve --keys` names.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use hearthbus::AccessKey;

use crate::{BYTE_ORDER_MARK, Result};

const MAX_FILE_BYTES: u64 = 1 << 20;

/// Reads one key from each line that is neither empty nor a `#` comment.
pub fn read_keys(file: &Path) -> Result<Vec<AccessKey>> {
    let mut text = String::new();
    // One byte beyond the limit is enough to show that the file is too long.
    File::open(file)?.take(MAX_FILE_BYTES + 1).read_to_string(&mut text)?;
    if text.len() as u64 > MAX_FILE_BYTES {
        return Err(format!("it is longer than {MAX_FILE_BYTES} bytes").into());
    }
    let mut keys = Vec::new();
    for (index, line) in text.trim_start_matches(BYTE_ORDER_MARK).lines().enumerate() {
        let line = line.trim();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        keys.push(line.parse().map_err(|error| format!("line {}: {error}", index + 1))?);
    }
    // An empty file must not open the server to everyone.
    if keys.is_empty() {
        return Err("it has no key".into());
    }
    Ok(keys)
}
