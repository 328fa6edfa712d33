//! The duplicate index, beside one built from std and beside a cache.

pub mod support;

fn main() {
    support::run_with_criterion(support::dedup::rows());
}
