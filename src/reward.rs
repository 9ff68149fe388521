//! What a play can return.

use num_traits::ToPrimitive;

/// The result of one play: a `bool`, a number from 0 to 1, or any amount if the bandit has a
/// [scale](crate::Builder::scale). `true` is the number 1 and `false` is 0. On a scale where lower is
/// better, `false` is the worst end, and `true` is refused since it has no amount.
pub trait Reward {
    /// Whether it tells only of success or failure, and not of an amount.
    const IS_YES_NO: bool = false;

    /// The reward as a number. The bandit checks its range.
    fn value(self) -> f64;
}

impl Reward for bool {
    const IS_YES_NO: bool = true;

    #[inline]
    fn value(self) -> f64 {
        f64::from(self)
    }
}

impl<R: Reward + Copy> Reward for &R {
    const IS_YES_NO: bool = R::IS_YES_NO;

    #[inline]
    fn value(self) -> f64 {
        (*self).value()
    }
}

macro_rules! numeric_rewards {
    ($($number:ty),*) => {$(
        impl Reward for $number {
            #[inline]
            fn value(self) -> f64 {
                number(self)
            }
        }
    )*};
}
numeric_rewards!(
    f32, f64, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize
);

/// NaN stands for a number that no `f64` can hold, and fails every range check.
pub(crate) fn number(value: impl ToPrimitive) -> f64 {
    value.to_f64().unwrap_or(f64::NAN)
}
