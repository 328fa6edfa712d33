//! Operations on a large backlog, beside a tenth of it.

pub mod support;

fn main() {
    support::run_with_criterion(support::scale::rows());
}
