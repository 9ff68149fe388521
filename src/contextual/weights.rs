//! The weights of one feature, laid out so that the arms fill vector lanes.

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

/// The likelihoods of neighbouring arms.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Block {
    precisions: [f64; LANES],
    shifts: [f64; LANES],
}

impl Block {
    #[inline(always)]
    pub fn get(&self, lane: usize) -> Likelihood {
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

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[Block] {
        &self.own[row * self.width..][..self.width]
    }

    #[inline(always)]
    pub fn own(&self, row: usize, arm: usize) -> Likelihood {
        self.own[row * self.width + arm / LANES].get(arm % LANES)
    }

    #[inline(always)]
    pub fn set_own(&mut self, row: usize, arm: usize, likelihood: Likelihood) {
        self.own[row * self.width + arm / LANES].set(arm % LANES, likelihood);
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
