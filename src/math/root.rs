//! Newton's method, kept inside a bracket.

/// Newton steps allowed before bisection takes over, which bounds the time.
const NEWTON_STEPS: usize = 40;
const BISECTIONS: usize = 80;

/// Where an increasing function crosses zero between `low` and `high`, or the end nearest to that.
///
/// `f` returns the value and the slope. The search takes one last step once the value is within
/// `tolerance` of zero.
pub(crate) fn find_root(
    (mut low, mut high): (f64, f64),
    start: f64,
    tolerance: f64,
    mut f: impl FnMut(f64) -> (f64, f64),
) -> f64 {
    let mut x = start.clamp(low, high);
    for step in 0..NEWTON_STEPS + BISECTIONS {
        let (value, slope) = f(x);
        if value < 0.0 {
            low = x;
        } else {
            high = x;
        }
        let newton = x - value / slope;
        let inside = low < newton && newton < high;
        if value.abs() <= tolerance {
            return if inside { newton } else { x };
        }
        let next = if inside && step < NEWTON_STEPS {
            newton
        } else {
            low.midpoint(high)
        };
        if next == x || (newton == x && slope.is_finite()) {
            break;
        }
        x = next;
    }
    x
}
