//! Keeps the results and the model, and decides when to fit one to the other.
//!
//! A fit is spread over the calls that follow its start. While it runs, it shares the cells and the
//! old model, so neither can change. Results wait in a queue until it ends.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use super::baseline::Baseline;
use super::cells::{Cell, Cells, MAX_CELLS, within};
use super::fit::{Fitted, Request, fit};
use super::item::Item;
use super::late::Late;
use super::misfit;
use super::priors::SURPRISE;
use super::profile::Profile;
use super::step::{Scratch, Subject};
use super::thinning::Intake;
use super::weights::Model;
use crate::contextual::features::{Encoded, Encoder, Names, Packed};
use crate::contextual::pace::{Job, Pace, finish};
use crate::scale::RewardScale;
use crate::sums::Sums;

/// A fit is due when the results have grown by a tenth, and by as much again for each so many cells,
/// until they must double.
const CELLS_PER_TENTH: f64 = 1500.0;

/// One call does this much of a fit's work for each word of a typical context.
const SLICE: usize = 8192;

/// One call learns this many of the results that waited for a fit.
const CATCH_UP: usize = 64;

/// While fits are cheap, they come often enough to cost about this much work for each result.
const WORK_PER_RESULT: f64 = 100.0;

/// With no more cells than this, every reading has a fit of its own.
const FEW_CELLS: usize = 32;

/// What the learner needs to know of its bandit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Situation {
    pub arms: usize,
    /// The plays so far, and those of them that have no result.
    pub now: u64,
    pub in_flight: u64,
}

struct State {
    cells: Cells,
    model: Model,
}

/// Results that wait for a fit to end.
struct Arrival {
    profile: Arc<Profile>,
    context: Box<[u64]>,
    sums: Sums,
    time: u64,
}

/// What has happened since the last fit began, and how much of it makes the next due.
#[derive(Default)]
struct Schedule {
    results: f64,
    wait: f64,
    /// When it began.
    time: u64,
    max_cells: usize,
    max_words: usize,
    /// Σ (r − p) / φ, and its variance.
    surprise: (f64, f64),
    /// Whether the model lacks a feature, or is plainly wrong.
    is_urgent: bool,
}

impl Schedule {
    /// That of a fit which begins now. Its end sets when the next is due.
    fn starting(situation: Situation) -> Self {
        Self {
            time: situation.now,
            wait: f64::INFINITY,
            ..Self::default()
        }
    }
}

pub(crate) struct Learner {
    pub features: Names,
    pub attributes: Names,
    /// Whether a choice has been made.
    pub choosing: bool,
    /// The scale as it was stated, and as far as it has widened.
    pub stated: RewardScale,
    pub scale: RewardScale,
    pub half_life: Option<u64>,
    pub late: Late,
    pub baseline: Option<Arc<dyn Baseline>>,
    state: Arc<State>,
    /// It is there once the cells have been thinned.
    intake: Option<Intake>,
    job: Option<Job<Fitted>>,
    queue: VecDeque<Arrival>,
    schedule: Schedule,
    /// About how many results the model stands for.
    results: f64,
    /// The results that came with no choice between them, and whether one has been made since.
    batch: f64,
    batch_is_over: bool,
    /// Whether the model has been plainly wrong, and no fit since has ended.
    is_doubtful: bool,
    /// The fit that was made for a reading, and the results that have come since.
    exact: OnceLock<Model>,
    since_exact: f64,
    scratch: Scratch,
}

impl Learner {
    pub fn new(scale: RewardScale, half_life: Option<u64>) -> Self {
        let model = Model::new(Encoder::default(), Encoder::default(), scale);
        Self {
            features: Names::default(),
            attributes: Names::default(),
            choosing: false,
            stated: scale,
            scale,
            half_life,
            late: Late::default(),
            baseline: None,
            state: Arc::new(State {
                cells: Cells::default(),
                model,
            }),
            intake: None,
            job: None,
            queue: VecDeque::new(),
            schedule: Schedule::default(),
            results: 0.0,
            batch: 0.0,
            batch_is_over: false,
            is_doubtful: false,
            exact: OnceLock::new(),
            since_exact: 0.0,
            scratch: Scratch::default(),
        }
    }

