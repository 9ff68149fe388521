//! Signing tickets.

use std::fmt;
use std::hash::Hasher;

use rand::RngExt;
use rand::distr::{Distribution, StandardUniform};
use rand::rand_core::UnwrapErr;
use rand::rngs::SysRng;
use serde::{Deserialize, Serialize};
use siphasher::sip128::{Hasher128, SipHasher24};
use subtle::ConstantTimeEq;

/// A value straight from the system's generator. A thread's own generator would give the same
/// values in each child of a fork.
pub(crate) fn system_random<T>() -> T
where
    StandardUniform: Distribution<T>,
{
    UnwrapErr(SysRng).random()
}

/// A secret key for SipHash-2-4-128.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Key([u8; 16]);

impl Key {
    pub fn random() -> Self {
        Self(system_random())
    }

    /// The signature of the bytes of `parts`, one after another. It is the same on every platform.
    #[inline]
    pub fn sign(&self, parts: &[&[u8]]) -> u128 {
        let mut hasher = SipHasher24::new_with_key(&self.0);
        for part in parts {
            hasher.write(part);
        }
        hasher.finish128().into()
    }

    /// Whether `signature` is that of `parts`. The time taken does not tell how close it is.
    #[inline]
    pub fn has_signed(&self, parts: &[&[u8]], signature: u128) -> bool {
        self.sign(parts).ct_eq(&signature).into()
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Key(..)")
    }
}
