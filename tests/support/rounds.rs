//! The length of the long tests.

/// How often a long test goes round: `HEARTHBUS_ROUNDS`, or else what suits a quick run.
pub fn rounds(quick: usize) -> usize {
    std::env::var("HEARTHBUS_ROUNDS").map_or(quick, |rounds| rounds.parse().unwrap())
}
