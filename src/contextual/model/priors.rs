//! Learns how much each pair of features matters, as the prior variance of its weights.
//!
//! This is empirical Bayes by MacKay's fixed point (1992). The likeliest variance is the sum of the
//! weights' squared means, divided by the number of weights that the results determine. A useless
//! pair's variance falls toward zero, and then it neither misleads nor is explored.
//!
//! A pair with few results leans on the others of its kinds, and they on a default. One value may be
//! an exception among many that do nothing, so a weight whose own results belie the prior gets
//! a wider one.
//!
//! An embedding's signal lies along a few directions, which one variance for all its coordinates
//! shrinks too much. So a running bandit also keeps a least variance for arms' weights on vectors.
//! It starts wide, and follows how well those weights predict results that they have yet to see.

use crate::contextual::features::{ARM, CONSTANT, Encoder, Group, Kind, MINOR_ARM, Table};

/// Results that are this many standard errors from what was expected are not put down to chance.
pub(super) const SURPRISE: f64 = 4.0;

/// The intercept's variance, which covers rates from about 0.2% to 99.8%. It is not learned.
const INTERCEPT: f64 = 9.0;

/// The default variance of the effect of an arm, a feature, an attribute, or a pair of the last two. It
/// is also the least variance of the arms' levels, so that a new arm is always tried.
const MAIN_EFFECT: f64 = 0.3 * 0.3;

/// The default variance of a feature that comes only with results. It is large, since a user passes
/// such a feature because it is known to matter.
const RESULT_ONLY: f64 = 1.0;

/// The default counts for this many weights in the variance of a pair of kinds, and that counts for
/// this many in the variance of a pair of features.
const DEFAULT_WEIGHT: f64 = 0.25;
const KIND_WEIGHT: f64 = 3.0;

/// One pair counts for at most this many weights in the variance of its kinds.
const PAIR_WEIGHT: f64 = 10.0;

/// A vector attribute has a weight with each coordinate or value of a feature, if that makes no more
/// than this many.
const MAX_VECTOR_PAIRS: usize = 1024;
const MAX_VALUE_PAIRS: usize = 1 << 16;

/// The least variance of arms' weights on vectors starts at this and never passes it. It is dropped
/// once it falls below the second number.
const WIDEST_VECTOR_PRIOR: f32 = 30.0;
const NARROWEST_VECTOR_PRIOR: f32 = 0.5;

/// How the part u of the scores that comes from arms' weights on vectors has predicted new results.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Calibration {
    /// Σ u(r − p) / φ and Σ u²p(1 − p) / φ. Their ratio is the share by which u should have been larger.
    pub gradient: f64,
    pub curvature: f64,
}

/// The variance of a pair's weights before any results, or 0 if the pair has no weights.
fn default_variance(row: &Group, column: &Group) -> f64 {
    use Kind::{Arm, Category, Constant, Curve, Line, Match, MinorArm, Segment, Vector};
    let pairs = row.width * column.width;
    match (row.kind, column.kind) {
        (Arm | MinorArm, _) | (_, Segment) => 0.0,
        (Constant, Constant) => INTERCEPT,
        (_, Constant) if !row.offered => RESULT_ONLY,
        _ if !row.offered => 0.0,
        (Constant, _) | (_, Constant) => MAIN_EFFECT,
        (Match, _) | (_, MinorArm) => 0.0,
        (_, Arm) => MAIN_EFFECT / 4.0,
        (Vector, Vector) if pairs > MAX_VECTOR_PAIRS => 0.0,
        (_, Vector) if pairs > MAX_VALUE_PAIRS => 0.0,
        (Category | Line | Vector, Category | Line | Vector) | (Curve, Category) => MAIN_EFFECT,
        _ => 0.0,
    }
}

/// The least prior variance under which neither a `weight` nor its own results are a [`SURPRISE`].
///
/// The results give the `gradient` and the `information` I, and so the gradient g at a weight of 0.
/// Under a prior variance v, g has the variance I + vI². Adding 1 to that allows for the skew of a few
/// rare outcomes. Far from 0 this underrates g, but there the weight itself keeps the prior wide.
#[inline]
pub(super) fn least_variance(weight: f64, gradient: f64, information: f64) -> f64 {
    let excess = ((gradient + information * weight) / SURPRISE).powi(2) - information - 1.0;
    (excess / (information * information + 1.0)).max((weight / SURPRISE).powi(2))
}

/// The two sums of the fixed point.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Evidence {
    pub squares: f64,
    pub determined: f64,
}

impl Evidence {
    /// The estimate, after `weight` imagined weights of this `variance` are added.
    fn variance(self, variance: f64, weight: f64) -> f64 {
        ((self.squares + weight * variance) / (self.determined + weight)).clamp(1e-8, 1e4)
    }
}

/// The groups of the vectors that are known at a choice.
fn vector_groups(rows: &Encoder) -> impl Iterator<Item = usize> {
    (0..rows.groups.len())
        .filter(|&group| rows.groups[group].kind == Kind::Vector && rows.groups[group].offered)
}

#[derive(Clone, Debug)]
pub(crate) struct Priors {
    /// By the rows' group, and then the columns'.
    variances: Vec<f32>,
    /// Likewise, how much larger each might be, for all that the results have shown.
    doubts: Vec<f32>,
    column_groups: usize,
    pub least_for_vectors: f32,
    /// Since the fit.
    pub(super) calibration: Calibration,
}

