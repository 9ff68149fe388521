//! Parts of the Gamma function.

use std::f64::consts::TAU;

/// From here up, five terms of an asymptotic series are exact to rounding.
const LARGE: f64 = 12.0;

/// ln Γ(x) less Stirling's approximation to it. The series has the terms B₂ₖ / (2k(2k − 1)x²ᵏ⁻¹),
/// for the Bernoulli numbers B.
pub(super) fn stirling_error(x: f64) -> f64 {
    if x < LARGE {
        return libm::lgamma(x) - (x - 0.5) * x.ln() + x - 0.5 * TAU.ln();
    }
    let inverse = 1.0 / x;
    inverse
        * series(
            inverse,
            [
                1.0 / 1188.0,
                -1.0 / 1680.0,
                1.0 / 1260.0,
                -1.0 / 360.0,
                1.0 / 12.0,
            ],
        )
}

/// The derivative of ln Γ(x), for x > 0. It steps x up by ψ(x) = ψ(x + 1) − 1/x, to where the
/// series in B₂ₖ / (2k x²ᵏ) applies.
pub(crate) fn digamma(mut x: f64) -> f64 {
    let mut steps = 0.0;
    while x < LARGE {
        steps += 1.0 / x;
        x += 1.0;
    }
    let inverse = 1.0 / x;
    let rest = series(
        inverse,
        [
            1.0 / 132.0,
            -1.0 / 240.0,
            1.0 / 252.0,
            -1.0 / 120.0,
            1.0 / 12.0,
        ],
    );
    x.ln() - inverse * (0.5 + inverse * rest) - steps
}

/// A polynomial in `x²`, from its highest coefficient down.
fn series(x: f64, coefficients: [f64; 5]) -> f64 {
    coefficients
        .iter()
        .fold(0.0, |sum, term| sum * (x * x) + term)
}
