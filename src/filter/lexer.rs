//! From the text of an expression to its tokens.

use super::syntax::{Arithmetic, Comparison};
use crate::error::{Error, Result, error};
use crate::message::PropertyValue;

/// The longest filter, action or LIKE pattern.
pub(super) const MAX_CHARACTERS: usize = 1024;

const KEYWORDS: [&str; 10] =
    ["AND", "OR", "NOT", "IN", "LIKE", "ESCAPE", "IS", "EXISTS", "SET", "REMOVE"];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    /// A keyword in upper case, or a punctuation mark.
    Fixed(&'static str),
    Word(String),
    /// A name in brackets or double quotes.
    Quoted(String),
    Parameter(String),
    Literal(PropertyValue),
    Compare(Comparison),
    Operator(Arithmetic),
    End,
}

/// `position` counts characters from zero. People count from one.
pub(super) fn syntax_error(position: usize, problem: impl std::fmt::Display) -> Error {
    let position = position + 1;
    error!(
        Argument,
        "There was an error parsing the SQL expression at position {position}: {problem}"
    )
}

/// The tokens with their positions. The last is `End`.
pub(super) fn tokenize(text: &str) -> Result<Vec<(usize, Token)>> {
    let characters: Vec<char> = text.chars().take(MAX_CHARACTERS + 1).collect();
    if characters.len() > MAX_CHARACTERS {
        let problem = format!("an expression may have at most {MAX_CHARACTERS} characters");
        return Err(syntax_error(MAX_CHARACTERS, problem));
    }
    let mut lexer = Lexer { characters, position: 0 };
    let mut tokens = Vec::new();
    loop {
        lexer.take_while(char::is_whitespace);
        let start = lexer.position;
        let token = lexer.token().map_err(|problem| syntax_error(start, problem))?;
        let is_last = token == Token::End;
        tokens.push((start, token));
        if is_last {
            return Ok(tokens);
        }
    }
}

struct Lexer {
    characters: Vec<char>,
    position: usize,
}

impl Lexer {
    fn peek(&self, ahead: usize) -> Option<char> {
        self.characters.get(self.position + ahead).copied()
    }

    fn eat(&mut self, expected: char) -> bool {
        let found = self.peek(0) == Some(expected);
        self.position += usize::from(found);
        found
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> String {
        let start = self.position;
        while self.peek(0).is_some_and(&wanted) {
            self.position += 1;
        }
        self.characters[start..self.position].iter().collect()
    }

    fn name(&mut self) -> String {
        self.take_while(|c| c.is_alphanumeric() || c == '_')
    }

    fn token(&mut self) -> Result<Token, String> {
        let Some(first) = self.peek(0) else { return Ok(Token::End) };
        if first.is_alphabetic() {
            return Ok(word(self.name()));
        }
        if first.is_ascii_digit() {
            return self.number().map(Token::Literal);
        }
        self.position += 1;
        Ok(match first {
            '\'' => Token::Literal(self.quoted('\'')?.into()),
            '"' => Token::Quoted(self.quoted('"')?),
            '[' => Token::Quoted(self.quoted(']')?),
            '@' => Token::Parameter(self.name()),
            '=' => Token::Compare(Comparison::Equal),
            '!' if self.eat('=') => Token::Compare(Comparison::NotEqual),
            '<' if self.eat('>') => Token::Compare(Comparison::NotEqual),
            '<' if self.eat('=') => Token::Compare(Comparison::LessOrEqual),
            '<' => Token::Compare(Comparison::Less),
            '>' if self.eat('=') => Token::Compare(Comparison::GreaterOrEqual),
            '>' => Token::Compare(Comparison::Greater),
            '+' => Token::Operator(Arithmetic::Add),
            '-' => Token::Operator(Arithmetic::Subtract),
            '*' => Token::Operator(Arithmetic::Multiply),
            '/' => Token::Operator(Arithmetic::Divide),
            '%' => Token::Operator(Arithmetic::Remainder),
            '(' => Token::Fixed("("),
            ')' => Token::Fixed(")"),
            ',' => Token::Fixed(","),
            '.' => Token::Fixed("."),
            ';' => Token::Fixed(";"),
            other => return Err(format!("{other:?} cannot be used here")),
        })
    }

    /// The text up to `close`, in which a doubled `close` stands for one.
    fn quoted(&mut self, close: char) -> Result<String, String> {
        let mut text = String::new();
        loop {
            text += &self.take_while(|c| c != close);
            if !self.eat(close) {
                return Err(format!("the closing {close} is missing"));
            }
            if !self.eat(close) {
                return Ok(text);
            }
            text.push(close);
        }
    }

    fn number(&mut self) -> Result<PropertyValue, String> {
        let start = self.position;
        let whole = self.take_while(|c| c.is_ascii_digit());
        self.digits_after(&["."]);
        self.digits_after(&["e", "e+", "e-"]);
        let text: String = self.characters[start..self.position].iter().collect();
        let number = if text == whole {
            text.parse().ok().map(PropertyValue::I64)
        } else {
            text.parse().ok().filter(|number: &f64| number.is_finite()).map(PropertyValue::F64)
        };
        number.ok_or_else(|| format!("the number {text} is too large"))
    }

    /// Skips one of the prefixes and the digits after it, if there are any.
    fn digits_after(&mut self, prefixes: &[&str]) {
        let is_next = |prefix: &&&str| {
            let at = |ahead| self.peek(ahead).map(|c| c.to_ascii_lowercase());
            prefix.chars().enumerate().all(|(ahead, c)| at(ahead) == Some(c))
                && at(prefix.len()).is_some_and(|c| c.is_ascii_digit())
        };
        if let Some(prefix) = prefixes.iter().find(is_next) {
            self.position += prefix.len();
            self.take_while(|c| c.is_ascii_digit());
        }
    }
}

fn word(word: String) -> Token {
    match word.to_ascii_uppercase().as_str() {
        "TRUE" => Token::Literal(true.into()),
        "FALSE" => Token::Literal(false.into()),
        "NULL" => Token::Literal(PropertyValue::Null),
        upper => KEYWORDS
            .into_iter()
            .find(|keyword| *keyword == upper)
            .map_or(Token::Word(word), Token::Fixed),
    }
}