    /// The model that choices use.
    #[inline]
    pub fn model(&self) -> &Model {
        &self.state.model
    }

    /// That model, and the context of a choice as it encodes it.
    #[inline]
    pub fn encode(&mut self, context: &[u64]) -> (&Model, &Encoded) {
        (
            &self.state.model,
            self.scratch.encode(&self.state.model, context),
        )
    }

    /// The cells, which may lack the latest results.
    pub fn cells(&self) -> &Cells {
        &self.state.cells
    }

    /// Takes note of a checked context's names. They are `offered` if a choice is made for it.
    #[cold]
    pub fn note_features(&mut self, context: &Packed, offered: bool) {
        let rows = &self.state.model.rows;
        let changed = self
            .features
            .note(context, offered, |name| rows.has_feature(name));
        self.schedule.is_urgent |= changed;
    }

    /// Takes note of the names of checked attributes.
    pub fn note_attributes(&mut self, attributes: &Packed) {
        let columns = &self.state.model.columns;
        let changed = self
            .attributes
            .note(attributes, true, |name| columns.has_feature(name));
        self.schedule.is_urgent |= changed;
    }

    /// Gives an arm's profile other attributes. The arm has had so many `plays`.
    pub fn describe(&mut self, profile: &mut Arc<Profile>, attributes: &[u64], plays: u64) {
        if plays > 0 && profile.attributes().is_empty() {
            // The arm's results now teach more, so they count toward the next fit again.
            self.schedule.results += plays as f64;
            self.batch += plays as f64;
            self.batch_is_over = false;
            self.exact.take();
        }
        *profile = profile.described(attributes);
    }

    /// Notes that the model is plainly wrong.
    #[cold]
    pub fn doubt(&mut self) {
        (self.schedule.is_urgent, self.is_doubtful) = (true, true);
        self.exact.take();
    }

    /// Learns `sums` of rewards on the stated scale.
    #[inline]
    pub fn learn(&mut self, arm: Subject, context: &[u64], sums: Sums, situation: Situation) {
        let count = sums.count();
        if std::mem::take(&mut self.batch_is_over) {
            self.batch = 0.0;
        }
        self.batch += count;
        self.results += count;
        if self.exact.get().is_some() {
            self.follow_exactly(arm.profile, context, sums);
        }
        if self.job.is_none() && self.queue.is_empty() {
            self.absorb(arm, context, sums, situation.now);
        } else {
            self.enqueue(arm.profile, context, sums, situation.now);
        }
        if self.job.is_some() || !self.queue.is_empty() || self.is_due(situation) {
            self.work(situation);
        }
    }

    /// Has a later call learn these results.
    pub fn enqueue(&mut self, profile: &Arc<Profile>, context: &[u64], sums: Sums, time: u64) {
        self.queue.push_back(Arrival {
            profile: Arc::clone(profile),
            context: context.into(),
            sums,
            time,
        });
    }

    /// Gives a new learner these cells, and fits them with this least prior variance for vectors.
    #[cfg(feature = "serde")]
    pub fn resume(&mut self, cells: Cells, vector_prior: f32, situation: Situation) {
        let request = Request {
            vector_prior,
            ..self.request(situation, true, None)
        };
        let pace = Pace::new(usize::MAX);
        let mut fitted = finish(fit(&cells, self.model(), &request, pace));
        Arc::get_mut(&mut self.state)
            .expect("no fit is running")
            .cells = cells;
        // The next fit will resume from this one, and so cost a small part of it. That makes it due sooner.
        fitted.work /= 16;
        self.schedule = Schedule::starting(situation);
        self.adopt(fitted, situation);
    }

    /// The mean reward that the running model expects, on the scale as far as it has widened.
    pub fn predict(&mut self, arm: Subject, context: &[u64]) -> f64 {
        let model = &self.state.model;
        let amount = model
            .scale
            .amount(model.predict(arm, context, &mut self.scratch));
        self.scale.position(amount).clamp(1e-12, 1.0 - 1e-12)
    }

