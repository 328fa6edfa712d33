//! From a file's bytes, however it was saved, to a tree of JSON.

use jsonc_parser::ast::Value;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, Scanner, ScannerOptions, parse_to_ast};

use crate::error::{Result, ensure, error};

pub(super) const MAX_BYTES: usize = 64 << 20;
const MAX_DEPTH: usize = 128;
/// Bounds the memory of the tree. Ten thousand queues with every setting take half a million.
const MAX_TOKENS: usize = 4_000_000;

/// UTF-8 or UTF-16, with or without a byte order mark, and with any line ending. What is neither
/// becomes U+FFFD, which is harmless in a comment and refused in a value.
pub(super) fn decode(bytes: &[u8]) -> Result<String> {
    ensure!(bytes.len() <= MAX_BYTES, Argument, "a topology file may have at most 64 MiB");
    let units = |unit: fn([u8; 2]) -> u16| {
        let units = char::decode_utf16(bytes.as_chunks().0.iter().copied().map(unit));
        units.map(|own| own.unwrap_or(char::REPLACEMENT_CHARACTER)).collect::<String>()
    };
    let text = match bytes {
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, ..] | [_, 0, 0, 0, ..] => {
            return Err(error!(Argument, "the file is UTF-32 or not text; save it as UTF-8"));
        }
        [0xFF, 0xFE, ..] | [_, 0, ..] => units(u16::from_le_bytes),
        [0xFE, 0xFF, ..] | [0, ..] => units(u16::from_be_bytes),
        _ => String::from_utf8_lossy(bytes).into_owned(),
    };
    let text = text.trim_start_matches('\u{FEFF}').trim_end_matches(['\0', '\u{1A}']);
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

pub(super) fn parse(text: &str) -> Result<Value<'_>> {
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    check_depth(text)?;
    let parsed = parse_to_ast(text, &CollectOptions::default(), &options).map_err(|cause| {
        let (line, column) = (cause.line_display(), cause.column_display());
        let path = path_at(text, cause.range().start);
        error!(Argument, "line {line}, column {column}, {path}: this is not JSON: {}", cause.kind())
    })?;
    parsed
        .value
        .ok_or_else(|| error!(Argument, "line 1, $: the file is empty; it needs a UserConfig"))
}

/// The tokens and where each starts, up to the first that is malformed.
fn tokens(text: &str) -> impl Iterator<Item = (usize, Token<'_>)> {
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    std::iter::from_fn(move || scanner.scan().ok()?.map(|token| (scanner.token_start(), token)))
}

fn check_depth(text: &str) -> Result<()> {
    let mut depth = 0_usize;
    for (count, (start, token)) in tokens(text).enumerate() {
        match token {
            Token::OpenBrace | Token::OpenBracket => depth += 1,
            Token::CloseBrace | Token::CloseBracket => depth = depth.saturating_sub(1),
            _ => {}
        }
        ensure!(
            depth <= MAX_DEPTH && count < MAX_TOKENS,
            Argument,
            "line {}, {}: the file is nested deeper than {MAX_DEPTH} levels, or has more than \
             {MAX_TOKENS} tokens",
            1 + text[..start].matches('\n').count(),
            path_at(text, start)
        );
    }
    Ok(())
}

/// The JSON path of a position in a text that may not parse beyond it.
fn path_at(text: &str, position: usize) -> String {
    // An array's index, or an object's latest key.
    let (mut steps, mut last_text): (Vec<Result<usize, String>>, String) = Default::default();
    for (_, token) in tokens(text).take_while(|(start, _)| *start < position) {
        match (token, steps.last_mut()) {
            (Token::OpenBracket, _) => steps.push(Ok(0)),
            (Token::OpenBrace, _) => steps.push(Err(String::new())),
            (Token::CloseBrace | Token::CloseBracket, _) => drop(steps.pop()),
            (Token::Comma, Some(Ok(index))) => *index += 1,
            (Token::Comma, Some(Err(key))) => key.clear(),
            (Token::Colon, Some(Err(key))) => {
                *key = format!(".{}", super::node::printable(&last_text))
            }
            (Token::String(text), _) => last_text = text.into_owned(),
            _ => {}
        }
    }
    let step =
        |step: Result<usize, String>| step.map_or_else(|key| key, |index| format!("[{index}]"));
    ["$".to_owned()].into_iter().chain(steps.into_iter().map(step)).collect()
}
