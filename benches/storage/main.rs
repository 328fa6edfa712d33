//! A durable namespace over long runs and with large backlogs.
//!
//! `cargo bench --features durable --bench storage -- [part of a section's name]` prints Markdown
//! tables.

mod backlog;
mod hubs;
mod pauses;
mod resident;
mod sqlite;
#[path = "../support/mod.rs"]
pub mod support;
mod sustained;

const SECTIONS: [(&str, fn()); 5] = [
    ("sustained", sustained::print),
    ("backlog", backlog::print),
    ("opening", backlog::print_opening),
    ("pauses", pauses::print),
    ("hubs", hubs::print),
];

fn main() {
    if resident::run_task_of_child(&[backlog::FILL, backlog::DRAIN, hubs::REWRITE]) {
        return;
    }
    let wanted =
        std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    for (_, print) in SECTIONS.into_iter().filter(|(name, _)| name.contains(&wanted)) {
        print();
        println!();
    }
}
