//! From tokens to conditions and statements, by recursive descent.
//!
//! A parenthesis may open a condition or a value, so each level returns either, and the level
//! that needs one kind checks for it. Nothing is parsed twice.

use super::lexer::{Token, syntax_error, tokenize};
use super::like::Pattern;
use super::syntax::{Arithmetic, Comparison, Condition, Like, Property, Statement, Value};
use super::system::SystemProperty;
use crate::error::{Error, Result, excerpt};
use crate::message::{PropertyValue, same_name};

const MAX_NESTING: usize = 64;
const MAX_STATEMENTS: usize = 32;

/// Parameter names with their values. A name may have its `@` or not.
pub(super) type Parameters = Vec<(String, PropertyValue)>;

pub(super) fn parse_filter(text: &str, parameters: &Parameters) -> Result<Condition> {
    let mut parser = Parser::new(text, parameters)?;
    let condition = parser.condition(Parser::or)?;
    parser.finish().map(|()| condition)
}

pub(super) fn parse_action(text: &str, parameters: &Parameters) -> Result<Vec<Statement>> {
    let mut parser = Parser::new(text, parameters)?;
    let mut statements = Vec::new();
    while statements.is_empty() || *parser.peek() != Token::End {
        if statements.len() == MAX_STATEMENTS {
            return Err(
                parser.error(format!("an action may have at most {MAX_STATEMENTS} statements"))
            );
        }
        statements.push(parser.statement()?);
        parser.eat(";");
    }
    parser.finish().map(|()| statements)
}

enum Node {
    Condition(Condition),
    Value(Value),
}

struct Parser<'a> {
    tokens: Vec<(usize, Token)>,
    next: usize,
    depth: usize,
    parameters: &'a Parameters,
    used: Vec<bool>,
}

type Level<'a> = fn(&mut Parser<'a>) -> Result<Node>;

