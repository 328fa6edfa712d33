//! Publishing to many subscriptions, beside publishing to few.

pub mod support;

fn main() {
    support::run_with_criterion(support::topic::rows());
}
