//! The weights of one feature, laid out so that the arms fill vector lanes.

use std::array::from_fn;

/// The arms in a [`Block`].
pub(super) const LANES: usize = 4;

/// A prior precision that holds a weight at zero.
const PINNED: f64 = 1e60;

/// What the results say of one weight, apart from its prior: a Gaussian likelihood in natural
/// parameters. Keeping the two apart lets the prior be learned, and changed, at any time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Likelihood {
    pub precision: f64,
    /// The precision times the mean.
    pub shift: f64,
}

/// A normal distribution.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Normal {
    pub mean: f64,
    pub variance: f64,
}

/// The posteriors of an arm's own weight and of the shared one, in that order.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pair {
    pub means: [f64; 2],
    pub variances: [f64; 2],
}

impl Pair {
    #[inline(always)]
    pub fn sum(&self) -> Normal {
        Normal {
            mean: self.means[0] + self.means[1],
            variance: self.variances[0] + self.variances[1],
        }
    }
}

impl Likelihood {
    /// The posterior under a prior of mean zero, with the evidence multiplied by `discount`.
    #[inline(always)]
    pub fn posterior(self, prior_precision: f64, discount: f64) -> Normal {
        let variance = 1.0 / (prior_precision + self.precision * discount);
        Normal {
            mean: self.shift * discount * variance,
            variance,
        }
    }
}

/// The likelihoods of neighbouring arms, in one cache line.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub(super) struct Block {
    pub precisions: [f64; LANES],
    pub shifts: [f64; LANES],
}

/// For each of `N` arms, a sum of its weights times their inputs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sums<const N: usize> {
    discounts: [f64; N],
    /// The means, before they are multiplied by the discounts.
    shifts: [f64; N],
    variances: [f64; N],
}

/// What finished [`Sums`] come to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Advantages<const N: usize> {
    pub means: [f64; N],
    pub deviations: [f64; N],
}

impl<const N: usize> Sums<N> {
    #[inline(always)]
    pub fn new(discounts: [f64; N]) -> Self {
        Self {
            discounts,
            shifts: [0.0; N],
            variances: [0.0; N],
        }
    }

    /// Adds each lane's [posterior](Likelihood::posterior) times `input`, with a share `exploration`
    /// of the variance. Each step is over all lanes, so that it compiles to vector instructions.
    #[inline(always)]
    pub fn add(
        &mut self,
        precisions: [f64; N],
        shifts: [f64; N],
        prior: f64,
        input: f64,
        exploration: f64,
    ) {
        let gains: [f64; N] =
            from_fn(|lane| input / (prior + precisions[lane] * self.discounts[lane]));
        self.shifts = from_fn(|lane| self.shifts[lane] + gains[lane] * shifts[lane]);
        self.variances = from_fn(|lane| self.variances[lane] + gains[lane] * (input * exploration));
    }

    #[inline(always)]
    pub fn finish(self) -> Advantages<N> {
        Advantages {
            means: from_fn(|lane| self.shifts[lane] * self.discounts[lane]),
            deviations: self.variances.map(f64::sqrt),
        }
    }
}

impl Block {
    #[inline(always)]
    fn get(&self, lane: usize) -> Likelihood {
        Likelihood {
            precision: self.precisions[lane],
            shift: self.shifts[lane],
        }
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, likelihood: Likelihood) {
        self.precisions[lane] = likelihood.precision;
        self.shifts[lane] = likelihood.shift;
    }
}

/// What a group of weights stands for. Groups of one kind learn their priors from each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// The one row that is in every score.
    Constant,
    /// A row for each combination of the categories with few values.
    Segment,
    /// A row for each value.
    Category,
    /// One row, the slope on a number.
    Line,
    /// A row for each knot.
    Curve,
}

impl Kind {
    pub const COUNT: usize = 5;
}

/// Rows of weights with one prior. A row has a weight for each arm, and one that all arms share.
#[derive(Clone, Debug)]
pub(super) struct Group {
    pub kind: Kind,
    /// Whether the arms' own weights count. If not they are held at zero, but gather evidence.
    pub by_arm: bool,
    /// The prior precision of the arms' own weights.
    pub own_prior: f64,
    /// The prior precision of the shared weights.
    pub shared_prior: f64,
    pub shared: Vec<Likelihood>,
    /// Row after row, each `width` blocks long. Lanes past the last arm are zero.
    own: Vec<Block>,
    width: usize,
}

