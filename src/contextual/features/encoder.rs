//! Turns a packed context into terms: numbered inputs of a linear model.

use super::field::{Field, fields};
use super::key::{Key, Table, digest};
use super::number::Basis;
use super::vector::Standard;
use super::whitening::{SET, whiten};

/// Inputs are numbered in bands of this many, each of one group, so that their weights fill
/// vector lanes.
pub(crate) const LANES: usize = 8;

/// The most values of one category, or set of tags, that have inputs.
pub(super) const MAX_VALUES: usize = 8192;

/// The groups that every encoder begins with. Each one's first band has the same number.
pub(crate) const CONSTANT: usize = 0;
pub(crate) const SEGMENT: usize = 1;
pub(crate) const ARM: usize = 2;
pub(crate) const MINOR_ARM: usize = 3;

/// What a group of inputs stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// The input that is always 1.
    Constant,
    /// One for each combination of the categories with few values.
    Segment,
    /// One for each arm.
    Arm,
    /// One for each of many arms that have too few results to learn more than their level.
    MinorArm,
    /// One for each value of a category or of tags.
    Category,
    /// A number's whitened score.
    Line,
    /// One for each knot of a number's curve.
    Curve,
    /// One for each coordinate.
    Vector,
    /// The dot product of a visitor's vector and an arm's.
    Match,
}

impl Kind {
    pub const COUNT: usize = 9;

    /// Whether each input stands for a value, and so has plays of its own.
    #[inline]
    pub fn has_values(self) -> bool {
        !matches!(self, Self::Line | Self::Curve | Self::Vector | Self::Match)
    }
}

/// The inputs that share a prior.
#[derive(Clone, Debug)]
pub(crate) struct Group {
    pub kind: Kind,
    /// Its feature's name, or 0 if it has none.
    pub name: u64,
    /// Whether it is known at a choice, and so may tell arms apart.
    pub offered: bool,
    /// Its first input. In a group of values, that band stands for any value without an input.
    pub first: u32,
    /// How many inputs are in use.
    pub width: usize,
    /// Whether a value that has no input may be given one.
    pub open: bool,
    last: u32,
}