    /// Notes plays that were chosen elsewhere, so that their results are not taken for history.
    #[cfg(feature = "replicated")]
    pub fn note_remote_plays(&mut self, plays: u64) {
        (self.choosing, self.batch_is_over) = (true, true);
        self.late.count(plays);
    }

    /// Does what is due once a choice has been made.
    #[inline]
    pub fn after_choice(&mut self, situation: Situation) {
        self.choosing = true;
        let is_first = !std::mem::replace(&mut self.batch_is_over, true);
        // A large batch may have been sorted, and steps follow that badly.
        if is_first && self.batch >= 16.0 && 4.0 * self.batch >= self.schedule.wait {
            self.schedule.wait = 0.0;
        }
        let is_overdue = self.schedule.wait == 0.0 && self.schedule.results > 0.0;
        if self.job.is_some() || !self.queue.is_empty() || is_overdue {
            self.work(situation);
        }
    }

    #[inline]
    fn absorb(&mut self, arm: Subject, context: &[u64], sums: Sums, time: u64) {
        let state = Arc::get_mut(&mut self.state).expect("no fit is running");
        let (key, seen) = (
            (arm.profile, context),
            within(sums, &self.stated, &state.model.scale),
        );
        let residual = state.model.step(arm, context, seen, &mut self.scratch);
        let draw = || (self.intake.as_mut()).map_or(Some(1.0), |intake| intake.draw(&residual));
        state.cells.offer(key, sums, (time, self.half_life), draw);

        self.schedule.results += sums.count();
        let (sum, variance) = &mut self.schedule.surprise;
        *sum += residual.sum / residual.dispersion;
        *variance += residual.curvature / residual.dispersion;
        // A surprise brings a fit forward. Adding to the variance allows for the skew of a few rare outcomes.
        if sum.powi(2) > SURPRISE.powi(2) * (*variance + 1.0) {
            self.schedule.surprise = (0.0, 0.0);
            self.doubt();
        }
    }

    #[inline]
    fn is_due(&self, situation: Situation) -> bool {
        let (schedule, cells) = (&self.schedule, &self.state.cells);
        let elapsed = situation.now.saturating_sub(schedule.time);
        let is_urgent =
            schedule.is_urgent || self.half_life.is_some_and(|plays| elapsed > plays / 4);
        schedule.results * if is_urgent { 8.0 } else { 1.0 } >= schedule.wait
            || cells.len() >= schedule.max_cells
            || cells.words() >= schedule.max_words
            || self
                .half_life
                .is_some_and(|plays| elapsed as f64 > plays.max(cells.len() as u64 / 8) as f64)
    }

    /// Does one call's share of a fit, or of catching up after one.
    #[inline(never)]
    fn work(&mut self, situation: Situation) {
        if self.job.is_none() && !self.queue.is_empty() {
            for _ in 0..CATCH_UP {
                let Some(next) = self.queue.pop_front() else {
                    break;
                };
                let (profile, item) = (&next.profile, &mut Item::default());
                self.absorb(
                    Subject { profile, item },
                    &next.context,
                    next.sums,
                    next.time,
                );
            }
            return;
        }
        if self.job.is_none() {
            self.start(situation);
        }
        if let Some(fitted) = self.job.as_mut().and_then(Job::advance) {
            self.job = None;
            self.adopt(fitted, situation);
        }
    }

    fn max_cells(&self, situation: Situation) -> usize {
        let remembered = self
            .half_life
            .map_or(u64::MAX, |plays| plays.saturating_mul(8).max(1024));
        remembered.min((MAX_CELLS + 2 * situation.arms) as u64) as usize
    }

    fn request(&self, situation: Situation, afresh: bool, max_cells: Option<usize>) -> Request {
        Request {
            features: self.features.clone(),
            attributes: self.attributes.clone(),
            choosing: self.choosing,
            arms: situation.arms,
            stated: self.stated,
            scale: self.scale,
            now: situation.now,
            half_life: self.half_life,
            assumed: self.late.assumed(situation.in_flight),
            baseline: self.baseline.clone(),
            generation: self.state.model.generation + 1,
            afresh,
            vector_prior: 0.0,
            max_cells,
        }
    }

