//! Merging like results into a segment, so that what is sent does not grow with the traffic.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde::Serialize;

use super::format::{FULL_BYTES, Group, Segment, Tally, write};
use super::settings::Settings;
use crate::store::Record;

/// The most results in a segment. It bounds the time that a merge takes.
const LONGEST: usize = 8_192;

/// Merged results are learned as equally old, so a segment spans at most this part of a half-life.
const HALF_LIFE_PARTS: u64 = 16;

/// Results are left unmerged if a segment would have to be shorter than this.
const SHORTEST: usize = 64;

/// With `detect_changes`, each arm's last results stay apart and in order. Merged with thousands
/// of good ones, the few failures that show an outage would go unnoticed.
const IN_ORDER_FOR_CHANGES: usize = 32;

/// How far a bandit's results can be merged without changing what it learns.
pub(super) struct Rules {
    longest: usize,
    /// How many of each arm's last results are left unmerged.
    in_order: usize,
    /// The lowest and the highest amount of the scale.
    bounds: Option<(f64, f64)>,
}

impl Rules {
    pub fn new(settings: &Settings) -> Self {
        let span = settings.half_life.unwrap_or(u64::MAX) / HALF_LIFE_PARTS;
        let (longest, in_order) = match span.min(LONGEST as u64) as usize {
            span if span < SHORTEST => (LONGEST, LONGEST),
            span if settings.detects_changes => (span, IN_ORDER_FOR_CHANGES),
            span => (span, 0),
        };
        Self {
            longest,
            in_order,
            bounds: settings.scale.map(|scale| scale.bounds()),
        }
    }
}

/// The results since the last segment.
#[derive(Default)]
pub(super) struct Recent {
    /// The next segment's [`Segment::seen`].
    pub seen: u64,
    results: Vec<Outcome>,
    contexts: Vec<u8>,
}

struct Outcome {
    arm: u64,
    amount: f64,
    /// Where its context is in `contexts`.
    start: u32,
    end: u32,
}

impl Recent {
    #[inline]
    pub fn len(&self) -> usize {
        self.results.len()
    }

    #[inline]
    pub fn is_full(&self, rules: &Rules) -> bool {
        self.len() >= rules.longest || self.contexts.len() >= FULL_BYTES
    }

    #[inline]
    pub fn push(&mut self, arm: u64, context: &impl Serialize, amount: f64) {
        let start = self.contexts.len() as u32;
        write(context, &mut self.contexts);
        let end = self.contexts.len() as u32;
        self.results.push(Outcome {
            arm,
            amount,
            start,
            end,
        });
    }

    /// Empties it into one group for each arm and context, and then the results that stay apart.
    pub fn take_segment(&mut self, rules: &Rules) -> Segment {
        let extremes = self.extremes(rules);
        // How many of each arm's results have been left in order.
        let mut later = HashMap::<u64, usize, RandomState>::default();
        let mut merged = IndexMap::<Like, Sums, RandomState>::default();
        let (mut apart, mut place) = (Vec::new(), 0);
        for (index, result) in self.results.iter().enumerate().rev() {
            let like = Like {
                arm: result.arm,
                context: &self.contexts[result.start as usize..result.end as usize],
            };
            // Most plays are of the leading arm, so a result is often like the last one merged.
            let is_alike = merged
                .get_index(place)
                .is_some_and(|(last, _)| last.is(&like));
            let mut is_late = || {
                let count = later.entry(result.arm).or_default();
                *count += 1;
                *count <= rules.in_order
            };
            if (rules.in_order > 0 && !is_alike && is_late()) || extremes.contains(&Some(index)) {
                apart.push((like, Tally::of(result.amount)));
                continue;
            } else if !is_alike {
                let entry = merged.entry(like);
                place = entry.index();
                entry.or_insert_with(|| Sums::around(result.amount));
            }
            merged[place].add(result.amount);
        }

        let mut groups = Vec::new();
        let merged = merged.into_iter().map(|(like, sums)| (like, sums.tally()));
        for (Like { arm, context }, tally) in merged.rev().chain(apart.into_iter().rev()) {
            write(
                &Group {
                    arm,
                    context,
                    tally,
                },
                &mut groups,
            );
        }
        groups.shrink_to_fit();
        let results = self.len() as u64;
        self.results.clear();
        self.contexts.clear();
        Segment {
            seen: self.seen,
            results,
            groups: Record(groups),
        }
    }

    /// The result furthest below the scale and the one furthest above it. They stay apart, so that
    /// every replica widens its scale as far, and can tell a lone extreme amount as one.
    fn extremes(&self, rules: &Rules) -> [Option<usize>; 2] {
        let Some((mut low, mut high)) = rules.bounds else {
            return [None; 2];
        };
        let mut extremes = [None; 2];
        for (index, &Outcome { amount, .. }) in self.results.iter().enumerate() {
            if amount < low {
                (low, extremes[0]) = (amount, Some(index));
            } else if amount > high {
                (high, extremes[1]) = (amount, Some(index));
            }
        }
        extremes
    }
}

/// What results must have in common to be merged.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Like<'a> {
    arm: u64,
    context: &'a [u8],
}

impl Like<'_> {
    /// Equality, which spares a plain bandit the call that compares two empty contexts.
    #[inline]
    fn is(&self, other: &Self) -> bool {
        let lengths = self.context.len() + other.context.len();
        self.arm == other.arm && (lengths == 0 || self.context == other.context)
    }
}

/// Sums of distances from one of the amounts, which keep the variance of amounts far from 0.
struct Sums {
    centre: f64,
    plays: u32,
    ones: u32,
    zeros: u32,
    distances: f64,
    squares: f64,
}

impl Sums {
    fn around(centre: f64) -> Self {
        Self {
            centre,
            plays: 0,
            ones: 0,
            zeros: 0,
            distances: 0.0,
            squares: 0.0,
        }
    }

    #[inline]
    fn add(&mut self, amount: f64) {
        let distance = amount - self.centre;
        self.plays += 1;
        self.ones += u32::from(amount == 1.0);
        self.zeros += u32::from(amount == 0.0);
        self.distances += distance;
        self.squares += distance * distance;
    }

    fn tally(&self) -> Tally {
        let Self {
            plays, ones, zeros, ..
        } = *self;
        let distance = self.distances / f64::from(plays);
        match plays {
            _ if ones + zeros == plays => Tally::YesNo { ones, zeros },
            1 => Tally::One(self.centre),
            _ => Tally::Many {
                plays,
                mean: self.centre + distance,
                variance: (self.squares / f64::from(plays) - distance * distance).max(0.0),
            },
        }
    }
}
