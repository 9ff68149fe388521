//! The random generator.

use rand::SeedableRng;

/// The generator handed to policies and environments: fast, and the same on every platform.
///
/// Draw from it with the traits of [`multiarm::rand`](crate::rand).
pub type Generator = rand::rngs::Xoshiro256PlusPlus;

/// A generator from `seed`, or from the operating system if there is none.
pub(crate) fn generator(seed: Option<u64>) -> Generator {
    seed.map_or_else(rand::make_rng, Generator::seed_from_u64)
}