    fn start(&mut self, situation: Situation) {
        self.baseline
            .take_if(|baseline| situation.now >= baseline.expiry());
        let (state, cells) = (Arc::clone(&self.state), &self.state.cells);
        let limit = self.max_cells(situation);
        // Thinning a little early saves a fit that would follow at once.
        let limit = if cells.len() >= limit - limit / 4 {
            cells.len().min(limit)
        } else {
            limit
        };
        let request = self.request(situation, false, Some(limit));
        let pace = Pace::new(SLICE * (cells.words() / cells.len().max(1)).clamp(8, 256));
        self.schedule = Schedule::starting(situation);
        let work = async move { fit(&state.cells, &state.model, &request, pace).await };
        self.job = Some(Job::new(work));
    }

    fn adopt(&mut self, fitted: Fitted, situation: Situation) {
        let max_cells = self.max_cells(situation).min(fitted.room);
        let state = Arc::get_mut(&mut self.state).expect("the fit has ended");
        state.model = fitted.model;
        if let Some((cells, intake)) = fitted.thinned {
            (state.cells, self.intake) = (cells, Some(intake));
        }
        let waiting: f64 = self.queue.iter().map(|next| next.sums.count()).sum();
        self.results = f64::from(state.model.summary(0).plays) + waiting;

        let growth = (0.1 * (1.0 + state.cells.len() as f64 / CELLS_PER_TENTH)).min(1.0);
        let by_cost = fitted.work as f64 / WORK_PER_RESULT;
        let schedule = &mut self.schedule;
        schedule.wait = schedule
            .wait
            .min(by_cost.min(growth * self.results).max(1.0));
        schedule.max_cells = max_cells;
        schedule.max_words = 2 * state.cells.words() + (1 << 20);
        self.is_doubtful &= schedule.is_urgent;
    }

    /// The model to report from.
    ///
    /// Between choices, the running model is as good as a fit. After a large batch, which may have
    /// been sorted, or a surprise, this makes a fit from nothing, and keeps it for later readings.
    pub fn reading(&self, situation: Situation) -> &Model {
        let is_small = self.state.cells.len() <= FEW_CELLS && self.baseline.is_none();
        if !(is_small || self.is_doubtful || 16.0 * self.batch >= self.results) {
            return self.model();
        }
        self.exact.get_or_init(|| {
            let (request, pace) = (self.request(situation, true, None), Pace::new(usize::MAX));
            finish(fit(&self.all_cells(), self.model(), &request, pace)).model
        })
    }

    /// The variance of the error in the form of a model that [`reading`](Self::reading) gave.
    pub fn misfit(&self, model: &Model, now: u64) -> f64 {
        let sums_of = |cell: &Cell| {
            within(
                cell.sums_at(now, self.half_life),
                &self.stated,
                &model.scale,
            )
        };
        *(model.misfit).get_or_init(|| misfit::variance(model, &self.all_cells(), sums_of))
    }

    /// The cells with every result.
    pub fn all_cells(&self) -> std::borrow::Cow<'_, Cells> {
        let mut cells = std::borrow::Cow::Borrowed(&self.state.cells);
        for next in &self.queue {
            (cells.to_mut()).add(
                (&next.profile, &next.context),
                next.sums,
                (next.time, self.half_life),
            );
        }
        cells
    }

    /// Keeps a reading's fit up to date by steps, so that reading after each result stays cheap.
    #[cold]
    fn follow_exactly(&mut self, profile: &Arc<Profile>, context: &[u64], sums: Sums) {
        self.since_exact += sums.count();
        if self.state.cells.len() <= FEW_CELLS || 16.0 * self.since_exact >= self.results {
            self.since_exact = 0.0;
            self.exact.take();
        } else if let Some(model) = self.exact.get_mut() {
            let sums = within(sums, &self.stated, &model.scale);
            let item = &mut Item::default();
            model.step(
                Subject { profile, item },
                context,
                sums,
                &mut Scratch::default(),
            );
        }
    }
}
