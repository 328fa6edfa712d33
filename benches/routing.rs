//! Routing a key, beside a bare hash of it.

pub mod support;

fn main() {
    support::run_with_criterion(support::routing::rows());
}
