//! LIKE patterns, matched in one pass so that no pattern can blow up.
//!
//! Bit `n` of the state says that the first `n` single-character parts of the pattern can have
//! matched. A `%` lets its bit stay set over any character but a newline.

use std::collections::BTreeMap;

use super::lexer::MAX_CHARACTERS;
use crate::error::{Result, ensure};

const MAX_WORDS: usize = MAX_CHARACTERS / 64 + 1;

#[derive(Debug)]
pub(super) struct Pattern {
    /// For each literal character, the states that it leads to.
    literals: BTreeMap<char, Vec<u64>>,
    /// The states that `_` leads to.
    any: Vec<u64>,
    /// The states that a `%` follows.
    runs: Vec<u64>,
    last: usize,
}

impl Pattern {
    /// Only the first character of `escape` counts, as on Azure.
    pub(super) fn new(text: &str, escape: &str) -> Result<Pattern> {
        let length = text.chars().take(MAX_CHARACTERS + 1).count();
        ensure!(
            length <= MAX_CHARACTERS,
            InvalidOperation,
            "a LIKE pattern may have at most {MAX_CHARACTERS} characters"
        );
        let none = vec![0; length / 64 + 1];
        let mut pattern =
            Pattern { literals: BTreeMap::new(), any: none.clone(), runs: none.clone(), last: 0 };
        let escape = escape.chars().next();
        let mut characters = text.chars();
        while let Some(c) = characters.next() {
            let is_escape = Some(c) == escape;
            let escaped = if is_escape { characters.next() } else { None };
            // Azure ignores an escape character that has nothing after it.
            if is_escape && escaped.is_none() {
                break;
            }
            let (states, step) = match (escaped, c) {
                (None, '%') => (&mut pattern.runs, 0),
                (None, '_') => (&mut pattern.any, 1),
                _ => (pattern.literals.entry(escaped.unwrap_or(c)).or_insert(none.clone()), 1),
            };
            pattern.last += step;
            states[pattern.last / 64] |= 1 << (pattern.last % 64);
        }
        Ok(pattern)
    }

    pub(super) fn matches(&self, text: &str) -> bool {
        let mut state = [0_u64; MAX_WORDS];
        let state = &mut state[..self.any.len()];
        state[0] = 1;
        for c in text.chars() {
            let literal = self.literals.get(&c);
            let (mut carry, mut alive) = (0, 0);
            for (index, word) in state.iter_mut().enumerate() {
                let allowed = self.any[index] | literal.map_or(0, |states| states[index]);
                let stayed = if c == '\n' { 0 } else { *word & self.runs[index] };
                (*word, carry) = ((*word << 1 | carry) & allowed | stayed, *word >> 63);
                alive |= *word;
            }
            if alive == 0 {
                return false;
            }
        }
        state[self.last / 64] >> (self.last % 64) & 1 == 1
    }
}
