//! From a file's bytes, however it was saved, to a tree of JSON.

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, Scanner, ScannerOptions, parse_to_ast};

use super::json::{Json, Value};
use super::remarks::printable;
use crate::error::{Result, ensure, error};
use crate::tier::MIB;

pub(super) const MAX_BYTES: usize = 64 * MIB;
pub(super) const MAX_DEPTH: usize = 128;
/// Bounds the memory of the tree. Ten thousand queues with every setting take half a million.
const MAX_TOKENS: usize = 4_000_000;

const BYTE_ORDER_MARK: char = '\u{FEFF}';
/// Some Windows tools end a file with this Ctrl-Z.
const END_OF_FILE_MARK: char = '\u{1A}';

/// Reads UTF-8 or UTF-16, with or without a byte order mark, and with any line ending. What is
/// neither becomes U+FFFD, which is harmless in a comment and refused in a value.
pub(super) fn decode(bytes: &[u8]) -> Result<String> {
    ensure!(bytes.len() <= MAX_BYTES, Argument, "a topology file may have at most 64 MiB");
    // JSON starts with an ASCII character, so without a mark the zero bytes tell the encoding.
    let text = match bytes {
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, ..] | [_, 0, 0, 0, ..] => {
            return Err(error!(Argument, "the file is UTF-32 or not text; save it as UTF-8"));
        }
        [0xFF, 0xFE, ..] | [_, 0, ..] => decode_utf16(bytes, u16::from_le_bytes),
        [0xFE, 0xFF, ..] | [0, ..] => decode_utf16(bytes, u16::from_be_bytes),
        _ => String::from_utf8_lossy(bytes).into_owned(),
    };
    let text = text.trim_start_matches(BYTE_ORDER_MARK).trim_end_matches(['\0', END_OF_FILE_MARK]);
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

fn decode_utf16(bytes: &[u8], to_unit: fn([u8; 2]) -> u16) -> String {
    let (pairs, _odd_byte) = bytes.as_chunks();
    let characters = char::decode_utf16(pairs.iter().copied().map(to_unit));
    characters.map(|character| character.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}

/// Reads JSON with comments and trailing commas, and no other extension.
pub(super) fn parse(text: &str) -> Result<Json> {
    parse_with(text, Keys::Quoted)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keys {
    Quoted,
    /// `az` sends a deployment whose key `template` has no quotes.
    #[cfg(feature = "amqp")]
    MaybeBare,
}

pub(super) fn parse_with(text: &str, keys: Keys) -> Result<Json> {
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: keys != Keys::Quoted,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    check_depth_and_length(text)?;
    let parsed = parse_to_ast(text, &CollectOptions::default(), &options).map_err(|cause| {
        let line = cause.line_display();
        let column = cause.column_display();
        let path = path_at(text, cause.range().start);
        error!(Argument, "line {line}, column {column}, {path}: this is not JSON: {}", cause.kind())
    })?;
    let root = parsed
        .value
        .ok_or_else(|| error!(Argument, "line 1, $: the file is empty; it needs a UserConfig"))?;
    let lines = Lines(text.match_indices('\n').map(|(offset, _)| offset).collect());
    Ok(lines.tree(root.start(), root))
}

/// Where a text's lines end.
struct Lines(Vec<usize>);

impl Lines {
    /// A value of an object counts as starting where its key does.
    fn tree(&self, start: usize, value: ast::Value<'_>) -> Json {
        let json = match value {
            ast::Value::NullKeyword(_) => Json::NULL,
            ast::Value::BooleanLit(flag) => flag.value.into(),
            ast::Value::NumberLit(number) => Json::new(Value::Number(number.value.into())),
            ast::Value::StringLit(text) => (*text.value).into(),
            ast::Value::Array(array) => {
                let items = array.elements.into_iter();
                Json::list(items.map(|item| self.tree(item.start(), item)).collect())
            }
            ast::Value::Object(object) => {
                Json::object(object.properties.into_iter().map(|entry| {
                    let value = self.tree(entry.start(), entry.value);
                    (entry.name.into_string(), value)
                }))
            }
        };
        json.on_line(Some(1 + self.0.partition_point(|end| *end < start)))
    }
}

/// The tokens and where each starts, up to the first that is malformed.
fn tokens(text: &str) -> impl Iterator<Item = (usize, Token<'_>)> {
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    std::iter::from_fn(move || scanner.scan().ok()?.map(|token| (scanner.token_start(), token)))
}

fn check_depth_and_length(text: &str) -> Result<()> {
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

/// An array or object that has been opened and not closed, and how far it has been read.
enum Open {
    Array {
        index: usize,
    },
    /// It has no key before a colon or after a comma.
    Object {
        key: Option<String>,
    },
}

/// The JSON path of a position in a text that may not parse beyond it.
fn path_at(text: &str, position: usize) -> String {
    let mut open = Vec::new();
    let mut last_string = String::new();
    for (_, token) in tokens(text).take_while(|(start, _)| *start < position) {
        match (token, open.last_mut()) {
            (Token::OpenBracket, _) => open.push(Open::Array { index: 0 }),
            (Token::OpenBrace, _) => open.push(Open::Object { key: None }),
            (Token::CloseBrace | Token::CloseBracket, _) => {
                open.pop();
            }
            (Token::Comma, Some(Open::Array { index })) => *index += 1,
            (Token::Comma, Some(Open::Object { key })) => *key = None,
            (Token::Colon, Some(Open::Object { key })) => *key = Some(printable(&last_string)),
            (Token::String(string), _) => last_string = string.into_owned(),
            _ => {}
        }
    }

    let mut path = "$".to_owned();
    for step in open {
        match step {
            Open::Array { index } => path += &format!("[{index}]"),
            Open::Object { key: Some(key) } => path += &format!(".{key}"),
            Open::Object { key: None } => {}
        }
    }
    path
}