impl Group {
    /// The same for this group in any encoder.
    pub fn identity(&self) -> u64 {
        digest(self.name, &[self.kind as u64])
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Term {
    pub index: u32,
    pub input: f32,
}

/// An encoded context. It is reused, so that a round does not allocate.
#[derive(Clone, Debug, Default)]
pub(crate) struct Encoded {
    /// The constant comes first.
    pub terms: Vec<Term>,
    /// The group of each vector, and the place of its first coordinate in `coordinates`.
    pub vectors: Vec<(usize, usize)>,
    /// Each vector is padded with zeros to whole lanes.
    pub coordinates: Vec<f32>,
    /// The place among the terms and the identity of each value that has no input.
    unseen: Vec<(usize, u64)>,
    /// By a number's slot, its standard score, or NaN if it is missing.
    pub(super) scores: Vec<f32>,
}

impl Encoded {
    /// Whether every value had an input.
    #[inline]
    pub fn is_complete(&self) -> bool {
        self.unseen.is_empty()
    }
}

#[derive(Clone, Debug)]
pub(super) enum Encoding {
    Category {
        group: usize,
        in_segment: bool,
    },
    Tags {
        group: usize,
    },
    Number {
        basis: Box<Basis>,
        slot: usize,
        curve: u32,
    },
    Vector {
        standard: Standard,
        group: usize,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct Encoder {
    pub groups: Vec<Group>,
    /// By band, its group.
    bands: Vec<u32>,
    /// By input, a hash that is the same for it in any encoder.
    identities: Vec<u64>,
    inputs: Table<u32>,
    /// In the order of the names.
    pub(super) features: Vec<(u64, Encoding)>,
    /// By a number's slot, the input of its line and its row of the whitening.
    pub(super) lines: Vec<(u32, Vec<f32>)>,
    /// The names of the categories in the segment.
    pub segment: Vec<u64>,
}

/// The identity of a category's value or of a tag.
#[inline]
pub(super) fn identity(name: u64, value: u64) -> u64 {
    Key(name).join(Key(value)).0
}

impl Default for Encoder {
    fn default() -> Self {
        let mut encoder = Self {
            groups: Vec::new(),
            bands: Vec::new(),
            identities: Vec::new(),
            inputs: Table::default(),
            features: Vec::new(),
            lines: Vec::new(),
            segment: Vec::new(),
        };
        encoder.add_group(Kind::Constant, 0, true, 1);
        for kind in [Kind::Segment, Kind::Arm, Kind::MinorArm] {
            encoder.add_group(kind, 0, true, 0);
        }
        encoder
    }
}

impl Encoder {
    /// The number of inputs, in whole bands.
    #[inline]
    pub fn len(&self) -> usize {
        self.identities.len()
    }

    #[inline]
    pub fn group_of_band(&self, band: usize) -> usize {
        self.bands[band] as usize
    }

    #[inline]
    pub fn group_of(&self, index: u32) -> usize {
        self.group_of_band(index as usize / LANES)
    }

    /// Whether the input stands for any value that has none of its own.
    #[inline]
    pub fn is_unseen(&self, index: u32) -> bool {
        self.identities[index as usize] == 0
    }

    pub fn has_feature(&self, name: u64) -> bool {
        self.place_of(name).is_some()
    }

    fn place_of(&self, name: u64) -> Option<usize> {
        self.features
            .binary_search_by_key(&name, |&(name, _)| name)
            .ok()
    }

    /// The input here that means what `index` does in `other`.
    pub fn translate(&self, other: &Self, index: usize) -> Option<u32> {
        self.inputs.get(&other.identities[index]).copied()
    }

    /// Adds a group with `width` inputs, or with none if values will be added one by one.
    pub fn add_group(&mut self, kind: Kind, name: u64, offered: bool, width: usize) -> usize {
        let (group, first) = (self.groups.len(), self.len() as u32);
        self.groups.push(Group {
            kind,
            name,
            offered,
            first,
            width,
            open: true,
            last: first + LANES as u32 - 1,
        });
        (0..width.div_ceil(LANES).max(1)).for_each(|_| self.add_band(group));
        for place in 0..width as u32 {
            let whole = self.groups[group].identity();
            self.identify(first + place, identity(whole, place.into()));
        }
        group
    }

    fn add_band(&mut self, group: usize) {
        self.bands.push(group as u32);
        self.identities.extend([0; LANES]);
    }

    fn identify(&mut self, index: u32, identity: u64) {
        self.identities[index as usize] = identity;
        self.inputs.insert(identity, index);
    }

    /// Makes room for this many more inputs, so that adding one never moves the others.
    pub fn reserve(&mut self, inputs: usize) {
        self.inputs.reserve(inputs);
    }

    pub(super) fn add_value(&mut self, group: usize, identity: u64) -> u32 {
        let mut index = self.groups[group].last + 1;
        if (index as usize).is_multiple_of(LANES) {
            index = self.len() as u32;
            self.add_band(group);
        }
        self.groups[group].last = index;
        self.groups[group].width += 1;
        self.identify(index, identity);
        index
    }

    /// The input of the arm with this serial number.
    #[inline]
    pub fn arm(&self, serial: u64) -> Option<u32> {
        self.inputs.get(&identity(ARM as u64, serial)).copied()
    }

    pub fn add_arm(&mut self, group: usize, serial: u64) -> u32 {
        self.add_value(group, identity(ARM as u64, serial))
    }

    /// Gives inputs to the values of `encoded` that have none, where their group has room. Returns
    /// whether it gave any.
    #[inline]
    pub fn admit(&mut self, encoded: &mut Encoded) -> bool {
        let (terms, before) = (&mut encoded.terms, encoded.unseen.len());
        encoded.unseen.retain(|&(place, identity)| {
            let group = self.group_of(terms[place].index);
            let has_room = self.groups[group].open && self.groups[group].width < MAX_VALUES;
            if has_room {
                terms[place].index = self.add_value(group, identity);
            }
            !has_room
        });
        encoded.unseen.len() < before
    }

    /// Encodes a packed context. A feature that the encoder does not know is left out.
    pub fn encode(&self, words: &[u64], encoded: &mut Encoded) {
        self.encode_unwhitened(words, encoded);
        let Encoded { terms, scores, .. } = encoded;
        for (slot, (index, row)) in self.lines.iter().enumerate() {
            if scores[slot].is_nan() {
                // What the earlier numbers predict of it is all that is known.
                scores[slot] = 0.0;
            } else {
                let input = whiten(scores[slot], row, &scores[slot / SET * SET..slot]);
                scores[slot] = input;
                terms.push(Term {
                    index: *index,
                    input,
                });
            }
        }
    }

    /// Finds all but the terms of lines, whose scores it leaves in `encoded`.
    #[inline(always)]
    pub(super) fn encode_unwhitened(&self, words: &[u64], encoded: &mut Encoded) {
        encoded.terms.clear();
        encoded.vectors.clear();
        encoded.coordinates.clear();
        encoded.unseen.clear();
        encoded.scores.clear();
        encoded.scores.resize(self.lines.len(), f32::NAN);
        encoded.terms.push(Term {
            index: 0,
            input: 1.0,
        });
        let (mut segment, mut members) = (Key::EMPTY, 0);
        let mut place = 0;
        for field in fields(words) {
            // Most contexts have the next feature that the encoder has.
            if self
                .features
                .get(place)
                .is_none_or(|&(name, _)| name != field.name)
            {
                let Some(found) = self.place_of(field.name) else {
                    continue;
                };
                place = found;
            }
            match self.features[place].1 {
                Encoding::Category { group, in_segment } => {
                    let identity = identity(field.name, field.second);
                    self.push_value(group, identity, 1.0, encoded);
                    if in_segment {
                        (segment, members) = (segment.join(Key(identity)), members + 1);
                    }
                }
                Encoding::Number {
                    ref basis,
                    slot,
                    curve,
                } => {
                    let value = f64::from_bits(field.second);
                    encoded.scores[slot] = basis.standardise(value);
                    let (knot, fraction) = basis.locate(value);
                    let term = |index, input| Term { index, input };
                    let below = curve + knot;
                    (encoded.terms)
                        .extend([term(below, 1.0 - fraction), term(below + 1, fraction)]);
                }
                ref encoding => self.encode_list(encoding, field, encoded),
            }
            place += 1;
        }
        // One category alone has inputs of its own already.
        if members >= 2 {
            self.push_value(SEGMENT, segment.0, 1.0, encoded);
        }
    }

    /// Encodes tags or a vector.
    #[inline(never)]
    fn encode_list(&self, encoding: &Encoding, field: Field, encoded: &mut Encoded) {
        match encoding {
            Encoding::Tags { group } => {
                // Any number of tags has the prior variance of one value.
                let input = (field.extra.len() as f32).sqrt().recip();
                for &tag in field.extra {
                    self.push_value(*group, identity(field.name, tag), input, encoded);
                }
            }
            Encoding::Vector { standard, group } if field.length() == standard.length() => {
                encoded.vectors.push((*group, encoded.coordinates.len()));
                standard.apply(field.extra, &mut encoded.coordinates);
            }
            _ => {}
        }
    }

    #[inline(always)]
    fn push_value(&self, group: usize, identity: u64, input: f32, encoded: &mut Encoded) {
        let index = self.inputs.get(&identity).copied().unwrap_or_else(|| {
            encoded.unseen.push((encoded.terms.len(), identity));
            self.groups[group].first
        });
        encoded.terms.push(Term { index, input });
    }

    /// Each vector of `encoded`: its group, and its coordinates without the padding.
    #[inline]
    pub fn vectors<'a>(&'a self, encoded: &'a Encoded) -> impl Iterator<Item = (usize, &'a [f32])> {
        let slice = |&(group, start): &(usize, usize)| {
            (
                group,
                &encoded.coordinates[start..][..self.groups[group].width],
            )
        };
        encoded.vectors.iter().map(slice)
    }

    /// Each coordinate of one of those as a term.
    #[inline]
    pub fn terms_of(&self, (group, coordinates): (usize, &[f32])) -> impl Iterator<Item = Term> {
        let first = self.groups[group].first;
        let term = move |(place, &input): (usize, &f32)| Term {
            index: first + place as u32,
            input,
        };
        coordinates.iter().enumerate().map(term)
    }
}
