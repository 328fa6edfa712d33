//! Sends that wait for the disk, beside a bare file, and opening a large directory.

pub mod support;

fn main() {
    support::run_with_criterion(support::durable::rows());
}
