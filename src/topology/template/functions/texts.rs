//! Texts.

use super::Body::Thorough;
use super::{ANY, Function, row};
use crate::topology::json::Json;
use crate::topology::remarks::printable;
use crate::topology::template::budget::check_size;
use crate::topology::template::operand::Worked;
use crate::topology::text;

/// `split` tries every delimiter at every character.
const MAX_DELIMITER_BYTES: usize = 256;

pub(super) const FUNCTIONS: &[Function] = &[
    row("format", 1..=ANY, Thorough(format)),
    row("string", 1..=1, Thorough(|values| Ok(values[0].to_text()?.into()))),
    row("json", 1..=1, Thorough(parse_json)),
    row("toLower", 1..=1, Thorough(|values| Ok(values[0].as_text()?.to_lowercase().into()))),
    row("toUpper", 1..=1, Thorough(|values| Ok(values[0].as_text()?.to_uppercase().into()))),
    row("trim", 1..=1, Thorough(|values| Ok(values[0].as_text()?.trim().into()))),
    row("startsWith", 2..=2, Thorough(|values| ask(values, |text, part| text.starts_with(part)))),
    row("endsWith", 2..=2, Thorough(|values| ask(values, |text, part| text.ends_with(part)))),
    row("substring", 2..=3, Thorough(substring)),
    row("replace", 3..=3, Thorough(replace)),
    row("padLeft", 2..=3, Thorough(pad_left)),
    row("split", 2..=2, Thorough(split)),
    row("join", 2..=2, Thorough(join)),
];

/// Fills holes such as `{0}` and `{1:D2}`. Two braces stand for one.
fn format(values: &[Json]) -> Worked {
    let mut pattern = values[0].as_text()?;
    let mut text = String::new();
    while let Some(start) = pattern.find(['{', '}']) {
        text += &pattern[..start];
        pattern = &pattern[start..];
        if pattern.starts_with("{{") || pattern.starts_with("}}") {
            text += &pattern[..1];
            pattern = &pattern[2..];
            continue;
        }
        let hole_and_rest = pattern.strip_prefix('{').and_then(|rest| rest.split_once('}'));
        let (hole, rest) = hole_and_rest.ok_or("a brace has no partner")?;
        text += &fill(hole, &values[1..])?;
        check_size(text.len())?;
        pattern = rest;
    }
    Ok((text + pattern).into())
}

fn fill(hole: &str, values: &[Json]) -> Worked<String> {
    let unsupported = || format!("it cannot fill {{{}}}", printable(hole));
    let (index, style) = hole.split_once(':').unwrap_or((hole, ""));
    let value = index.parse().ok().and_then(|index: usize| values.get(index));
    let value = value.ok_or_else(unsupported)?;
    if style.is_empty() {
        return value.to_text();
    }
    let digits: u8 = match style.strip_prefix(['D', 'd']) {
        Some(count) => count.parse().map_err(|_| unsupported())?,
        None if style.bytes().all(|byte| byte == b'0') => {
            style.len().try_into().map_err(|_| unsupported())?
        }
        None => return Err(unsupported().into()),
    };
    let number = value.as_number()?;
    let sign = if number < 0 { "-" } else { "" };
    Ok(format!("{sign}{:0width$}", number.unsigned_abs(), width = digits.into()))
}

fn parse_json(values: &[Json]) -> Worked {
    let json = text::parse(values[0].as_text()?).map_err(|_| values[0].is_not("JSON"))?;
    Ok(json.without_lines())
}

/// Asks about a text and a part of it, whatever their case.
fn ask(values: &[Json], question: fn(&str, &str) -> bool) -> Worked {
    let text = values[0].as_text()?.to_lowercase();
    Ok(question(&text, &values[1].as_text()?.to_lowercase()).into())
}

fn substring(values: &[Json]) -> Worked {
    let characters: Vec<char> = values[0].as_text()?.chars().collect();
    let start = values[1].as_count()?;
    let end = match values.get(2) {
        Some(length) => start.saturating_add(length.as_count()?),
        None => characters.len(),
    };
    let part = characters.get(start..end).ok_or("it reaches past the end of the text")?;
    Ok(String::from_iter(part).into())
}

fn replace(values: &[Json]) -> Worked {
    let (text, old, new) = (values[0].as_text()?, values[1].as_text()?, values[2].as_text()?);
    if old.is_empty() {
        return Err("the text to replace is empty".into());
    }
    check_size(text.matches(old).count().saturating_mul(new.len()))?;
    Ok(text.replace(old, new).into())
}

fn pad_left(values: &[Json]) -> Worked {
    let text = values[0].to_text()?;
    let padding = values.get(2).map_or(Ok(" "), Json::as_text)?;
    if padding.chars().count() != 1 {
        return Err("the padding must be one character".into());
    }
    let missing = values[1].as_count()?.saturating_sub(text.chars().count());
    check_size(missing)?;
    Ok((padding.repeat(missing) + &text).into())
}

/// The second argument is a delimiter, or a list of them.
fn split(values: &[Json]) -> Worked {
    let text = values[0].as_text()?;
    let delimiters = values[1].as_list().unwrap_or(&values[1..]);
    let mut delimiters = delimiters.iter().map(Json::as_text).collect::<Worked<Vec<&str>>>()?;
    delimiters.retain(|delimiter| !delimiter.is_empty());
    if delimiters.concat().len() > MAX_DELIMITER_BYTES {
        return Err(format!("the delimiters may have {MAX_DELIMITER_BYTES} bytes in all").into());
    }

    let mut parts = Vec::new();
    let mut start = 0;
    for (position, _) in text.char_indices() {
        let found = delimiters.iter().find(|delimiter| text[position..].starts_with(**delimiter));
        if let Some(delimiter) = found
            && position >= start
        {
            parts.push(text[start..position].into());
            start = position + delimiter.len();
            check_size(parts.len() * Json::NULL.extent().bytes)?;
        }
    }
    parts.push(text[start..].into());
    Ok(Json::list(parts))
}

fn join(values: &[Json]) -> Worked {
    let parts = values[0].as_list()?.iter().map(Json::to_text).collect::<Worked<Vec<String>>>()?;
    let delimiter = values[1].as_text()?;
    check_size(parts.len().saturating_mul(delimiter.len()))?;
    Ok(parts.join(delimiter).into())
}
