//! The syntax of a template's expressions, such as `[format('{0}-dlq', parameters('name'))]`.

use crate::topology::remarks::printable;

/// Resource Manager's own limit.
const MAX_BYTES: usize = 24_576;
const MAX_DEPTH: usize = 64;

#[derive(Debug, PartialEq)]
pub(super) enum Expression<'a> {
    Text(String),
    Number(i64),
    /// A call, and then each key or index that is taken from its result.
    Call {
        function: &'a str,
        arguments: Vec<Expression<'a>>,
        keys: Vec<Expression<'a>>,
    },
}

/// What is wrong with an expression's syntax.
type Parsing<T> = Result<T, String>;

/// Parses a string of a template. Only one in brackets is more than text.
pub(super) fn parse(text: &str) -> Parsing<Expression<'_>> {
    let Some(inside) = inside_brackets(text) else { return Ok(Expression::Text(text.to_owned())) };
    if inside.starts_with('[') {
        return Ok(Expression::Text(text[1..].to_owned()));
    }
    if inside.len() > MAX_BYTES {
        return Err(format!("it is longer than {MAX_BYTES} bytes"));
    }
    let mut parser = Parser { rest: inside };
    let expression = parser.expression(0)?;
    if !parser.rest.trim().is_empty() {
        return Err(parser.expected("its end"));
    }
    Ok(expression)
}

/// The string that stands for exactly this text in a template.
pub(in crate::topology) fn escape(text: &str) -> String {
    if inside_brackets(text).is_some() { format!("[{text}") } else { text.to_owned() }
}

pub(super) fn inside_brackets(text: &str) -> Option<&str> {
    text.strip_prefix('[')?.strip_suffix(']')
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn expression(&mut self, depth: usize) -> Parsing<Expression<'a>> {
        if depth > MAX_DEPTH {
            return Err(format!("it is nested deeper than {MAX_DEPTH} levels"));
        }
        if self.take('\'') {
            self.text()
        } else if self.rest.starts_with(|c: char| c == '-' || c.is_ascii_digit()) {
            self.number()
        } else {
            self.call(depth)
        }
    }

    /// Reads up to the closing quote. Two quotes stand for one.
    fn text(&mut self) -> Parsing<Expression<'a>> {
        let mut text = String::new();
        loop {
            let (part, rest) = self.rest.split_once('\'').ok_or("a quote is not closed")?;
            text += part;
            self.rest = rest;
            let Some(rest) = rest.strip_prefix('\'') else { return Ok(Expression::Text(text)) };
            text.push('\'');
            self.rest = rest;
        }
    }

    fn number(&mut self) -> Parsing<Expression<'a>> {
        let digits = self.take_while(|c| c == '-' || c.is_ascii_digit());
        let not_a_number = |_| format!("'{}' is not a number of 64 bits", printable(digits));
        digits.parse().map(Expression::Number).map_err(not_a_number)
    }

    fn call(&mut self, depth: usize) -> Parsing<Expression<'a>> {
        // A template's own function has its namespace and a dot before its name.
        let function = self.take_while(|c| is_of_name(c) || c == '.');
        if function.is_empty() {
            return Err(self.expected("a function, a number or a text in single quotes"));
        }
        self.need('(')?;
        let mut arguments = Vec::new();
        while !self.take(')') {
            if !arguments.is_empty() && !self.take(',') {
                return Err(self.expected("',' or ')'"));
            }
            arguments.push(self.expression(depth + 1)?);
        }
        Ok(Expression::Call { function, arguments, keys: self.keys(depth)? })
    }

    fn keys(&mut self, depth: usize) -> Parsing<Vec<Expression<'a>>> {
        let mut keys = Vec::new();
        loop {
            if self.take('.') {
                match self.take_while(is_of_name) {
                    "" => return Err(self.expected("a name")),
                    name => keys.push(Expression::Text(name.to_owned())),
                }
            } else if self.take('[') {
                keys.push(self.expression(depth + 1)?);
                self.need(']')?;
            } else {
                return Ok(keys);
            }
        }
    }

    /// Passes any spaces, and then the mark if it comes next.
    fn take(&mut self, mark: char) -> bool {
        self.rest = self.rest.trim_start();
        let Some(rest) = self.rest.strip_prefix(mark) else { return false };
        self.rest = rest;
        true
    }

    fn need(&mut self, mark: char) -> Parsing<()> {
        if self.take(mark) { Ok(()) } else { Err(self.expected(&format!("'{mark}'"))) }
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let start = self.rest.trim_start();
        self.rest = start.trim_start_matches(belongs);
        &start[..start.len() - self.rest.len()]
    }

    fn expected(&self, what: &str) -> String {
        match self.rest.trim() {
            "" => format!("expected {what} at its end"),
            rest => format!("expected {what} at \"{}\"", printable(rest)),
        }
    }
}

fn is_of_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '$')
}
