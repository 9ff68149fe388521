//! Worker processes that are forked from one parent.

use std::collections::HashSet;
use std::io::{Read, Write};

use fork::Fork;
use multiarm::Bandit;

/// Sixty-four even choices between two arms, as bits.
fn unseeded_choices() -> u64 {
    let mut bandit = Bandit::new([0, 1]).unwrap();
    (0..64).fold(0, |bits, _| bits << 1 | bandit.select())
}

#[test]
fn forked_workers_choose_differently() {
    unseeded_choices();
    let (mut reader, mut writer) = std::io::pipe().unwrap();
    let mut seen = HashSet::new();
    for _ in 0..4 {
        let Fork::Parent(child) = fork::fork().unwrap() else {
            let sent = writer.write_all(&unseeded_choices().to_le_bytes());
            std::process::exit(i32::from(sent.is_err()));
        };
        let mut bytes = [0; 8];
        reader.read_exact(&mut bytes).unwrap();
        fork::waitpid(child).unwrap();
        assert!(seen.insert(bytes));
    }
}
