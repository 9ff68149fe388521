//! Looks over many contexts, and makes the encoder that suits them.
//!
//! Its samples are of the contexts with the least hashes, so their order makes no difference.

use std::cmp::Reverse;

use indexmap::IndexMap;

use super::encoder::{Encoded, Encoder, Encoding, Kind, LANES, MAX_VALUES, identity};
use super::field::{Form, Value, fields};
use super::key::{Table, digest};
use super::names::Names;
use super::number::{Basis, LARGEST};
use super::vector::Standard;
use super::whitening::{Covariance, SET};
use crate::contextual::pace::Pace;

/// The size of the sample that places a number's knots, and of the one that centres a vector.
const NUMBER_SAMPLE: usize = 512;
const VECTOR_SAMPLE: usize = 128;

/// The size of the sample from which the numbers' correlations are taken.
const CONTEXT_SAMPLE: usize = 2048;

/// Categories join the segment, fewest values first, while their combinations number at most this.
const MAX_SEGMENTS: usize = 256;

/// The items with the least hashes.
struct Sample<T> {
    items: Vec<(u64, T)>,
    /// No greater hash can be among them.
    limit: u64,
}

impl<T> Default for Sample<T> {
    fn default() -> Self {
        Self {
            items: Vec::new(),
            limit: u64::MAX,
        }
    }
}

impl<T: Copy> Sample<T> {
    #[inline]
    fn offer(&mut self, size: usize, hash: u64, item: T) {
        if hash <= self.limit {
            self.items.push((hash, item));
            if self.items.len() == 2 * size {
                self.trim(size);
            }
        }
    }

    fn trim(&mut self, size: usize) {
        if self.items.len() > size {
            self.limit = self
                .items
                .select_nth_unstable_by_key(size, |item| item.0)
                .1
                .0;
            self.items.truncate(size);
        }
    }

    fn finish(&mut self, size: usize) -> Vec<T> {
        self.trim(size);
        self.items.iter().map(|item| item.1).collect()
    }
}

/// What has been seen of one feature.
#[derive(Default)]
struct Tally<'a> {
    offered: bool,
    length: usize,
    contexts: usize,
    /// The plays of each value, by its identity.
    values: IndexMap<u64, f32, foldhash::fast::RandomState>,
    numbers: Sample<(f64, f32)>,
    vectors: Sample<&'a [u64]>,
    /// If it comes only with results, then by arm: its first value, the plays, and whether it varied.
    by_arm: Table<(u64, f32, bool)>,
}

impl Tally<'_> {
    /// Whether it comes only with results and mostly has one value for each arm, as a brand does.
    /// To allow for it would take the credit from the arm, so it is left out.
    fn describes_arms(&self) -> bool {
        let repeated = || self.by_arm.values().filter(|(_, plays, _)| *plays > 1.5);
        !self.offered && 4 * repeated().filter(|(.., varied)| *varied).count() <= repeated().count()
    }
}

pub(crate) struct Survey<'a> {
    names: &'a Names,
    /// Whether every feature counts as known at a choice, as it does until a choice is made.
    all_offered: bool,
    /// The encoder that this one will replace, which tells how much room to make.
    previous: &'a Encoder,
    tallies: IndexMap<u64, Tally<'a>, foldhash::fast::RandomState>,
    contexts: Sample<&'a [u64]>,
}

impl<'a> Survey<'a> {
    pub fn new(names: &'a Names, all_offered: bool, previous: &'a Encoder) -> Self {
        Self {
            names,
            all_offered,
            previous,
            tallies: IndexMap::default(),
            contexts: Sample::default(),
        }
    }

    /// Takes in a context that had so many `plays` of an `arm`. `hash` is of both.
    #[inline]
    pub fn add(&mut self, words: &'a [u64], hash: u64, arm: u64, plays: f32) {
        self.contexts.offer(CONTEXT_SAMPLE, hash, words);
        for (place, field) in fields(words).enumerate() {
            // Most contexts have the same features as the first.
            let is_there =
                (self.tallies.get_index(place)).is_some_and(|(&name, _)| name == field.name);
            let Some(place) = is_there.then_some(place).or_else(|| self.find(field.name)) else {
                continue;
            };
            let tally = &mut self.tallies[place];
            tally.contexts += 1;
            let mut count =
                |value| *tally.values.entry(identity(field.name, value)).or_default() += plays;
            match field.value() {
                Value::Category(value) => count(value),
                Value::Tags(tags) => tags.iter().copied().for_each(count),
                Value::Number(value) => {
                    (tally.numbers).offer(
                        NUMBER_SAMPLE,
                        hash,
                        (value.clamp(-LARGEST, LARGEST), plays),
                    );
                }
                Value::Vector(length, pairs) if length == tally.length => {
                    tally.vectors.offer(VECTOR_SAMPLE, hash, pairs);
                }
                Value::Vector(..) => {}
            }
            if !tally.offered {
                let value = match field.value() {
                    Value::Category(value) => value,
                    Value::Number(value) => value.to_bits(),
                    Value::Tags(words) | Value::Vector(_, words) => digest(0, words),
                };
                let (first, total, varied) = tally.by_arm.entry(arm).or_insert((value, 0.0, false));
                *total += plays;
                *varied |= value != *first;
            }
        }
    }

