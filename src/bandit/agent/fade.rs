//! Fading evidence by a half-life.
//!
//! Time moves in steps of a sixteenth of the half-life. After each, a pass fades every arm that holds
//! evidence by the time since that arm was last faded. In a large bandit the pass is spread over the
//! results that follow, and an arm that gets a result first catches up. So each result has exactly
//! the weight that fading all arms at every step would give it, once its arm has been visited.

use super::notifier::Notifier;
use super::pass::{BATCH, Pass};
use crate::error::{Error, require};
use crate::posterior::Posterior;
use crate::sums::Sums;

/// The steps in a half-life.
const STEPS: u64 = 16;

/// The arms that a pass may visit for each play. A play's evidence is kept for seven half-lives or
/// so, and at this pace a pass over that many arms takes under one.
const VISITS_PER_PLAY: u64 = 8;

/// Evidence is dropped once it is less than this share of a play and of both shapes of the prior.
const NEGLIGIBLE: f64 = 1.0 / 128.0;

#[derive(Clone, Debug)]
pub(in crate::bandit) struct Fade {
    pub half_life: u64,
    /// The time of the latest step.
    pub stepped_at: u64,
    /// By position: where the arm is in `holders`, if it holds evidence.
    places: Vec<Option<usize>>,
    holders: Vec<Holder>,
    pass: Pass,
    /// The step that the pass began at, and the time up to which it has been paid.
    pass_began: u64,
    paid_to: u64,
    /// Kept between calls, so that a round does not allocate.
    batch: Vec<usize>,
}

/// An arm that holds evidence.
#[derive(Clone, Copy, Debug)]
struct Holder {
    arm: usize,
    /// The step that it has been faded to.
    faded_to: u64,
}

impl Fade {
    /// The fading of `arms` arms that hold no evidence yet.
    pub fn new(half_life: u64, arms: usize) -> Result<Self, Error> {
        let name = "the half-life";
        require(half_life > 0, name, half_life as f64, "at least 1")?;
        Ok(Self {
            half_life,
            stepped_at: 0,
            places: vec![None; arms],
            holders: Vec::with_capacity(arms),
            pass: Pass::default(),
            pass_began: 0,
            paid_to: 0,
            batch: Vec::with_capacity(arms.min(BATCH)),
        })
    }

    /// The plays in one step.
    #[inline]
    pub fn step(&self) -> u64 {
        (self.half_life / STEPS).max(1)
    }

    /// The step that an arm has been faded to.
    #[cfg(feature = "serde")]
    pub fn faded_to(&self, arm: usize) -> u64 {
        self.places[arm].map_or(self.stepped_at, |place| self.holders[place].faded_to)
    }

    /// Notes that an arm which held no evidence holds some, as of the step `faded_to`.
    pub fn hold(&mut self, arm: usize, faded_to: u64) {
        self.places[arm] = Some(self.holders.len());
        self.holders.push(Holder { arm, faded_to });
    }

    /// Lets the time pass up to `now`, and makes `arm` ready for new evidence.
    #[inline]
    pub(super) fn before_result(
        &mut self,
        arm: usize,
        now: u64,
        posteriors: &mut [Posterior],
        notifier: &mut Notifier,
    ) {
        if now.saturating_sub(self.stepped_at) >= self.step() {
            self.stepped_at = now;
        }
        if !self.pass.is_done() || self.pass_began != self.stepped_at {
            self.continue_pass(now, posteriors, notifier);
        }
        self.paid_to = now;
        if let Some(place) = self.places[arm]
            && self.holders[place].faded_to != self.stepped_at
        {
            self.catch_up(place, &mut posteriors[arm], &mut Decay::default());
            notifier.revised(&[arm], posteriors);
        }
        if self.places[arm].is_none() {
            self.hold(arm, self.stepped_at);
        }
    }

    pub(super) fn add_arm(&mut self) {
        self.places.push(None);
    }

    pub(super) fn remove_arm(&mut self, arm: usize) {
        self.release(arm);
        self.places.swap_remove(arm);
        if let Some(&Some(place)) = self.places.get(arm) {
            self.holders[place].arm = arm;
        }
    }

    #[inline(never)]
    fn continue_pass(&mut self, now: u64, posteriors: &mut [Posterior], notifier: &mut Notifier) {
        if self.pass.is_done() {
            (self.pass, self.pass_began) = (Pass::over(self.holders.len()), self.stepped_at);
        }
        // A bulk result that takes no time pays as one play does.
        let plays = now.saturating_sub(self.paid_to).max(1);
        self.pass.earn(plays.saturating_mul(VISITS_PER_PLAY));
        let mut decay = Decay::default();
        while let Some(places) = self.pass.next_batch(self.holders.len()) {
            self.batch.clear();
            for place in places {
                let Holder { arm, faded_to } = self.holders[place];
                if faded_to != self.stepped_at {
                    self.catch_up(place, &mut posteriors[arm], &mut decay);
                    self.batch.push(arm);
                }
            }
            notifier.revised(&self.batch, posteriors);
        }
    }

    #[inline]
    fn catch_up(&mut self, place: usize, posterior: &mut Posterior, decay: &mut Decay) {
        let faded_to = std::mem::replace(&mut self.holders[place].faded_to, self.stepped_at);
        posterior.sums = posterior.sums * decay.over(self.stepped_at - faded_to, self.half_life);
        // A prior's results add little to one sum on a wide scale, but count in full.
        let least_shape = match posterior.prior {
            prior if prior.products > 0.0 => prior.count() / 2.0,
            prior => prior.successes.min(prior.failures),
        };
        if posterior.sums.count() < NEGLIGIBLE * least_shape.min(1.0) {
            posterior.sums = Sums::default();
            self.release(self.holders[place].arm);
        }
    }

    /// Notes that an arm holds no evidence.
    fn release(&mut self, arm: usize) {
        if let Some(place) = self.places[arm].take() {
            self.holders.swap_remove(place);
            if let Some(moved) = self.holders.get(place) {
                self.places[moved.arm] = Some(place);
            }
        }
    }
}

/// The last share of evidence that was computed. Most arms in a batch are equally far behind.
#[derive(Default)]
struct Decay(Option<(u64, f64)>);

impl Decay {
    /// The share of evidence that is left after this `time`.
    #[inline]
    fn over(&mut self, time: u64, half_life: u64) -> f64 {
        let known = self.0.filter(|&(last, _)| last == time);
        let compute = || (time, (-(time as f64) / half_life as f64).exp2());
        self.0.insert(known.unwrap_or_else(compute)).1
    }
}
