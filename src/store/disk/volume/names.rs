//! The names of a directory's files. `docs/format.md` says what each holds.

pub(crate) const TABLE: &str = "hearthbus.redb";
/// The name of the table until it is whole.
pub(crate) const DRAFT: &str = "hearthbus.redb.new";
pub(crate) const LOCK: &str = "hearthbus.lock";
pub(crate) const LOGS: [&str; 2] = ["hearthbus.0.log", "hearthbus.1.log"];
pub(crate) const RESERVE: &str = "hearthbus.reserve";

pub(crate) fn pack(number: u32) -> String {
    format!("hearthbus.{number:06}.pack")
}

/// `None` for a name that is no pack's.
pub(crate) fn pack_number(name: &str) -> Option<u32> {
    let number = name.strip_prefix("hearthbus.")?.strip_suffix(".pack")?.parse().ok()?;
    (pack(number) == name).then_some(number)
}

pub(super) fn is_ours(name: &str) -> bool {
    [TABLE, DRAFT, LOCK, RESERVE].contains(&name)
        || LOGS.contains(&name)
        || pack_number(name).is_some()
}
