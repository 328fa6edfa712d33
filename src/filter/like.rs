//! LIKE patterns, matched in one pass so that no pattern can blow up.
//!
//! A pattern is a row of states. State `n` means that its first `n` single-character parts have
//! matched. A `%` is no step: it lets its state stay over any character but a newline.
//!
//! ```text
//! a%_c     (0) ──a──> (1) ──any──> (2) ──c──> (3)
//!                     │ ^
//!                     └%┘
//! ```
//!
//! The matcher follows all paths at once, with one bit for each state. A character shifts the bits
//! up by one, and keeps those whose step it fits. The text matches if it ends in the last state.

use std::collections::BTreeMap;

use super::lexer::MAX_CHARACTERS;
use crate::error::{Result, ensure};

const WORD_BITS: usize = u64::BITS as usize;
const MAX_WORDS: usize = words_for(MAX_CHARACTERS);

/// The words that hold the states of a pattern, which has at most one more than its length.
const fn words_for(pattern_length: usize) -> usize {
    pattern_length / WORD_BITS + 1
}

/// One bit for each state.
type StateSet = Vec<u64>;

fn insert(states: &mut [u64], state: usize) {
    states[state / WORD_BITS] |= 1 << (state % WORD_BITS);
}

fn contains(states: &[u64], state: usize) -> bool {
    states[state / WORD_BITS] & (1 << (state % WORD_BITS)) != 0
}

#[derive(Debug)]
pub(super) struct Pattern {
    /// For each literal character, the states that it leads to.
    entered_by_literal: BTreeMap<char, StateSet>,
    /// The states that a `_` leads to.
    entered_by_any: StateSet,
    /// The states that a `%` follows.
    repeating: StateSet,
    last_state: usize,
}

impl Pattern {
    /// Compiles a pattern. Only the first character of `escape` counts, as on Azure.
    pub(super) fn new(text: &str, escape: &str) -> Result<Pattern> {
        let length = text.chars().take(MAX_CHARACTERS + 1).count();
        ensure!(
            length <= MAX_CHARACTERS,
            InvalidOperation,
            "a LIKE pattern may have at most {MAX_CHARACTERS} characters"
        );
        let mut pattern = Pattern {
            entered_by_literal: BTreeMap::new(),
            entered_by_any: vec![0; words_for(length)],
            repeating: vec![0; words_for(length)],
            last_state: 0,
        };
        let escape = escape.chars().next();
        let mut characters = text.chars();
        while let Some(character) = characters.next() {
            if Some(character) == escape {
                // Azure ignores an escape character that has nothing after it.
                if let Some(escaped) = characters.next() {
                    pattern.push_literal(escaped);
                }
            } else if character == '%' {
                insert(&mut pattern.repeating, pattern.last_state);
            } else if character == '_' {
                pattern.last_state += 1;
                insert(&mut pattern.entered_by_any, pattern.last_state);
            } else {
                pattern.push_literal(character);
            }
        }
        Ok(pattern)
    }

    fn push_literal(&mut self, literal: char) {
        let words = self.words();
        let entered = self.entered_by_literal.entry(literal).or_insert_with(|| vec![0; words]);
        self.last_state += 1;
        insert(entered, self.last_state);
    }

    /// The length of each of the pattern's sets of states.
    fn words(&self) -> usize {
        self.entered_by_any.len()
    }

    pub(super) fn matches(&self, text: &str) -> bool {
        let mut buffer = [0; MAX_WORDS];
        let reached = &mut buffer[..self.words()];
        insert(reached, 0);
        for character in text.chars() {
            self.step(reached, character);
            if reached.iter().all(|word| *word == 0) {
                return false;
            }
        }
        contains(reached, self.last_state)
    }

    /// Replaces the states that were reached before a character by those reached after it.
    fn step(&self, reached: &mut [u64], character: char) {
        let entered_by_literal = self.entered_by_literal.get(&character);
        // The top bit of each word shifts into the next word.
        let mut carry = 0;
        for (index, word) in reached.iter_mut().enumerate() {
            let mut enterable = self.entered_by_any[index];
            if let Some(states) = entered_by_literal {
                enterable |= states[index];
            }
            let advanced = ((*word << 1) | carry) & enterable;
            let stayed = if character == '\n' { 0 } else { *word & self.repeating[index] };
            carry = *word >> (WORD_BITS - 1);
            *word = advanced | stayed;
        }
    }
}