impl Priors {
    pub(super) fn new(rows: &Encoder, columns: &Encoder) -> Self {
        let of_row =
            |row| (columns.groups.iter()).map(move |column| default_variance(row, column) as f32);
        Self {
            variances: rows.groups.iter().flat_map(of_row).collect(),
            doubts: vec![0.0; rows.groups.len() * columns.groups.len()],
            column_groups: columns.groups.len(),
            least_for_vectors: 0.0,
            calibration: Calibration::default(),
        }
    }

    /// The number of pairs of groups.
    pub(super) fn len(&self) -> usize {
        self.variances.len()
    }

    /// The place of a pair's evidence. Minor arms have the same prior as the others.
    #[inline]
    pub(super) fn place(&self, row_group: usize, column_group: usize) -> usize {
        row_group * self.column_groups
            + if column_group == MINOR_ARM {
                ARM
            } else {
                column_group
            }
    }

    #[inline(always)]
    pub fn variance(&self, row_group: usize, column_group: usize) -> f32 {
        self.variances[row_group * self.column_groups + column_group]
    }

    /// How much larger the variance would be if the pair leaned on an effect of ordinary size, and not
    /// on its default. Intervals allow for that, since few results leave the variance itself in doubt.
    pub(super) fn doubt(&self, row_group: usize, column_group: usize) -> f32 {
        self.doubts[self.place(row_group, column_group)]
    }

    /// Starts from the variances that an earlier fit found, for the pairs that it had.
    pub(super) fn resume(
        &mut self,
        [rows, columns]: [&Encoder; 2],
        old: &Self,
        before: [&Encoder; 2],
    ) {
        let translate = |new: &Encoder, old: &Encoder| -> Vec<_> {
            let places: Table<usize> = old.groups.iter().map(Group::identity).zip(0..).collect();
            let find = |group: &Group| places.get(&group.identity()).copied();
            new.groups.iter().map(find).collect()
        };
        let old_columns = translate(columns, before[1]);
        let new_rows = self.variances.chunks_exact_mut(self.column_groups);
        for (variances, old_row) in new_rows.zip(translate(rows, before[0])) {
            for (variance, old_column) in variances.iter_mut().zip(&old_columns) {
                let found = old_row
                    .zip(*old_column)
                    .map_or(0.0, |(row, column)| old.variance(row, column));
                if found > 0.0 && *variance > 0.0 {
                    *variance = found;
                }
            }
        }

        let widest =
            (vector_groups(before[0]).map(|group| old.variance(group, ARM))).reduce(f32::max);
        let Calibration {
            gradient,
            curvature,
        } = old.calibration;
        // Results that say little leave it as it is.
        let shortfall = gradient / (curvature + 2.0);
        let least = widest.map_or(WIDEST_VECTOR_PRIOR, |widest| {
            widest * (1.5 * shortfall).exp() as f32
        });
        self.hold_vectors_to(rows, least);
    }

    /// Sets the least variance of arms' weights on vectors.
    pub(super) fn hold_vectors_to(&mut self, rows: &Encoder, least: f32) {
        if least >= NARROWEST_VECTOR_PRIOR {
            self.least_for_vectors = least.min(WIDEST_VECTOR_PRIOR);
            for group in vector_groups(rows) {
                self.variances[group * self.column_groups + ARM] = self.least_for_vectors;
            }
        }
    }

    /// Takes one step toward the fixed point, and returns the greatest change of a logarithm.
    pub(super) fn revise(&mut self, [rows, columns]: [&Encoder; 2], evidence: &[Evidence]) -> f64 {
        let pairs = || {
            let of_row = |row| columns.groups.iter().map(move |column| (row, column));
            rows.groups.iter().flat_map(of_row).zip(evidence)
        };
        let mut kinds = [[Evidence::default(); Kind::COUNT]; Kind::COUNT];
        for ((row, column), part) in pairs().filter(|((row, _), _)| row.offered) {
            let total = &mut kinds[row.kind as usize][column.kind as usize];
            let share = 1.0 / (1.0 + part.determined / PAIR_WEIGHT);
            total.squares += share * part.squares;
            total.determined += share * part.determined;
        }
        let mut ratio = 1.0_f32;
        let stored = self.variances.iter_mut().zip(&mut self.doubts);
        for (((row, column), evidence), (variance, doubt)) in pairs().zip(stored) {
            let default = default_variance(row, column);
            let of_kinds = kinds[row.kind as usize][column.kind as usize];
            let revised = match (row.kind, column.kind) {
                _ if default == 0.0 => continue,
                (Kind::Constant, Kind::Constant | Kind::MinorArm) => continue,
                (Kind::Constant, Kind::Arm) => {
                    evidence.variance(default, KIND_WEIGHT).max(MAIN_EFFECT)
                }
                _ if !row.offered => evidence.variance(default, KIND_WEIGHT),
                _ => evidence.variance(of_kinds.variance(default, DEFAULT_WEIGHT), KIND_WEIGHT),
            } as f32;
            let is_of_vector = (row.kind, column.kind) == (Kind::Vector, Kind::Arm);
            let revised = revised.max(if is_of_vector {
                self.least_for_vectors
            } else {
                0.0
            });
            ratio = ratio.max(revised / *variance).max(*variance / revised);
            *variance = revised;
            *doubt = (evidence.variance(MAIN_EFFECT, KIND_WEIGHT) as f32 - revised).max(0.0);
        }
        self.variances[MINOR_ARM] = self.variance(CONSTANT, ARM);
        f64::from(ratio.ln())
    }
}
