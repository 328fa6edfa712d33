//! A queue's or topic's own shared access keys, which are kept among its notes.

use super::settings::Notes;
use crate::error::{Result, ensure};

/// The most authorization rules that an entity may have, as on Azure.
const MAX_RULES: usize = 12;

// This is stored data. A rule's note is named by this prefix and the rule's name, and its text is
// `primary;secondary;right,right`.
const NOTE_PREFIX: &str = "AuthorizationRule/";
const FIELD_SEPARATOR: char = ';';
const RIGHT_SEPARATOR: &str = ",";

/// A named pair of secrets, either of which proves the rights.
pub(crate) struct AuthorizationRule<'a> {
    pub(crate) name: &'a str,
    pub(crate) primary_secret: &'a str,
    pub(crate) secondary_secret: &'a str,
    /// The rights as Azure writes them, such as `Send`.
    pub(crate) rights: Vec<&'a str>,
}

impl Notes {
    /// The rule's secrets must be those of valid keys, which have no `;`.
    pub(crate) fn add_authorization_rule(&mut self, rule: &AuthorizationRule<'_>) -> Result<()> {
        let AuthorizationRule { name, primary_secret, secondary_secret, rights } = rule;
        debug_assert!(
            !primary_secret.contains(FIELD_SEPARATOR)
                && !secondary_secret.contains(FIELD_SEPARATOR),
            "a secret of '{name}' would not be read back"
        );
        ensure!(
            self.authorization_rules().count() < MAX_RULES,
            Argument,
            "an entity has at most {MAX_RULES} authorization rules"
        );
        let rights = rights.join(RIGHT_SEPARATOR);
        let note =
            format!("{primary_secret}{FIELD_SEPARATOR}{secondary_secret}{FIELD_SEPARATOR}{rights}");
        let is_new = self.0.insert(format!("{NOTE_PREFIX}{name}"), note).is_none();
        ensure!(is_new, Argument, "two authorization rules are named '{name}'");
        Ok(())
    }

    /// The rules, by name.
    pub(crate) fn authorization_rules(&self) -> impl Iterator<Item = AuthorizationRule<'_>> {
        self.0.iter().filter_map(|(name, note)| read_rule(name, note))
    }
}

/// Gives `None` for a note that is about something else.
fn read_rule<'a>(note_name: &'a str, note: &'a str) -> Option<AuthorizationRule<'a>> {
    let name = note_name.strip_prefix(NOTE_PREFIX)?;
    let mut fields = note.splitn(3, FIELD_SEPARATOR);
    Some(AuthorizationRule {
        name,
        primary_secret: fields.next()?,
        secondary_secret: fields.next()?,
        rights: fields.next()?.split(RIGHT_SEPARATOR).collect(),
    })
}
