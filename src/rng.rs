//! The random generator.

use rand::SeedableRng;
use rand::rngs::SysRng;

/// The generator handed to policies and environments: fast, and the same on every platform.
///
/// Draw from it with the traits of [`multiarm::rand`](crate::rand).
pub type Generator = rand::rngs::Xoshiro256PlusPlus;

/// A generator from `seed`, or from the operating system if there is none.
///
/// The thread's generator would not do: a fork copies it, so every child would get the same seed.
pub(crate) fn generator(seed: Option<u64>) -> Generator {
    match seed {
        Some(seed) => Generator::seed_from_u64(seed),
        None => Generator::try_from_rng(&mut SysRng).expect("the system gives no random numbers"),
    }
}
