//! Hashes that stand for names and values.

use std::collections::HashMap;
use std::fmt;

use crate::math::GOLDEN;

/// The 64-bit FNV-1a hash of a text's UTF-8 bytes.
///
/// Snapshots hold keys, so how they are computed must never change. Two texts with the same key
/// would share their weights; among the values that a category keeps, the chance is below 1e-11.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key(pub u64);

const FNV_PRIME: u64 = 0x0000_0100_0000_01b3;

impl Key {
    /// The key of the empty text.
    pub const EMPTY: Self = Self(0xcbf2_9ce4_8422_2325);

    #[inline]
    pub fn of(text: &str) -> Self {
        Self::EMPTY.append(text)
    }

    #[inline]
    fn append(self, text: &str) -> Self {
        let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(FNV_PRIME);
        Self(text.bytes().fold(self.0, step))
    }

    /// The key of an ordered pair.
    #[inline]
    pub fn join(self, other: Self) -> Self {
        Self((self.0.rotate_left(29) ^ other.0).wrapping_mul(FNV_PRIME))
    }

    /// The key that gave this one when it was joined to `other`.
    #[cfg(feature = "serde")]
    pub fn before_joining(self, other: Self) -> Self {
        /// Its product with the prime is 1, modulo 2⁶⁴.
        const INVERSE: u64 = 0xce96_5057_aff6_957b;
        Self((self.0.wrapping_mul(INVERSE) ^ other.0).rotate_right(29))
    }
}

/// Hashes a sequence of words, so that every bit of the result depends on all of them.
#[inline]
pub(crate) fn digest(seed: u64, words: &[u64]) -> u64 {
    let fold = |hash: u64, word: u64| {
        let product = u128::from(hash ^ word) * u128::from(GOLDEN);
        (product >> 64) as u64 ^ product as u64
    };
    let start = fold(seed, Key::EMPTY.0);
    fold(words.iter().copied().fold(start, fold), FNV_PRIME)
}

/// A table by hashes. Its own hasher is random, so nothing may depend on the order of its entries.
pub(crate) type Table<V> = HashMap<u64, V, foldhash::fast::RandomState>;

impl fmt::Write for Key {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        *self = self.append(text);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_match_the_published_test_vectors() {
        assert_eq!(Key::of("a").0, 0xaf63_dc4c_8601_ec8c);
        assert_eq!(Key::of("foobar").0, 0x8594_4171_f739_67e8);
    }
}
