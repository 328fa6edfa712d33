//! Round trips through a queue, beside a stack assembled from parts.

pub mod support;

fn main() {
    support::run_with_criterion(support::queue::rows());
}
