//! The results, kept as one cell of sums for each distinct context and profile.

use std::collections::hash_map::Entry;
use std::hint::black_box;
use std::sync::Arc;

use super::profile::Profile;
use crate::contextual::features::{Table, digest};
use crate::scale::RewardScale;
use crate::sums::Sums;

/// The most cells that a bandit keeps, beside two for each arm.
pub(super) const MAX_CELLS: usize = 54_000;

/// The index is split into this many tables, so that none takes long to grow.
const SHARDS: usize = 16;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cell {
    /// Of its context and profile.
    pub hash: u64,
    /// Of rewards on the scale as it was stated, where an amount past an end is outside 0 to 1.
    pub sums: Sums,
    /// The time to which a half-life has been applied to the sums.
    pub time: u64,
    /// One less its chance of having been kept so far. The sums are divided by that chance.
    pub sampled: f32,
    /// Its place in the list of profiles.
    pub profile: u32,
    start: u32,
    end: u32,
}

impl Cell {
    /// The sums at a later time.
    #[inline]
    pub fn sums_at(&self, now: u64, half_life: Option<u64>) -> Sums {
        let age = now.saturating_sub(self.time) as f64;
        half_life.map_or(self.sums, |plays| self.sums * (-age / plays as f64).exp2())
    }

    /// About how many results were really put in it.
    #[inline]
    pub fn plays(&self) -> f32 {
        self.sums.count() as f32 * (1.0 - self.sampled)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Cells {
    pub list: Vec<Cell>,
    pub profiles: Vec<Arc<Profile>>,
    /// The packed contexts, end to end.
    words: Vec<u64>,
    /// By hash, the places of cells and of profiles.
    places: [Table<u32>; SHARDS],
    profile_places: Table<u32>,
}

impl Cells {
    #[inline]
    pub fn len(&self) -> usize {
        self.list.len()
    }

    /// The length of all the contexts.
    #[inline]
    pub fn words(&self) -> usize {
        self.words.len()
    }

    #[inline]
    pub fn context(&self, cell: &Cell) -> &[u64] {
        &self.words[cell.start as usize..cell.end as usize]
    }

    /// Reads the cells at these places. Each misses the processor's cache, and in one short loop the
    /// misses overlap.
    #[inline]
    pub fn prefetch(&self, places: &[u32]) {
        let read = |&place: &u32| {
            let cell = &self.list[place as usize];
            let context = self.context(cell);
            cell.hash ^ context.first().unwrap_or(&0) ^ context.last().unwrap_or(&0)
        };
        black_box(places.iter().map(read).fold(0, u64::wrapping_add));
    }

    /// Adds results at time `now`, and returns their cell.
    #[inline]
    pub fn add(
        &mut self,
        key: (&Arc<Profile>, &[u64]),
        sums: Sums,
        time: (u64, Option<u64>),
    ) -> &mut Cell {
        self.offer(key, sums, time, || Some(1.0))
            .expect("it is certain to be kept")
    }

    /// Adds results to their cell if there is one. Otherwise `draw` gives the chance that they had
    /// of being kept, or `None` if they are not.
    #[inline]
    pub fn offer(
        &mut self,
        (profile, context): (&Arc<Profile>, &[u64]),
        sums: Sums,
        (now, half_life): (u64, Option<u64>),
        draw: impl FnOnce() -> Option<f64>,
    ) -> Option<&mut Cell> {
        let (hash, next) = (digest(profile.hash, context), self.list.len() as u32);
        // Equal hashes are taken as equal cells. Among 54,000, two collide once in 1e10 times.
        let chance = match self.places[hash as usize % SHARDS].entry(hash) {
            Entry::Vacant(new) => draw().inspect(|_| _ = new.insert(next))?,
            Entry::Occupied(known) => {
                let cell = &mut self.list[*known.get() as usize];
                let old = cell.sums_at(now, half_life);
                (cell.sums, cell.time) = (old, now.max(cell.time));
                cell.sums += sums;
                if cell.sampled > 0.0 {
                    // Only the old part of the sums is in doubt.
                    cell.sampled *= (old.count() / cell.sums.count()).powi(2) as f32;
                }
                return Some(cell);
            }
        };
        let profile = *self.profile_places.entry(profile.hash).or_insert_with(|| {
            self.profiles.push(Arc::clone(profile));
            self.profiles.len() as u32 - 1
        });
        if self.list.len() == self.list.capacity()
            || self.words.capacity() - self.words.len() < context.len()
        {
            self.make_room(context.len());
        }
        let start = self.words.len() as u32;
        self.words.extend_from_slice(context);
        self.list.push(Cell {
            hash,
            sums: sums * chance.recip(),
            time: now,
            sampled: 1.0 - chance as f32,
            profile,
            start,
            end: self.words.len() as u32,
        });
        self.list.last_mut()
    }

    /// To move a long list would make one call slow, so room for the most cells is made early.
    #[cold]
    fn make_room(&mut self, needed: usize) {
        const MAX_EARLY_WORDS: usize = 1 << 22;
        let cells = self.len();
        let more = if cells < 2048 {
            cells + 4
        } else {
            (MAX_CELLS + MAX_CELLS / 32)
                .saturating_sub(cells)
                .max(cells / 4)
        };
        if cells == self.list.capacity() {
            self.list.reserve_exact(more);
        }
        let left = self.list.capacity() - cells;
        let words = (left * (self.words() + needed).div_ceil(cells + 1)).min(MAX_EARLY_WORDS);
        if self.words.capacity() - self.words() < needed {
            self.words
                .reserve_exact(words.max(needed + self.words() / 4));
        }
    }

    /// About how much memory they need.
    pub fn bytes(&self) -> usize {
        (size_of::<Cell>() + 24) * self.len() + 8 * self.words()
    }
}

/// What `sums` on the `stated` scale are on another. If it does not hold them, they count as its end.
#[inline]
pub(crate) fn within(sums: Sums, stated: &RewardScale, scale: &RewardScale) -> Sums {
    let (count, sums) = (sums.count(), stated.convert(sums, scale));
    if sums.successes >= 0.0 && sums.failures >= 0.0 {
        return sums;
    }
    Sums::of(f64::from(sums.successes > 0.0)) * count
}
