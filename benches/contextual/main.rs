//! The regret and speed of the contextual bandit.

fn main() {}
