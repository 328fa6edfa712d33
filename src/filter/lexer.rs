//! From the text of an expression to its tokens.

use std::fmt::Display;

use super::syntax::{Arithmetic, Comparison};
use crate::error::{Error, Result, error};
use crate::message::PropertyValue;

/// The longest filter, action or LIKE pattern.
pub(super) const MAX_CHARACTERS: usize = 1024;

const KEYWORDS: [&str; 10] =
    ["AND", "OR", "NOT", "IN", "LIKE", "ESCAPE", "IS", "EXISTS", "SET", "REMOVE"];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum SqlToken {
    /// A keyword in upper case, or a punctuation mark.
    Fixed(&'static str),
    /// A bare name that is no keyword.
    Word(String),
    /// A name in brackets or double quotes.
    Quoted(String),
    /// The name after an `@`.
    Parameter(String),
    Literal(PropertyValue),
    Compare(Comparison),
    Operator(Arithmetic),
    End,
}

/// A token with its place in the text.
pub(super) struct Lexeme {
    pub(super) token: SqlToken,
    /// The number of characters before the token.
    pub(super) position: usize,
}

/// `position` counts characters from zero. The error counts from one, as people do.
pub(super) fn syntax_error(position: usize, problem: impl Display) -> Error {
    let position = position + 1;
    error!(
        Argument,
        "There was an error parsing the SQL expression at position {position}: {problem}"
    )
}

/// Splits a text into tokens, of which the last is always `SqlToken::End`.
pub(super) fn tokenize(text: &str) -> Result<Vec<Lexeme>> {
    let characters: Vec<char> = text.chars().take(MAX_CHARACTERS + 1).collect();
    if characters.len() > MAX_CHARACTERS {
        let problem = format!("an expression may have at most {MAX_CHARACTERS} characters");
        return Err(syntax_error(MAX_CHARACTERS, problem));
    }
    let mut lexer = Lexer { characters, position: 0 };
    let mut lexemes = Vec::new();
    loop {
        lexer.take_while(char::is_whitespace);
        let position = lexer.position;
        let token = lexer.token().map_err(|problem| syntax_error(position, problem))?;
        let is_last = token == SqlToken::End;
        lexemes.push(Lexeme { token, position });
        if is_last {
            return Ok(lexemes);
        }
    }
}

/// Its methods fail with a bare problem, to which `tokenize` adds the position.
struct Lexer {
    characters: Vec<char>,
    position: usize,
}

impl Lexer {
    fn peek(&self) -> Option<char> {
        self.characters.get(self.position).copied()
    }

    /// Takes the character if it is next, and tells whether it was.
    fn eat(&mut self, expected: char) -> bool {
        let is_next = self.peek() == Some(expected);
        if is_next {
            self.position += 1;
        }
        is_next
    }

    fn text_since(&self, start: usize) -> String {
        self.characters[start..self.position].iter().collect()
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> String {
        let start = self.position;
        while self.peek().is_some_and(&wanted) {
            self.position += 1;
        }
        self.text_since(start)
    }

    fn name(&mut self) -> String {
        self.take_while(|c| c.is_alphanumeric() || c == '_')
    }

    fn token(&mut self) -> Result<SqlToken, String> {
        let Some(first) = self.peek() else { return Ok(SqlToken::End) };
        if first.is_alphabetic() {
            return Ok(classify_word(self.name()));
        }
        if first.is_ascii_digit() {
            return self.number().map(SqlToken::Literal);
        }
        self.position += 1;
        Ok(match first {
            '\'' => SqlToken::Literal(self.quoted('\'')?.into()),
            '"' => SqlToken::Quoted(self.quoted('"')?),
            '[' => SqlToken::Quoted(self.quoted(']')?),
            '@' => SqlToken::Parameter(self.name()),
            '=' => SqlToken::Compare(Comparison::Equal),
            '!' if self.eat('=') => SqlToken::Compare(Comparison::NotEqual),
            '<' if self.eat('>') => SqlToken::Compare(Comparison::NotEqual),
            '<' if self.eat('=') => SqlToken::Compare(Comparison::LessOrEqual),
            '<' => SqlToken::Compare(Comparison::Less),
            '>' if self.eat('=') => SqlToken::Compare(Comparison::GreaterOrEqual),
            '>' => SqlToken::Compare(Comparison::Greater),
            '+' => SqlToken::Operator(Arithmetic::Add),
            '-' => SqlToken::Operator(Arithmetic::Subtract),
            '*' => SqlToken::Operator(Arithmetic::Multiply),
            '/' => SqlToken::Operator(Arithmetic::Divide),
            '%' => SqlToken::Operator(Arithmetic::Remainder),
            '(' => SqlToken::Fixed("("),
            ')' => SqlToken::Fixed(")"),
            ',' => SqlToken::Fixed(","),
            '.' => SqlToken::Fixed("."),
            ';' => SqlToken::Fixed(";"),
            _ => return Err(format!("{first:?} cannot be used here")),
        })
    }

    /// Takes the text up to `close`, in which a doubled `close` stands for one.
    fn quoted(&mut self, close: char) -> Result<String, String> {
        let mut text = String::new();
        loop {
            text += &self.take_while(|c| c != close);
            if !self.eat(close) {
                return Err(format!("the closing {close} is missing"));
            }
            let is_doubled = self.eat(close);
            if !is_doubled {
                return Ok(text);
            }
            text.push(close);
        }
    }

    /// Takes a number. It is a `long`, unless a fraction or an exponent makes it a `double`.
    fn number(&mut self) -> Result<PropertyValue, String> {
        let start = self.position;
        self.take_while(|c| c.is_ascii_digit());
        let has_fraction = self.eat_digits_after(".");
        let has_exponent = self.eat_digits_after("e")
            || self.eat_digits_after("e+")
            || self.eat_digits_after("e-");
        let text = self.text_since(start);
        let number = if has_fraction || has_exponent {
            text.parse().ok().filter(|number: &f64| number.is_finite()).map(PropertyValue::F64)
        } else {
            text.parse().ok().map(PropertyValue::I64)
        };
        number.ok_or_else(|| format!("the number {text} is too large"))
    }

    /// Takes `prefix`, in either case, and the digits after it. Without at least one digit it takes
    /// nothing, and returns `false`.
    fn eat_digits_after(&mut self, prefix: &str) -> bool {
        let start = self.position;
        let has_prefix = prefix.chars().all(|c| self.eat(c) || self.eat(c.to_ascii_uppercase()));
        if has_prefix && !self.take_while(|c| c.is_ascii_digit()).is_empty() {
            return true;
        }
        self.position = start;
        false
    }
}

/// Tells literals and keywords, which ignore case, from names.
fn classify_word(word: String) -> SqlToken {
    match word.to_ascii_uppercase().as_str() {
        "TRUE" => SqlToken::Literal(PropertyValue::Bool(true)),
        "FALSE" => SqlToken::Literal(PropertyValue::Bool(false)),
        "NULL" => SqlToken::Literal(PropertyValue::Null),
        upper_case => match KEYWORDS.into_iter().find(|keyword| *keyword == upper_case) {
            Some(keyword) => SqlToken::Fixed(keyword),
            None => SqlToken::Word(word),
        },
    }
}
