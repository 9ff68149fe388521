//! An arm's profile as inputs: the columns of the weights that its score uses.

use super::profile::Profile;
use super::weights::{Lanes, Model};
use crate::contextual::features::{ARM, Encoded, LANES, MINOR_ARM, Term, dot};

/// An arm's inputs in one band of columns.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub band: u32,
    /// The only lane in use, whose input is the first. It is `None` for a piece of a vector.
    pub lane: Option<u8>,
    pub inputs: Lanes<f32>,
}

impl Span {
    #[inline]
    fn of(term: Term) -> Self {
        let mut inputs = [0.0; LANES];
        inputs[0] = term.input;
        Self {
            band: term.index / LANES as u32,
            lane: Some((term.index as usize % LANES) as u8),
            inputs,
        }
    }

    /// Its first column.
    #[inline]
    pub fn first(&self) -> u32 {
        self.band * LANES as u32 + u32::from(self.lane.unwrap_or(0))
    }

    /// Calls `visit` with each lane that is in use, and its input.
    #[inline(always)]
    pub fn each(&self, mut visit: impl FnMut(usize, f32)) {
        match self.lane.map(|lane| usize::from(lane) % LANES) {
            Some(lane) => visit(lane, self.inputs[0]),
            None => (0..LANES).for_each(|lane| visit(lane, self.inputs[lane])),
        }
    }
}

/// An encoded profile. It is kept for each arm, until the model no longer [fits](Model::is_current).
#[derive(Clone, Debug, Default)]
pub(crate) struct Item {
    /// The column that all arms share, the arm's own, and then its attributes other than vectors.
    pub terms: Vec<Term>,
    /// Its vectors.
    pub pieces: Box<[Span]>,
    pub serial: u64,
    generation: u64,
    /// If a value had no column, the number of values that had been admitted.
    awaits_value: Option<u32>,
    awaits_column: bool,
}

impl Item {
    /// The arm's own column.
    #[inline]
    pub fn column(&self) -> usize {
        self.terms[1].index as usize
    }

    /// All its inputs, in the order of the terms and then of the pieces.
    #[inline]
    pub fn spans(&self) -> impl Iterator<Item = Span> + Clone {
        (self.terms.iter().copied().map(Span::of)).chain(self.pieces.iter().copied())
    }
}

impl Model {
    /// Encodes a profile. `scratch` is overwritten.
    pub fn describe(&self, profile: &Profile, item: &mut Item, scratch: &mut Encoded) {
        self.columns.encode(profile.attributes(), scratch);
        item.serial = profile.serial;
        self.fill(self.columns.arm(profile.serial), scratch, item);
    }

    /// [`describe`](Self::describe), after giving columns to the arm and to its values.
    pub(super) fn admit(&mut self, profile: &Profile, item: &mut Item, scratch: &mut Encoded) {
        self.columns.encode(profile.attributes(), scratch);
        if !scratch.is_complete() {
            self.admitted_values += u32::from(self.columns.admit(scratch));
        }
        let column = self.columns.arm(profile.serial);
        let column =
            column.unwrap_or_else(|| self.columns.add_arm(self.newcomers(), profile.serial));
        item.serial = profile.serial;
        self.fill(Some(column), scratch, item);
    }

    /// The group of an arm that has had no result.
    fn newcomers(&self) -> usize {
        if self.has_minor_arms { MINOR_ARM } else { ARM }
    }

    #[inline]
    fn fill(&self, column: Option<u32>, attributes: &Encoded, item: &mut Item) {
        item.generation = self.generation;
        item.awaits_column = column.is_none();
        item.awaits_value = (!attributes.is_complete()).then_some(self.admitted_values);
        let own = Term {
            index: column.unwrap_or(self.columns.groups[self.newcomers()].first),
            input: 1.0,
        };
        item.terms.clear();
        item.terms.reserve_exact(1 + attributes.terms.len());
        item.terms.extend([attributes.terms[0], own]);
        item.terms.extend_from_slice(&attributes.terms[1..]);
        let pieces = |&(group, start): &(usize, usize)| {
            let group = &self.columns.groups[group];
            let pieces =
                &attributes.coordinates[start..].as_chunks().0[..group.width.div_ceil(LANES)];
            let span = |(&inputs, band)| Span {
                band,
                lane: None,
                inputs,
            };
            pieces.iter().zip(group.first / LANES as u32..).map(span)
        };
        item.pieces = attributes.vectors.iter().flat_map(pieces).collect();
    }

    /// Whether `item` is what [`describe`](Self::describe) would now give for its profile. Between
    /// fits, only an arm that `has_results` can have been given a column.
    #[inline]
    pub fn is_current(&self, item: &Item, has_results: bool) -> bool {
        item.generation == self.generation
            && item
                .awaits_value
                .is_none_or(|then| then == self.admitted_values)
            && !(item.awaits_column && has_results && self.columns.arm(item.serial).is_some())
    }

    /// Brings into the cache what scoring this arm will read. The number only keeps the reads from
    /// being optimised away.
    #[inline]
    pub fn prefetch(&self, profile: &Profile, item: &Item) -> u64 {
        let ends = [item.terms.first(), item.terms.last()]
            .into_iter()
            .flatten();
        let of_item = ends.fold(0, |sum, term| sum ^ u64::from(term.index));
        if item.generation == self.generation {
            return of_item;
        }
        of_item ^ profile.attributes().first().unwrap_or(&0)
    }

    /// Whether `item` is current, and [`admit`](Self::admit) would leave it as it is.
    #[inline]
    pub(super) fn is_admitted(&self, item: &Item) -> bool {
        item.generation == self.generation && item.awaits_value.is_none() && !item.awaits_column
    }

    /// If a group of rows is of a dot product, the groups of its two vectors.
    pub fn matched_groups(&self, group: usize) -> Option<(usize, usize)> {
        let pair = (self.matched.iter()).find(|pair| self.rows.group_of(pair.row) == group)?;
        Some((pair.row_group, pair.column_group))
    }

    /// The terms for the dot products of the context's vectors with the item's.
    #[inline]
    pub fn matches(&self, context: &Encoded, item: &Item) -> impl Iterator<Item = Term> {
        self.matched.iter().filter_map(|pair| {
            let &(_, start) = context
                .vectors
                .iter()
                .find(|(group, _)| *group == pair.row_group)?;
            let group = &self.columns.groups[pair.column_group];
            let first =
                (item.pieces.iter()).position(|span| span.band == group.first / LANES as u32)?;
            let spans = &item.pieces[first..][..group.width.div_ceil(LANES)];
            let mut sums = [0.0; LANES];
            for (span, piece) in spans
                .iter()
                .zip(context.coordinates[start..].as_chunks::<LANES>().0)
            {
                (0..LANES).for_each(|lane| sums[lane] += span.inputs[lane] * piece[lane]);
            }
            // Unrelated vectors of norm 1 have a dot product of variance 1 / length.
            let input = dot(&sums, &[(group.width as f32).sqrt(); LANES]);
            Some(Term {
                index: pair.row,
                input,
            })
        })
    }
}