impl<'a> Parser<'a> {
    fn new(text: &str, parameters: &'a Parameters) -> Result<Parser<'a>> {
        let used = vec![false; parameters.len()];
        Ok(Parser { tokens: tokenize(text)?, next: 0, depth: 0, parameters, used })
    }

    fn peek(&self) -> &Token {
        &self.tokens[self.next].1
    }

    fn is_followed_by(&self, fixed: &'static str) -> bool {
        self.tokens.get(self.next + 1).is_some_and(|(_, token)| *token == Token::Fixed(fixed))
    }

    fn position(&self) -> usize {
        self.tokens[self.next].0
    }

    fn error(&self, problem: impl std::fmt::Display) -> Error {
        syntax_error(self.position(), problem)
    }

    fn eat_token(&mut self, token: &Token) -> bool {
        let found = self.peek() == token;
        self.next += usize::from(found);
        found
    }

    fn eat(&mut self, fixed: &'static str) -> bool {
        self.eat_token(&Token::Fixed(fixed))
    }

    fn expect(&mut self, fixed: &'static str) -> Result<()> {
        if self.eat(fixed) { Ok(()) } else { Err(self.error(format!("expected '{fixed}'"))) }
    }

    fn finish(&self) -> Result<()> {
        if *self.peek() != Token::End {
            return Err(self.error("expected an operator or the end of the expression"));
        }
        match self.parameters.iter().zip(&self.used).find(|(_, used)| !**used) {
            Some(((name, _), _)) => {
                Err(self.error(format!("the parameter '{}' is not used", excerpt(name))))
            }
            None => Ok(()),
        }
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return Err(self.error(format!("expressions may nest at most {MAX_NESTING} deep")));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn condition(&mut self, level: Level<'a>) -> Result<Condition> {
        let node = level(self)?;
        self.as_condition(node)
    }

    fn as_condition(&self, node: Node) -> Result<Condition> {
        match node {
            Node::Condition(condition) => Ok(condition),
            Node::Value(_) => {
                Err(self.error("expected a comparison, such as '= TRUE', after the value"))
            }
        }
    }

    fn value(&mut self, level: Level<'a>) -> Result<Value> {
        let node = level(self)?;
        self.as_value(node)
    }

    fn as_value(&self, node: Node) -> Result<Value> {
        match node {
            Node::Value(value) => Ok(value),
            Node::Condition(_) => Err(self.error("a condition cannot be used as a value")),
        }
    }

    fn or(&mut self) -> Result<Node> {
        self.joined("OR", Parser::and, Condition::Or)
    }

    fn and(&mut self) -> Result<Node> {
        self.joined("AND", Parser::not, Condition::And)
    }

    fn joined(
        &mut self,
        keyword: &'static str,
        level: Level<'a>,
        join: fn(Vec<Condition>) -> Condition,
    ) -> Result<Node> {
        let first = level(self)?;
        if *self.peek() != Token::Fixed(keyword) {
            return Ok(first);
        }
        let mut parts = vec![self.as_condition(first)?];
        while self.eat(keyword) {
            parts.push(self.condition(level)?);
        }
        Ok(Node::Condition(join(parts)))
    }

    fn not(&mut self) -> Result<Node> {
        if self.eat("NOT") {
            let inner = self.nested(|parser| parser.condition(Parser::not))?;
            return Ok(Node::Condition(Condition::Not(Box::new(inner))));
        }
        if self.eat("EXISTS") {
            self.expect("(")?;
            let property = self.property()?;
            return self.expect(")").map(|()| Node::Condition(Condition::Exists(property)));
        }
        let left = self.sum()?;
        if matches!(self.peek(), Token::Compare(_) | Token::Fixed("IS" | "NOT" | "IN" | "LIKE")) {
            let left = self.as_value(left)?;
            return self.predicate(left).map(Node::Condition);
        }
        Ok(left)
    }

    fn predicate(&mut self, left: Value) -> Result<Condition> {
        if let Token::Compare(comparison) = *self.peek() {
            self.next += 1;
            let right = self.value(Parser::sum)?;
            return Ok(Condition::Compare(Box::new(left), comparison, Box::new(right)));
        }
        let is = self.eat("IS");
        let negated = self.eat("NOT");
        let condition = if is {
            let is_null = self.eat_token(&Token::Literal(PropertyValue::Null));
            match left {
                Value::Property(property) if is_null => Condition::IsNull(property),
                _ => return Err(self.error("IS goes between a property and NULL or NOT NULL")),
            }
        } else if self.eat("IN") {
            Condition::In(Box::new(left), self.list()?)
        } else {
            self.expect("LIKE")?;
            Condition::Like(Box::new(left), Box::new(self.like()?))
        };
        Ok(if negated { Condition::Not(Box::new(condition)) } else { condition })
    }

    fn list(&mut self) -> Result<Vec<Value>> {
        self.expect("(")?;
        let mut values = vec![self.value(Parser::sum)?];
        while self.eat(",") {
            values.push(self.value(Parser::sum)?);
        }
        self.expect(")").map(|()| values)
    }

    fn like(&mut self) -> Result<Like> {
        let start = self.position();
        let pattern = self.value(Parser::sum)?;
        let escape = if self.eat("ESCAPE") { Some(self.value(Parser::sum)?) } else { None };
        let text = |value: &Value| match value {
            Value::Constant(PropertyValue::String(text)) => Ok(Some(text.clone())),
            Value::Constant(PropertyValue::Null) => Ok(None),
            Value::Constant(_) => Err(syntax_error(start, "LIKE and ESCAPE take strings")),
            _ => Ok(None),
        };
        let constants = (text(&pattern)?, escape.as_ref().map_or(Ok(Some(String::new())), text)?);
        let (Some(text), Some(escape)) = constants else {
            return Ok(Like::Computed { pattern, escape });
        };
        Pattern::new(&text, &escape).map(Like::Compiled).map_err(|e| syntax_error(start, e.text()))
    }

    fn sum(&mut self) -> Result<Node> {
        self.chain(&[Arithmetic::Add, Arithmetic::Subtract], Parser::product)
    }

    fn product(&mut self) -> Result<Node> {
        let operators = [Arithmetic::Multiply, Arithmetic::Divide, Arithmetic::Remainder];
        self.chain(&operators, Parser::signed)
    }

    fn operator(&mut self, among: &[Arithmetic]) -> Option<Arithmetic> {
        among.iter().copied().find(|operator| self.eat_token(&Token::Operator(*operator)))
    }

    fn chain(&mut self, operators: &[Arithmetic], level: Level<'a>) -> Result<Node> {
        let first = level(self)?;
        let mut rest = Vec::new();
        while let Some(operator) = self.operator(operators) {
            rest.push((operator, self.value(level)?));
        }
        if rest.is_empty() {
            return Ok(first);
        }
        Ok(Node::Value(Value::Chain(Box::new(self.as_value(first)?), rest)))
    }

    fn signed(&mut self) -> Result<Node> {
        if let Some(sign) = self.operator(&[Arithmetic::Add, Arithmetic::Subtract]) {
            let value = self.nested(|parser| parser.value(Parser::signed))?;
            return Ok(Node::Value(Value::Signed(sign, Box::new(value))));
        }
        if self.eat("(") {
            let node = self.nested(Parser::or)?;
            return self.expect(")").map(|()| node);
        }
        self.atom().map(Node::Value)
    }

    fn atom(&mut self) -> Result<Value> {
        let constant = match self.peek().clone() {
            Token::Literal(value) => value,
            Token::Parameter(name) => self.parameter(&name)?,
            Token::Word(name) if self.is_followed_by("(") => return self.call(&name),
            Token::Word(_) | Token::Quoted(_) => return self.property().map(Value::Property),
            _ => return Err(self.error("expected a value")),
        };
        self.next += 1;
        Ok(Value::Constant(constant))
    }

    fn parameter(&mut self, name: &str) -> Result<PropertyValue> {
        let is_it = |own: &str| same_name(own.strip_prefix('@').unwrap_or(own), name);
        let index = self.parameters.iter().position(|(own, _)| is_it(own));
        let index =
            index.ok_or_else(|| self.error(format!("the parameter '@{name}' has no value")))?;
        self.used[index] = true;
        Ok(self.parameters[index].1.clone())
    }

    fn call(&mut self, name: &str) -> Result<Value> {
        let start = self.position();
        self.next += 2;
        let value = match name.to_ascii_lowercase().as_str() {
            "newid" => Value::NewId,
            "property" | "p" => Value::Named(Box::new(self.nested(|p| p.value(Parser::sum))?)),
            _ => {
                let problem = format!("'{name}' is no function; there are newid, property and p");
                return Err(syntax_error(start, problem));
            }
        };
        self.expect(")").map(|()| value)
    }

    fn property(&mut self) -> Result<Property> {
        let is_system = self.scope()?;
        let start = self.position();
        let name = self.name()?;
        if !is_system {
            return Ok(Property::User(name));
        }
        let system =
            SystemProperty::named(&name).map_err(|problem| syntax_error(start, problem))?;
        Ok(Property::System(system))
    }

    /// Takes `sys.` or `user.` if it is next, and tells whether it was `sys.`.
    fn scope(&mut self) -> Result<bool> {
        let Token::Word(scope) = self.peek() else { return Ok(false) };
        if !self.is_followed_by(".") {
            return Ok(false);
        }
        let is_system = scope.eq_ignore_ascii_case("sys");
        if !is_system && !scope.eq_ignore_ascii_case("user") {
            return Err(
                self.error("the scopes are 'sys' and 'user'; put a name with a dot in [brackets]")
            );
        }
        self.next += 2;
        Ok(is_system)
    }

    fn name(&mut self) -> Result<String> {
        let (Token::Word(name) | Token::Quoted(name)) = self.peek().clone() else {
            return Err(self.error("expected a property name; put a keyword in [brackets]"));
        };
        self.next += 1;
        Ok(name)
    }

    fn statement(&mut self) -> Result<Statement> {
        if self.eat("REMOVE") {
            let is_system = self.scope()?;
            let name = self.name()?;
            return Ok(if is_system { Statement::RemoveSystem } else { Statement::Remove(name) });
        }
        if !self.eat("SET") {
            return Err(self.error("expected SET or REMOVE"));
        }
        let start = self.position();
        let target = self.property()?;
        if matches!(target, Property::System(system) if !system.is_writable()) {
            return Err(syntax_error(start, "this system property is read-only"));
        }
        if !self.eat_token(&Token::Compare(Comparison::Equal)) {
            return Err(self.error("expected '='"));
        }
        Ok(Statement::Set(target, self.value(Parser::sum)?))
    }
}
