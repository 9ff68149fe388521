//! A bounded table that gives keys positions, and evicts the least used.

use indexmap::IndexMap;

use super::key::Key;
use crate::math::GOLDEN;

const GUESSES: usize = 256;

/// Up to `LIMIT` keys, each with a position that it keeps until it is evicted.
///
/// Eviction follows the generalised CLOCK rule. A hand goes round the table and halves each count
/// of uses, until it finds a count of at most one. Each halving undoes at least one use, so the
/// amortised cost is constant, and a stream of keys that never return evicts only its own kind.
#[derive(Clone, Debug)]
pub(super) struct Slots<const LIMIT: usize> {
    pub uses: IndexMap<Key, u64, foldhash::fast::RandomState>,
    pub hand: usize,
    /// By a few bits of a key, where such a key was last used. A right guess saves a search.
    guesses: [u16; GUESSES],
}

impl<const LIMIT: usize> Default for Slots<LIMIT> {
    fn default() -> Self {
        Self {
            uses: IndexMap::default(),
            hand: 0,
            guesses: [0; GUESSES],
        }
    }
}

/// The place of a key's guess. The multiplication mixes all of the key into the top bits.
#[inline(always)]
fn guess_for(key: Key) -> usize {
    (key.0.wrapping_mul(GOLDEN) >> (64 - GUESSES.ilog2())) as usize
}

impl<const LIMIT: usize> Slots<LIMIT> {
    pub fn len(&self) -> usize {
        self.uses.len()
    }

    /// The position of `key`, and its count of uses.
    #[inline(always)]
    pub fn find(&self, key: Key) -> Option<(usize, u64)> {
        let guess = usize::from(self.guesses[guess_for(key)]);
        match self.uses.get_index(guess) {
            Some((&found, &uses)) if found == key => Some((guess, uses)),
            _ => self.search(key),
        }
    }

    fn search(&self, key: Key) -> Option<(usize, u64)> {
        let (position, _, &uses) = self.uses.get_full(&key)?;
        Some((position, uses))
    }

    /// Counts a use of `key` and returns its position, if it has one.
    #[inline(always)]
    pub fn find_and_touch(&mut self, key: Key) -> Option<usize> {
        let guess = usize::from(self.guesses[guess_for(key)]);
        if let Some((&found, uses)) = self.uses.get_index_mut(guess)
            && found == key
        {
            *uses = uses.saturating_add(1);
            return Some(guess);
        }
        let (position, _) = self.search(key)?;
        self.touch(position);
        Some(position)
    }

    /// Counts a use of the key at `position`.
    pub fn touch(&mut self, position: usize) {
        let (&key, uses) = self.uses.get_index_mut(position).expect("a key is there");
        self.guesses[guess_for(key)] = position as u16;
        *uses = uses.saturating_add(1);
    }

    /// Gives a position to a key that has none: a new one, or that of an evicted key.
    pub fn admit(&mut self, key: Key) -> usize {
        if self.len() < LIMIT {
            return self.uses.insert_full(key, 0).0;
        }
        loop {
            let position = self.hand;
            self.hand = (position + 1) % LIMIT;
            if self.uses[position] <= 1 {
                self.uses[position] = 0;
                let replaced = self.uses.replace_index(position, key);
                debug_assert!(replaced.is_ok(), "the key had no position");
                return position;
            }
            self.uses[position] /= 2;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_in_use_outlast_a_stream_of_new_ones() {
        let mut slots = Slots::<16>::default();
        let regular = slots.admit(Key(0));
        for id in 1..1000 {
            if id % 8 == 1 {
                slots.touch(regular);
            }
            if id == 1 {
                slots.touch(regular);
            }
            let position = slots.admit(Key(id));
            slots.touch(position);
            assert_eq!(slots.find(Key(id)), Some((position, 1)));
        }
        assert_eq!(slots.len(), 16);
        assert_eq!(slots.find(Key(0)).map(|found| found.0), Some(regular));
    }
}