impl Group {
    pub fn new(kind: Kind, arms: usize, [own_prior, shared_prior]: [f64; 2]) -> Self {
        Self {
            kind,
            by_arm: true,
            own_prior,
            shared_prior,
            shared: Vec::new(),
            own: Vec::new(),
            width: arms.div_ceil(LANES),
        }
    }

    /// The prior precision in force for the arms' own weights.
    #[inline(always)]
    pub fn prior(&self) -> f64 {
        if self.by_arm { self.own_prior } else { PINNED }
    }

    pub fn rows(&self) -> usize {
        self.shared.len()
    }

    /// `N` blocks of a row, from the `first`.
    #[inline(always)]
    pub fn blocks<const N: usize>(&self, row: usize, first: usize) -> &[Block] {
        &self.own[row * self.width + first..][..N]
    }

    #[inline(always)]
    pub fn own(&self, row: usize, arm: usize) -> Likelihood {
        self.own[row * self.width + arm / LANES].get(arm % LANES)
    }

    #[inline(always)]
    pub fn set_own(&mut self, row: usize, arm: usize, likelihood: Likelihood) {
        self.own[row * self.width + arm / LANES].set(arm % LANES, likelihood);
    }

    /// The posteriors of an arm's own weight in a row and of the shared one, under these discounts.
    #[inline(always)]
    pub fn posteriors(&self, row: usize, arm: usize, discounts: [f64; 2]) -> Pair {
        let likelihoods = [self.own(row, arm), self.shared[row]];
        let priors = [self.prior(), self.shared_prior];
        let both: [_; 2] =
            from_fn(|side| likelihoods[side].posterior(priors[side], discounts[side]));
        Pair {
            means: both.map(|each| each.mean),
            variances: both.map(|each| each.variance),
        }
    }

    /// Adds evidence to an arm's own weight in a row, and to the shared one.
    #[inline(always)]
    pub fn absorb(&mut self, row: usize, arm: usize, [own, shared]: [Likelihood; 2]) {
        let block = &mut self.own[row * self.width + arm / LANES];
        block.precisions[arm % LANES] += own.precision;
        block.shifts[arm % LANES] += own.shift;
        self.shared[row].precision += shared.precision;
        self.shared[row].shift += shared.shift;
    }

    /// Empties a row, adding it and those before it if need be.
    pub fn reset(&mut self, row: usize) {
        let rows = self.rows().max(row + 1);
        self.shared.resize(rows, Likelihood::default());
        self.own.resize(rows * self.width, Block::default());
        self.shared[row] = Likelihood::default();
        self.own[row * self.width..][..self.width].fill(Block::default());
    }

    /// Makes the rows as wide as this many arms need.
    pub fn resize(&mut self, arms: usize) {
        let width = arms.div_ceil(LANES);
        if width == self.width {
            return;
        }
        let mut own = Vec::with_capacity(self.rows() * width);
        for (row, blocks) in self.own.chunks(self.width).enumerate() {
            own.extend(blocks.iter().take(width));
            own.resize((row + 1) * width, Block::default());
        }
        (self.own, self.width) = (own, width);
    }

    /// Drops the weights of `arm`, and moves those of the `last` arm into their place.
    pub fn swap_remove(&mut self, arm: usize, last: usize) {
        for row in 0..self.rows() {
            self.set_own(row, arm, self.own(row, last));
            self.set_own(row, last, Likelihood::default());
        }
        self.resize(last);
    }

    /// Replaces every likelihood. The map is given the arm, or `None` for a shared weight.
    pub fn map(&mut self, arms: usize, map: impl Fn(Option<usize>, Likelihood) -> Likelihood) {
        for row in 0..self.rows() {
            self.shared[row] = map(None, self.shared[row]);
            for arm in 0..arms {
                self.set_own(row, arm, map(Some(arm), self.own(row, arm)));
            }
        }
    }
}
