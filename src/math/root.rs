//! Newton's method, kept inside a bracket.

/// Newton steps allowed before bisection takes over, which bounds the time.
const NEWTON_STEPS: usize = 40;
/// Enough to narrow any bracket in use to rounding error.
const BISECTIONS: usize = 80;

/// An interval known to hold the zero of an increasing function.
pub(crate) struct Bracket {
    low: f64,
    high: f64,
}

impl Bracket {
    pub fn new((low, high): (f64, f64)) -> Self {
        Self { low, high }
    }

    /// Narrows the bracket by the function's `value` at `x`, and returns the next point to try:
    /// Newton's if that is inside, and otherwise the middle.
    pub fn step(&mut self, x: f64, value: f64, slope: f64) -> f64 {
        self.narrow(x, value);
        self.inside(x - value / slope).unwrap_or(self.middle())
    }

    fn narrow(&mut self, x: f64, value: f64) {
        if value < 0.0 {
            self.low = x;
        } else {
            self.high = x;
        }
    }

    fn inside(&self, x: f64) -> Option<f64> {
        (self.low < x && x < self.high).then_some(x)
    }

    fn middle(&self) -> f64 {
        self.low.midpoint(self.high)
    }
}

/// Where an increasing function crosses zero between `low` and `high`, or the end nearest to that.
///
/// `f` returns the value and the slope. The search takes one last step once the value is within
/// `tolerance` of zero.
pub(crate) fn find_root(
    (low, high): (f64, f64),
    start: f64,
    tolerance: f64,
    mut f: impl FnMut(f64) -> (f64, f64),
) -> f64 {
    let mut bracket = Bracket::new((low, high));
    let mut x = start.clamp(low, high);
    for step in 0..NEWTON_STEPS + BISECTIONS {
        let (value, slope) = f(x);
        bracket.narrow(x, value);
        let newton = x - value / slope;
        if value.abs() <= tolerance {
            return bracket.inside(newton).unwrap_or(x);
        }
        let next = match bracket.inside(newton) {
            Some(newton) if step < NEWTON_STEPS => newton,
            _ => bracket.middle(),
        };
        // The step is too small for an `f64` to take.
        if next == x || (newton == x && slope.is_finite()) {
            break;
        }
        x = next;
    }
    x
}
