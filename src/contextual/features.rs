//! Turns a context into terms: the rows of weights that its score is made of.

use super::context::{self, Context, Value};
use super::key::Key;
use super::model::{Model, Term};
use super::slots::Slots;
use super::spline::{KNOTS, Spline};
use super::weights::{Group, Kind};

/// The most features that are remembered.
pub(super) const MAX_FEATURES: usize = 4096;

/// The most values that are remembered of one category.
pub(super) const MAX_VALUES: usize = 8192;

/// Categories join the segment, fewest values first, while their combinations number at most this.
const MAX_SEGMENTS: usize = 256;

/// A value seen this often is explored half as much as a common one. What is learned of a value
/// pays only when it returns, and most values of an id never do.
const HALF_EXPLORED_USES: f64 = 100.0;

/// The inputs of a segment and of a curve are below 1, so that until the data say otherwise they are
/// expected to matter less than a single category or a straight line.
const SEGMENT_INPUT: f64 = 0.7;
const CURVE_INPUT: f64 = 0.7;

/// The positions of the model's first two groups. Each feature has two after them.
pub(super) const CONSTANT: usize = 0;
pub(super) const SEGMENT: usize = 1;

/// The position of a feature's first group. A number's curve is the next, and a category leaves
/// that one empty.
pub(super) fn group_of(feature: usize) -> usize {
    2 + 2 * feature
}

pub(super) type Values = Slots<MAX_VALUES>;

#[derive(Clone, Debug)]
pub(super) struct Feature {
    pub name: String,
    /// Whether it has been in the context of a choice.
    pub offered: bool,
    pub in_segment: bool,
    pub encoding: Encoding,
}

#[derive(Clone, Debug)]
pub(super) enum Encoding {
    Category(Box<Values>),
    Number(Box<Spline>),
}

/// The features met so far.
///
/// The segment is the combination of a context's categories that have few values. Its weights
/// learn what the categories do together but not apart, as a bandit for each segment would.
#[derive(Clone, Debug, Default)]
pub(super) struct Features {
    pub slots: Slots<MAX_FEATURES>,
    /// By position in `slots`.
    pub list: Vec<Feature>,
    pub segments: Values,
    /// Whether a choice has been made. Until then no feature is known to come only with results.
    pub choosing: bool,
}

impl Term {
    pub fn new(group: usize, row: usize, input: f64) -> Self {
        Self {
            group,
            row,
            input,
            exploration: 1.0,
        }
    }

    /// The term of a value that has had this many uses.
    #[inline]
    pub fn of_value(group: usize, (row, uses): (usize, u64)) -> Self {
        let uses = uses as f64;
        Self {
            exploration: uses / (uses + HALF_EXPLORED_USES),
            ..Self::new(
                group,
                row,
                if group == SEGMENT { SEGMENT_INPUT } else { 1.0 },
            )
        }
    }
}

/// Adds the terms of a number: its line, and the two knots of its curve that it lies between.
#[inline(always)]
pub(super) fn encode_number(spline: &Spline, group: usize, value: f64, terms: &mut Vec<Term>) {
    if let Some(basis) = &spline.basis {
        let point = basis.locate(value);
        terms.extend([
            Term::new(group, 0, point.standardised),
            Term::new(group + 1, point.knot, CURVE_INPUT * (1.0 - point.fraction)),
            Term::new(group + 1, point.knot + 1, CURVE_INPUT * point.fraction),
        ]);
    }
}

/// Builds the key of a context's segment.
#[derive(Default)]
struct Segment {
    key: u64,
    members: usize,
}

impl Segment {
    #[inline]
    fn add(&mut self, feature: Key, value: Key) {
        self.key = Key(self.key).join(feature).join(value).0;
        self.members += 1;
    }

    /// One category alone has weights of its own already.
    #[inline]
    fn key(&self) -> Option<Key> {
        (self.members >= 2).then_some(Key(self.key))
    }
}

impl Features {
    /// No features yet. It gives `model` the groups that belong to none.
    pub fn new(model: &mut Model) -> Self {
        model.reset_group(CONSTANT, Kind::Constant, 1);
        model.reset_group(SEGMENT, Kind::Segment, 0);
        Self::default()
    }

    /// Finds the terms of a context, and changes nothing. `unseen` is given the group of each value
    /// that has no row. Returns whether every feature has been offered to a choice before.
    #[inline]
    pub fn encode(
        &self,
        context: &Context,
        terms: &mut Vec<Term>,
        mut unseen: impl FnMut(usize),
    ) -> bool {
        terms.clear();
        terms.push(Term::new(CONSTANT, 0, 1.0));
        let mut add_value = |values: &Values, group, key, terms: &mut Vec<_>| match values.find(key)
        {
            Some(found) => terms.push(Term::of_value(group, found)),
            None => unseen(group),
        };
        let (mut segment, mut offered) = (Segment::default(), true);
        for given in context.features() {
            let Some((position, _)) = self.slots.find(given.key()) else {
                offered = false;
                continue;
            };
            let (feature, group) = (&self.list[position], group_of(position));
            offered &= feature.offered;
            match (&feature.encoding, given.value) {
                (Encoding::Category(values), Value::Category(value)) => {
                    add_value(values, group, value, terms);
                    if feature.in_segment {
                        segment.add(given.key(), value);
                    }
                }
                (Encoding::Number(spline), Value::Number(value)) => {
                    encode_number(spline, group, value, terms);
                }
                // The keys of a category and a number have collided.
                _ => {}
            }
        }
        if let Some(key) = segment.key() {
            add_value(&self.segments, SEGMENT, key, terms);
        }
        offered
    }

