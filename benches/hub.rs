//! Appending to an event hub and reading it back, beside a bare channel.

pub mod support;

fn main() {
    support::run_with_criterion(support::hub::rows());
}
