//! Working out the JSON of a template: the expressions in its strings, and its `copy` loops.

use std::sync::Arc;

use super::budget::{MAX_COPIES, Step, check_value};
use super::expression;
use super::operand::Snag;
use super::scope::{Context, Round};
use crate::topology::json::{Json, Value};
use crate::topology::node::Node;
use crate::topology::remarks::{Mistake, Reading, printable};

impl<'a> Context<'a> {
    /// The value that a part of the template stands for. A part of it that fails is unknown.
    pub(super) fn value_of(self, node: &Node<'_>) -> Reading<Json> {
        let _step = self.step_at(node)?;
        let json = match &node.json.value {
            Value::Text(text) => self.value_of_string(text, node),
            Value::List(_) => self.value_of_list(node),
            Value::Object(_) => self.value_of_object(node),
            _ => Ok(node.json.clone()),
        };
        let json = json.and_then(|json| check_value(json).map_err(|snag| snag.at(node)));
        Ok(self.or_unknown(json)?.on_line(node.json.line))
    }

    /// Works out a value and reads it, as `Node::text` or the like does.
    pub(super) fn read<T>(
        self,
        node: &Node<'_>,
        read: impl FnOnce(&Node<'_>) -> Reading<T>,
    ) -> Reading<T> {
        let json = self.value_of(node)?;
        self.scope.budget.spend(json.scalar().map_or(0, str::len)).map_err(|snag| snag.at(node))?;
        read(&node.document.node(&json, node.place.clone()))
    }

    /// Puts off a mistake until its value is read, unless it is that of passing a limit.
    pub(super) fn or_unknown(self, json: Reading<Json>) -> Reading<Json> {
        match json {
            Err(mistake) if !self.scope.budget.is_spent() => {
                self.scope.budget.spend(mistake.size()).map_err(|_| mistake.clone())?;
                Ok(Json::unknown(mistake))
            }
            json => json,
        }
    }

    pub(super) fn step_at(self, node: &Node<'_>) -> Reading<Step<'a>> {
        let budget = self.scope.budget;
        budget
            .spend(node.place.path.len())
            .and_then(|()| budget.step())
            .map_err(|snag| snag.at(node))
    }

    /// `node` has the string as its value or as its key.
    fn value_of_string(self, text: &str, node: &Node<'_>) -> Reading<Json> {
        let site = Site { text, node };
        self.scope.budget.spend(text.len()).map_err(|snag| snag.at(node))?;
        let expression = expression::parse(text).map_err(|fault| site.refuse(fault.into()))?;
        self.evaluate(&expression, &site)
    }

    fn value_of_list(self, node: &Node<'_>) -> Reading<Json> {
        let items = node.items()?.map(|item| self.value_of(&item));
        Ok(Json::list(items.collect::<Reading<_>>()?))
    }

    fn value_of_object(self, node: &Node<'_>) -> Reading<Json> {
        let mut entries = Vec::new();
        for (key, value) in node.entries()? {
            if key.eq_ignore_ascii_case("copy") && matches!(value.json.value, Value::List(_)) {
                for copy in value.items()? {
                    let list = self.or_unknown(self.list_of_loop(&copy))?;
                    entries.push((self.loop_name(&copy)?, list));
                }
                continue;
            }
            let key = self.value_of_string(key, &value)?;
            let key = key.as_text().map_err(|snag| snag.at(&value))?.to_owned();
            self.scope.budget.spend(key.len()).map_err(|snag| snag.at(&value))?;
            entries.push((key, self.value_of(&value)?));
        }
        Ok(Json::object(entries))
    }

    /// The list that a loop makes of its `input`.
    pub(super) fn list_of_loop(self, copy: &Node<'_>) -> Reading<Json> {
        let input = copy.need("input")?;
        let is_of_output = copy.get("name")?.is_none();
        let mut items = Vec::new();
        for round in self.rounds_of(copy, is_of_output)? {
            let rounds = self.rounds_with(Some(round));
            items.push(Context { rounds: &rounds, ..self }.value_of(&input)?);
        }
        check_value(Json::list(items)).map_err(|snag| snag.at(copy))
    }

    pub(super) fn rounds_of(self, copy: &Node<'_>, is_default: bool) -> Reading<Vec<Round>> {
        let loop_name: Arc<str> = self.loop_name(copy)?.into();
        let count_node = copy.need("count")?;
        let count: usize = self.read(&count_node, |count| count.number())?;
        if count > MAX_COPIES {
            let text = format!("a loop may have at most {MAX_COPIES} rounds, not {count}");
            return Err(count_node.mistake(text));
        }
        let bytes = count * size_of::<Round>() + loop_name.len();
        self.scope.budget.spend(bytes).map_err(|snag| snag.at(copy))?;
        let round = |index| Round { loop_name: loop_name.clone(), index, is_default };
        Ok((0..count).map(round).collect())
    }

    /// The rounds that an expression is in once it has entered one more.
    pub(super) fn rounds_with(self, round: Option<Round>) -> Vec<Round> {
        self.rounds.iter().cloned().chain(round).collect()
    }

    fn loop_name(self, copy: &Node<'_>) -> Reading<String> {
        let Some(name) = copy.get("name")? else { return Ok(String::new()) };
        self.read(&name, |name| name.text())
    }
}

/// The string that an expression was parsed from, and where that is.
pub(super) struct Site<'a> {
    text: &'a str,
    node: &'a Node<'a>,
}

impl Site<'_> {
    /// An object that has some keys whose values only Azure knows. Left out, they would seem unset.
    pub(super) fn partly_known<const N: usize>(
        &self,
        known: [(&'static str, Json); N],
        unknown_keys: &[&'static str],
    ) -> Json {
        let unknown = unknown_keys.iter().map(|&key| {
            let fault = format!("only Azure knows its '{key}'; pass that as a parameter");
            (key, Json::unknown(self.refuse(fault.into())))
        });
        Json::object(known.into_iter().chain(unknown))
    }

    pub(super) fn refuse(&self, snag: Snag) -> Mistake {
        match snag {
            Snag::Here(fault) => {
                // An expression is full of single quotes, which need no escape to be printed.
                let expression = printable(self.text).replace("\\'", "'");
                self.node.mistake(format!("cannot work out {expression}: {fault}"))
            }
            Snag::Elsewhere(mistake) => mistake,
        }
    }
}

impl Snag {
    pub(super) fn at(self, node: &Node<'_>) -> Mistake {
        match self {
            Snag::Here(fault) => node.mistake(fault),
            Snag::Elsewhere(mistake) => mistake,
        }
    }
}
