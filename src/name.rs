//! What an entity may be called.

use std::borrow::Cow;

use crate::error::{Error, Result, ensure, error, excerpt};

/// The name of the rule and of the consumer group that exist without being asked for.
pub(crate) const DEFAULT: &str = "$Default";
/// Of a queue's or topic's name.
const LONGEST_PATH: usize = 260;

/// Azure's documentation wants a letter or digit at the end, but Service Bus takes these too.
/// MassTransit's names for generic types and arrays end in them.
const BUS_ENDINGS: &str = "-_";

/// Checks the name of a queue or topic, which may be a path.
pub(crate) fn check_path(what: &str, name: &str) -> Result<()> {
    check(what, name, LONGEST_PATH, "._-/", BUS_ENDINGS)?;
    // Such a queue could not be told from a subscription's address.
    let mut parts = name.rsplit('/');
    let looks_like_subscription = parts.nth(1).is_some_and(is_subscriptions) && parts.count() > 0;
    ensure!(
        !looks_like_subscription,
        Argument,
        "the {what} name '{name}' is the address of a subscription; choose another"
    );
    Ok(())
}

/// Checks the name of a subscription or rule.
pub(crate) fn check_topic_part(what: &str, name: &str) -> Result<()> {
    check(what, name, 50, "._-", BUS_ENDINGS)
}

/// Checks any other name of at most `longest` characters that is one part of a path.
pub(crate) fn check_part(what: &str, name: &str, longest: usize) -> Result<()> {
    check(what, name, longest, "._-", "")
}

/// Beside letters and digits, a name may have `marks` inside it and one of `endings` last.
fn check(what: &str, name: &str, longest: usize, marks: &str, endings: &str) -> Result<()> {
    ensure!(
        !name.is_empty() && name.chars().nth(longest).is_none(),
        Argument,
        "a {what} name must have 1 to {longest} characters: '{}'",
        excerpt(name)
    );
    let plain = |c: char| c.is_ascii_alphanumeric();
    ensure!(
        name.starts_with(plain)
            && name.ends_with(|c| plain(c) || endings.contains(c))
            && name.chars().all(|c| plain(c) || marks.contains(c)),
        Argument,
        "the {what} name {name:?} contains character(s) that is not allowed by Service Bus. Use \
         ASCII letters, digits and {marks:?}, with a letter or digit at both ends"
    );
    Ok(())
}

pub(crate) fn is_subscriptions(part: &str) -> bool {
    part.eq_ignore_ascii_case("Subscriptions")
}

/// The form under which entity names and session ids are compared.
pub(crate) fn fold(name: &str) -> Cow<'_, str> {
    if name.bytes().any(|byte| byte.is_ascii_uppercase()) {
        Cow::Owned(name.to_ascii_lowercase())
    } else {
        Cow::Borrowed(name)
    }
}

pub(crate) fn not_found(path: &str) -> Error {
    let path = excerpt(path);
    error!(
        MessagingEntityNotFound,
        "The messaging entity '{path}' could not be found. Create it first, or check the name"
    )
    .on(&path)
}

pub(crate) fn already_exists(path: &str) -> Error {
    error!(
        MessagingEntityAlreadyExists,
        "The messaging entity '{path}' already exists. Names ignore case; update it, or choose \
         another name"
    )
    .on(path)
}