    /// Finds the terms of a context that a choice is about to be made for.
    #[inline]
    pub fn encode_choice(&mut self, context: &Context, model: &mut Model, terms: &mut Vec<Term>) {
        if !(self.encode(context, terms, |_| ()) && self.choosing) {
            self.offer(context, model);
            self.encode(context, terms, |_| ());
        }
    }

    /// Whether offering this context to a choice could change its own terms: by letting a feature
    /// tell arms apart, by evicting one, or by taking one out of the segment at the first choice.
    pub fn offer_matters(&self, context: &Context) -> bool {
        let find = |given: &context::Feature| self.slots.find(given.key());
        let known = context.features().iter().filter_map(find);
        let known: Vec<_> = known.map(|(position, _)| &self.list[position]).collect();
        if self.list.len() + context.features().len() - known.len() > MAX_FEATURES {
            true
        } else if self.choosing {
            known.iter().any(|feature| !feature.offered)
        } else {
            let members = self.list.iter().filter(|feature| feature.in_segment);
            members.count() != known.iter().filter(|feature| feature.in_segment).count()
        }
    }

    /// Notes that these features are known when a choice is made.
    #[cold]
    fn offer(&mut self, context: &Context, model: &mut Model) {
        let mut changed = !std::mem::replace(&mut self.choosing, true);
        for given in context.features() {
            let (position, known) = match self.slots.find(given.key()) {
                Some((position, _)) => (position, true),
                None => (self.admit(context, given, model), false),
            };
            let was_offered = std::mem::replace(&mut self.list[position].offered, true);
            changed |= known && !was_offered;
            self.assign_role(position, model);
        }
        if changed {
            self.assign_roles(model);
        }
    }

    /// Finds the terms of a result's context, and takes note of its features and values.
    #[inline]
    pub fn encode_result(&mut self, context: &Context, model: &mut Model, terms: &mut Vec<Term>) {
        terms.clear();
        terms.push(Term::new(CONSTANT, 0, 1.0));
        let (mut segment, mut regroup) = (Segment::default(), false);
        for given in context.features() {
            let position = match self.slots.find_and_touch(given.key()) {
                Some(position) => position,
                None => {
                    let position = self.admit(context, given, model);
                    self.slots.touch(position);
                    // The evicted feature may have been an earlier one of this context.
                    terms.retain(|term| term.group / 2 != group_of(position) / 2);
                    position
                }
            };
            let (feature, group) = (&mut self.list[position], group_of(position));
            match (&mut feature.encoding, given.value) {
                (Encoding::Category(values), Value::Category(value)) => {
                    let before = values.len();
                    let row = use_value(values, value, &mut model.groups[group]);
                    terms.push(Term::new(group, row, 1.0));
                    regroup |= values.len() > before && (1..=MAX_SEGMENTS / 2).contains(&before);
                    if feature.in_segment {
                        segment.add(given.key(), value);
                    }
                }
                (Encoding::Number(spline), Value::Number(value)) => {
                    spline.observe(value, model.window);
                    encode_number(spline, group, value, terms);
                }
                _ => {}
            }
        }
        if let Some(key) = segment.key() {
            let row = use_value(&mut self.segments, key, &mut model.groups[SEGMENT]);
            terms.push(Term::new(SEGMENT, row, SEGMENT_INPUT));
        }
        if regroup {
            self.choose_segment(model);
        }
    }

    /// Makes room for a feature that is not known, and returns its position.
    #[cold]
    fn admit(&mut self, context: &Context, given: &context::Feature, model: &mut Model) -> usize {
        let position = self.slots.admit(given.key());
        let group = group_of(position);
        let encoding = match given.value {
            Value::Category(_) => {
                model.reset_group(group, Kind::Category, 0);
                model.reset_group(group + 1, Kind::Curve, 0);
                Encoding::Category(Box::default())
            }
            Value::Number(_) => {
                model.reset_group(group, Kind::Line, 1);
                model.reset_group(group + 1, Kind::Curve, KNOTS);
                Encoding::Number(Box::default())
            }
        };
        let feature = Feature {
            name: context.name(given).to_owned(),
            offered: false,
            in_segment: false,
            encoding,
        };
        if position == self.list.len() {
            self.list.push(feature);
        } else if std::mem::replace(&mut self.list[position], feature).in_segment {
            self.choose_segment(model);
        }
        self.assign_role(position, model);
        position
    }

    /// Lets a feature tell arms apart, unless it comes only with results.
    fn assign_role(&self, position: usize, model: &mut Model) {
        for group in &mut model.groups[group_of(position)..][..2] {
            group.by_arm = self.list[position].offered || !self.choosing;
        }
    }

    /// Derives what follows from the features' counts and flags.
    pub fn assign_roles(&mut self, model: &mut Model) {
        (0..self.list.len()).for_each(|position| self.assign_role(position, model));
        self.choose_segment(model);
    }

    #[cold]
    fn choose_segment(&mut self, model: &Model) {
        let mut candidates = Vec::new();
        for (position, feature) in self.list.iter_mut().enumerate() {
            feature.in_segment = false;
            if let Encoding::Category(values) = &feature.encoding
                && values.len() > 1
                && model.groups[group_of(position)].by_arm
            {
                candidates.push((values.len(), position));
            }
        }
        candidates.sort_unstable();
        let mut combinations = 1;
        for (values, position) in candidates {
            combinations *= values;
            if combinations > MAX_SEGMENTS {
                break;
            }
            self.list[position].in_segment = true;
        }
    }
}

/// Counts a use of a value, and returns its row. One that has none gets an empty row.
#[inline(always)]
fn use_value(values: &mut Values, value: Key, group: &mut Group) -> usize {
    values.find_and_touch(value).unwrap_or_else(|| {
        let row = values.admit(value);
        values.touch(row);
        group.reset(row);
        row
    })
}
