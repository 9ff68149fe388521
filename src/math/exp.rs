//! The exponentials of several numbers at once, in a form that the compiler puts in vector lanes.

use std::f64::consts::LOG2_E;

/// ln 2 in two parts. The first has only 32 binary digits, so its multiples are exact.
const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;

/// Adding this rounds a number to a whole one, which is then in the sum's lowest bits.
const ROUNDING: f64 = 1.5 * (1_u64 << 52) as f64;

/// exp(x) for each x, to a relative 1e-14. Beyond ±700, x counts as ±700.
///
/// With k the whole number nearest x / ln 2, exp(x) = 2ᵏ exp(r), where r = x − k ln 2 is at most
/// 0.35 in size. Twelve terms of the series give exp(r), and k is added to its binary exponent.
#[inline(always)]
pub(super) fn exp_each<const N: usize>(values: [f64; N]) -> [f64; N] {
    let (mut shifted, mut rest, mut sums) = ([0.0; N], [0.0; N], [0.0; N]);
    for i in 0..N {
        let x = values[i].clamp(-700.0, 700.0);
        shifted[i] = x * LOG2_E + ROUNDING;
        let k = shifted[i] - ROUNDING;
        rest[i] = x - k * LN_2_HIGH - k * LN_2_LOW;
    }
    // Horner's rule, from the coefficient 1/11! down.
    let mut coefficient = 1.0 / 39_916_800.0;
    for power in (0..12).rev() {
        for i in 0..N {
            sums[i] = sums[i] * rest[i] + coefficient;
        }
        coefficient *= f64::from(power);
    }
    for i in 0..N {
        sums[i] = f64::from_bits(sums[i].to_bits().wrapping_add(shifted[i].to_bits() << 52));
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_the_standard_library() {
        for step in -70_000..=70_000 {
            let x = f64::from(step) / 100.0;
            let error = exp_each([x])[0] / x.exp() - 1.0;
            assert!(error.abs() < 1e-14, "{x}: {error}");
        }
        assert_eq!(exp_each([f64::NEG_INFINITY]), exp_each([-700.0]));
    }
}