    fn find(&mut self, name: u64) -> Option<usize> {
        self.tallies.get_index_of(&name).or_else(|| {
            let known = self.names.get(name)?;
            let tally = Tally {
                offered: known.offered || self.all_offered,
                length: known.length,
                ..Tally::default()
            };
            Some(self.tallies.insert_full(name, tally).0)
        })
    }

    /// The encoder for the `most` commonest features, with a segment if `segmented`.
    pub async fn encoder(mut self, most: usize, segmented: bool, pace: &mut Pace) -> Encoder {
        let mut tallies: Vec<_> = self.tallies.iter_mut().collect();
        tallies.retain(|(_, tally)| !tally.describes_arms());
        tallies.sort_unstable_by_key(|(name, tally)| (Reverse(tally.contexts), **name));
        tallies.truncate(most);
        // Low inputs are the quickest to find, so vectors and small categories get them. A number
        // that a choice lacks comes last, so that no other's whitening needs it.
        tallies.sort_unstable_by_key(|(name, tally)| (tally.values.len(), !tally.offered, **name));

        let mut encoder = Encoder::default();
        encoder.reserve(self.previous.len());
        let mut combinations = 1_usize;
        for (&name, tally) in tallies {
            let offered = tally.offered;
            let encoding = match Form::of(name) {
                Form::Number => {
                    let mut sample = tally.numbers.finish(NUMBER_SAMPLE);
                    sample.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
                    pace.spend(30 * sample.len()).await;
                    let Some(basis) = Basis::fit(&sample).map(Box::new) else {
                        continue;
                    };
                    let [line, curve] =
                        [(Kind::Line, 1), (Kind::Curve, LANES)].map(|(kind, width)| {
                            let group = encoder.add_group(kind, name, offered, width);
                            encoder.groups[group].first
                        });
                    let slot = encoder.lines.len();
                    encoder.lines.push((line, vec![1.0]));
                    Encoding::Number { basis, slot, curve }
                }
                Form::Vector => {
                    let sample = tally.vectors.finish(VECTOR_SAMPLE);
                    pace.spend(4 * sample.len() * tally.length).await;
                    let Some(standard) = Standard::fit(tally.length, &sample) else {
                        continue;
                    };
                    let group = encoder.add_group(Kind::Vector, name, offered, tally.length);
                    Encoding::Vector { standard, group }
                }
                form @ (Form::Category | Form::Tags) => {
                    let group = encoder.add_group(Kind::Category, name, offered, 0);
                    add_values(&mut encoder, group, tally, pace).await;
                    let mut in_segment = segmented && offered && form == Form::Category;
                    if in_segment {
                        combinations = combinations.saturating_mul(tally.values.len());
                        in_segment = tally.values.len() > 1 && combinations <= MAX_SEGMENTS;
                    }
                    encoder.segment.extend(in_segment.then_some(name));
                    match form {
                        Form::Category => Encoding::Category { group, in_segment },
                        _ => Encoding::Tags { group },
                    }
                }
            };
            encoder.features.push((name, encoding));
        }
        encoder.features.sort_unstable_by_key(|&(name, _)| name);
        if encoder.lines.len() > 1 {
            whiten(&mut encoder, &self.contexts.finish(CONTEXT_SAMPLE), pace).await;
        }
        encoder
    }
}

/// Gives inputs to a feature's values. If there are too many, the rarest get none.
async fn add_values(encoder: &mut Encoder, group: usize, tally: &Tally<'_>, pace: &mut Pace) {
    let values = &tally.values;
    let mut least = 0.0_f32;
    while values.values().filter(|&&plays| plays >= least).count() > MAX_VALUES {
        least = (2.0 * least).max(1.5);
        pace.spend(values.len()).await;
    }
    encoder.groups[group].open = least == 0.0;
    let add = |place: usize| {
        if let Some((&identity, &plays)) = values.get_index(place)
            && plays >= least
        {
            encoder.add_value(group, identity);
        }
    };
    pace.each(0..values.len(), 10, add).await;
}

async fn whiten(encoder: &mut Encoder, sample: &[&[u64]], pace: &mut Pace) {
    let sets = encoder.lines.chunks(SET);
    let mut covariances: Vec<_> = sets.map(|set| Covariance::new(set.len())).collect();
    let (mut encoded, numbers) = (Encoded::default(), encoder.lines.len());
    for words in sample {
        encoder.encode_unwhitened(words, &mut encoded);
        for score in encoded.scores.iter_mut().filter(|score| score.is_nan()) {
            *score = 0.0;
        }
        for (covariance, scores) in covariances.iter_mut().zip(encoded.scores.chunks(SET)) {
            covariance.add(scores);
        }
        pace.spend(8 * words.len() + numbers * numbers.min(SET) / 4)
            .await;
    }
    for (set, covariance) in encoder.lines.chunks_mut(SET).zip(covariances) {
        for (line, row) in set.iter_mut().zip(covariance.factor()) {
            line.1 = row;
        }
        pace.spend(set.len().pow(3) / 4).await;
    }
}
