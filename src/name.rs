//! What an entity may be called.

use std::borrow::Cow;

use crate::error::{Error, Result, ensure, error, excerpt};

/// The name of the rule and of the consumer group that exist without being asked for.
pub(crate) const DEFAULT: &str = "$Default";

/// Azure's documentation wants a letter or digit at the end, but Service Bus takes these too.
/// MassTransit's names for generic types and arrays end in them.
const BUS_ENDINGS: &str = "-_";

/// What a kind of name may be made of. Every name starts with an ASCII letter or digit.
struct NameSyntax {
    max_chars: usize,
    /// The characters that a name may have beside letters and digits.
    marks: &'static str,
    /// The marks that a name may end in.
    endings: &'static str,
}

const QUEUE_OR_TOPIC: NameSyntax =
    NameSyntax { max_chars: 260, marks: "._-/", endings: BUS_ENDINGS };
const SUBSCRIPTION_OR_RULE: NameSyntax =
    NameSyntax { max_chars: 50, marks: "._-", endings: BUS_ENDINGS };

impl NameSyntax {
    /// `what` is the kind of thing that is named, as an error should call it.
    fn check(&self, what: &str, name: &str) -> Result<()> {
        let NameSyntax { max_chars, marks, endings } = *self;
        let is_too_long = name.chars().nth(max_chars).is_some();
        ensure!(
            !name.is_empty() && !is_too_long,
            Argument,
            "a {what} name must have 1 to {max_chars} characters: '{}'",
            excerpt(name)
        );
        let is_plain = |c: char| c.is_ascii_alphanumeric();
        ensure!(
            name.starts_with(is_plain)
                && name.ends_with(|c| is_plain(c) || endings.contains(c))
                && name.chars().all(|c| is_plain(c) || marks.contains(c)),
            Argument,
            "the {what} name {name:?} contains character(s) that is not allowed by Service Bus. \
             Use ASCII letters, digits and {marks:?}, with a letter or digit at both ends"
        );
        Ok(())
    }
}

/// Checks the name of a queue or topic, which may be a path.
pub(crate) fn check_path(what: &str, name: &str) -> Result<()> {
    QUEUE_OR_TOPIC.check(what, name)?;
    // A receiver could not tell whether such an address meant the queue or the subscription.
    ensure!(
        !is_subscription_address(name),
        Argument,
        "the {what} name '{name}' is the address of a subscription; choose another"
    );
    Ok(())
}

/// Checks the name of a subscription or rule.
pub(crate) fn check_topic_part(what: &str, name: &str) -> Result<()> {
    SUBSCRIPTION_OR_RULE.check(what, name)
}

/// Checks any other name of at most `max_chars` characters that is one part of a path.
pub(crate) fn check_part(what: &str, name: &str, max_chars: usize) -> Result<()> {
    NameSyntax { max_chars, marks: "._-", endings: "" }.check(what, name)
}

/// Whether a path has the form `<topic>/Subscriptions/<name>`.
fn is_subscription_address(path: &str) -> bool {
    let Some((parent, _name)) = path.rsplit_once('/') else { return false };
    parent.rsplit_once('/').is_some_and(|(_topic, part)| is_subscriptions(part))
}

/// Whether a part of a path is the word that stands between a topic and its subscription.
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

/// The path of a URL. Clients write the same endpoint in many ways, so the host does not count.
#[cfg(any(feature = "_wire", feature = "topology"))]
pub(crate) fn path_of_url(url: &str) -> &str {
    let host_and_path = url.split_once("://").map_or(url, |(_scheme, after)| after);
    let path = host_and_path.split_once('/').map_or("", |(_host, path)| path);
    path.split('?').next().unwrap_or_default().trim_matches('/')
}

/// The path of what is either a URL or a path already.
#[cfg(feature = "topology")]
pub(crate) fn path_of_address(address: &str) -> &str {
    if address.contains("://") { path_of_url(address) } else { address.trim_matches('/') }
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
