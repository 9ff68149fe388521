//! One fit: from the cells to a new model, with its own inputs, priors and weights.
//!
//! The model before it is only a starting point. So whatever went wrong since the last fit is
//! undone, and a value or an arm that no cell mentions takes no more memory.

use std::sync::Arc;

use indexmap::IndexMap;

use super::baseline::Baseline;
use super::cells::Cells;
use super::design::{Design, Weights};
use super::late::Assumed;
use super::logistic::logit;
use super::solver::Solver;
use super::thinning::Intake;
use super::weights::{Matched, Model, NEAR_ROWS};
use super::{quota, thinning};
use crate::contextual::features::{ARM, CONSTANT, Kind, LANES, MINOR_ARM, Names, Survey, digest};
use crate::contextual::pace::Pace;
use crate::scale::RewardScale;
use crate::sums::Sums;

/// The most features of contexts, and attributes of arms, that a model uses.
const MAX_FEATURES: usize = 4096;
const MAX_ATTRIBUTES: usize = 256;

/// With more arms than this, an arm has weights for the context only once it has had a result for
/// every four arms. Fewer would say next to nothing, and take most of the memory.
const FEW_ARMS: usize = 64;

/// The least sample from which the features are found.
const SURVEYED: usize = 4096;

/// The cells are thinned when they and their fit need more memory than this.
const MAX_BYTES: usize = 96 << 20;

/// Conjugate gradients go on past their least number while they have done less than this work.
const CHEAP_WORK: usize = 50_000;

/// What a fit needs beside the cells.
#[derive(Clone)]
pub(super) struct Request {
    pub features: Names,
    pub attributes: Names,
    /// Whether a choice has been made. Until then no feature is known to come only with results.
    pub choosing: bool,
    pub arms: usize,
    /// The scale of the cells, and one that holds every amount.
    pub stated: RewardScale,
    pub scale: RewardScale,
    pub now: u64,
    pub half_life: Option<u64>,
    pub assumed: Assumed,
    pub baseline: Option<Arc<dyn Baseline>>,
    pub generation: u64,
    /// Whether to start from nothing and go on to the end, which makes the model a function of the
    /// cells alone.
    pub afresh: bool,
    /// In that case, the least prior variance of arms' weights on vectors.
    pub vector_prior: f32,
    /// At this many cells, three in five are dropped.
    pub max_cells: Option<usize>,
}

pub(super) struct Fitted {
    pub model: Model,
    /// If the cells were thinned, what is left of them, and the rule for those to come.
    pub thinned: Option<(Cells, Intake)>,
    /// How many such cells would fill the memory.
    pub room: usize,
    pub work: usize,
}

pub(super) async fn fit(
    cells: &Cells,
    previous: &Model,
    request: &Request,
    mut pace: Pace,
) -> Fitted {
    let pace = &mut pace;
    let assumed = request.assumed.cells(request.now, pace).await;
    let (mut model, shortfall) = lay_out([cells, &assumed], previous, request, pace).await;
    let mut design = Design::default();
    design.add(cells, false, request, &mut model, pace).await;
    design.add(&assumed, true, request, &mut model, pace).await;

    let mut weights = pace.zeros(model.blocks.len()).await;
    if !request.afresh {
        resume(&mut model, &mut weights, previous, pace).await;
    } else {
        model
            .priors
            .hold_vectors_to(&model.rows, request.vector_prior);
        if model.baseline.is_none() && weights.len() > 1 {
            weights[model.find(0, CONSTANT as u32)][0] = logit(1.0 - shortfall).clamp(-6.0, 6.0);
        }
    }
    let mut solver = Solver::new(&design, weights, &model, pace).await;
    converge(
        &mut solver,
        &mut model,
        request.afresh,
        design.work().0,
        pace,
    )
    .await;

    let store = |block: usize| {
        model.blocks[block].means = solver.weights[block].map(|mean| mean as f32);
        model.blocks[block].variances = solver.variances(block).map(|variance| variance as f32);
    };
    pace.each(1..solver.weights.len(), 15, store).await;
    model.confounding = solver.confounding(&model, pace).await;
    quota::summarise(&mut model, &solver, request.arms, pace).await;

    // The solver's vectors and the two models take about six times what one model does.
    let bytes = cells.bytes() + design.bytes() + 6 * model.bytes();
    let room = (MAX_BYTES as f64 / bytes as f64 * cells.len() as f64).max(1024.0) as usize;
    let mut thinned = None;
    if let Some(limit) = request
        .max_cells
        .map(|limit| limit.min(room))
        .filter(|&limit| cells.len() >= limit)
    {
        let (chances, factor) =
            thinning::chances_to_keep((cells, &design, &model), &mut solver, limit * 2 / 5, pace)
                .await;
        // Returning memory to the system takes time too.
        drop(solver);
        pace.spend(bytes / 64).await;
        let order: Vec<_> = design.observations.iter().map(|each| each.cell).collect();
        drop(design);
        pace.spend(bytes / 64).await;
        let kept = thinning::sample(cells, &order, &chances, request, pace).await;
        thinned = Some((kept, Intake::new(factor, request)));
    }
    Fitted {
        model,
        thinned,
        room,
        work: pace.spent,
    }
}

/// A model with the rows and columns that the cells need, and no weights yet. With it comes the
/// distance from their mean reward to the best end.
async fn lay_out(
    all: [&Cells; 2],
    previous: &Model,
    request: &Request,
    pace: &mut Pace,
) -> (Model, f64) {
    let mut contexts = Survey::new(&request.features, !request.choosing, &previous.rows);
    let mut attributes = Survey::new(&request.attributes, true, &previous.columns);
    let mut arms = IndexMap::<u64, f32, foldhash::fast::RandomState>::default();
    let mut total = Sums::default();
    // Unless a feature has so many values that they must be counted, a sample of the contexts will do.
    // A value that it misses gets its row when the design meets it.
    let is_narrow =
        previous.rows.len() < NEAR_ROWS && previous.rows.groups.iter().all(|group| group.open);
    let stride = if is_narrow && !request.afresh {
        all[0].len() / SURVEYED + 1
    } else {
        1
    };
    let greatest_hash = u64::MAX / stride as u64;
    for cells in all {
        let mut plays = vec![0.0; cells.profiles.len()];
        let add = |place: usize| {
            let cell = &cells.list[place];
            let serial = cells.profiles[cell.profile as usize].serial;
            if cell.hash <= greatest_hash {
                contexts.add(cells.context(cell), cell.hash, serial, cell.plays());
            }
            plays[cell.profile as usize] += cell.plays();
            total += cell.sums_at(request.now, request.half_life);
        };
        pace.each(
            0..cells.len(),
            10 + 5 * (cells.words() / cells.len().max(1)).min(1000) / stride,
            add,
        )
        .await;
        let add = |place: usize| {
            let profile = &cells.profiles[place];
            let (words, serial) = (profile.attributes(), profile.serial);
            attributes.add(words, digest(profile.hash, &[]), serial, plays[place]);
            *arms.entry(serial).or_default() += plays[place];
        };
        pace.each(0..cells.profiles.len(), 100, add).await;
    }
    let mut rows = contexts.encoder(MAX_FEATURES, true, pace).await;
    let mut columns = attributes.encoder(MAX_ATTRIBUTES, false, pace).await;

    let has_minor_arms = request.arms > FEW_ARMS;
    let least = (request.arms / 4) as f32;
    let add = |place: usize| {
        let (&serial, &plays) = arms.get_index(place).expect("the place is in range");
        columns.add_arm(
            if has_minor_arms && plays < least {
                MINOR_ARM
            } else {
                ARM
            },
            serial,
        );
    };
    pace.each(0..arms.len(), 20, add).await;

    let (mut matched, mut coordinates) = (Vec::new(), 0);
    for row_group in 0..rows.groups.len() {
        let row = rows.groups[row_group].clone();
        if row.kind != Kind::Vector {
            continue;
        }
        coordinates += row.width;
        for (column_group, column) in columns.groups.iter().enumerate() {
            if row.offered && column.kind == Kind::Vector && column.width == row.width {
                let group = rows.add_group(Kind::Match, digest(row.name, &[column.name]), true, 1);
                let row = rows.groups[group].first;
                matched.push(Matched {
                    row_group,
                    column_group,
                    row,
                });
            }
        }
    }

    let mut model = Model::new(rows, columns, request.scale);
    pace.spend(5 * model.priors.len()).await;
    model.far.reserve(previous.far.len());
    model.near_rows += coordinates;
    model.matched = matched;
    let sum = |power| {
        arms.values()
            .map(|&plays| f64::from(plays).powi(power))
            .sum::<f64>()
    };
    model.effective_arms = (sum(1) * sum(1) / sum(2)) as f32;
    model.has_minor_arms = has_minor_arms;
    model.generation = request.generation;
    model.baseline.clone_from(&request.baseline);
    // Half a result at each end keeps this from 0 when all results are at the best end.
    let total = request.stated.convert(total, &request.scale);
    let shortfall = if total.products > 0.0 {
        total.failures / total.count()
    } else {
        (total.failures + 0.5) / (total.count() + 1.0)
    };
    let shortfall = shortfall.clamp(1e-12, 1.0);
    // Each arm imagines a result at the best end. While all the real ones together vary less than that
    // would, the arms share one.
    let spread = (total.count() * total.coin_variance() - total.products).max(0.0);
    let square = shortfall * shortfall;
    model.reach = square.min(spread + square / request.arms as f64);
    (model, shortfall)
}

/// Starts from the priors and the weights of the previous model, wherever it had the same.
async fn resume(model: &mut Model, weights: &mut Weights, previous: &Model, pace: &mut Pace) {
    let before = [&previous.rows, &previous.columns];
    (model.priors).resume([&model.rows, &model.columns], &previous.priors, before);
    let mut columns = Vec::with_capacity(model.columns.len());
    let translate = |column| columns.push(previous.columns.translate(&model.columns, column));
    pace.each(0..model.columns.len(), 10, translate).await;
    let copy = |block: usize| {
        let (row, band) = model.places[block];
        let Some(row) = previous.rows.translate(&model.rows, row as usize) else {
            return;
        };
        for (weight, column) in weights[block]
            .iter_mut()
            .zip(&columns[band as usize * LANES..])
        {
            if let Some(column) = *column
                && let Some(old) = previous.block(row, column / LANES as u32)
            {
                *weight = old.means[column as usize % LANES].into();
            }
        }
    };
    pace.each(1..model.blocks.len(), 40, copy).await;
}

/// Takes Newton steps and revises the priors in turn. `work` is that of one pass over the cells.
///
/// A fit that resumes need not go far, since the next goes on from where it stops. It goes further
/// while passes are cheap.
async fn converge(
    solver: &mut Solver<'_>,
    model: &mut Model,
    afresh: bool,
    work: usize,
    pace: &mut Pace,
) {
    let affordable = CHEAP_WORK / work.max(1);
    let (steps, iterations, tolerance) = match afresh {
        true => (40, (affordable * 10).clamp(25, 100), 1e-6),
        false => (8, affordable.clamp(6, 30), 1e-3),
    };
    for step in 1..=steps {
        let error = solver.step(model, iterations, tolerance, pace).await;
        let evidence = solver.evidence(model, pace).await;
        let determined: f64 = evidence.iter().map(|each| each.determined).sum();
        let is_near = error < (1.0 + determined) * if afresh { 1e-3 } else { 0.1 };
        // Weights that are far from the mode say nothing of their priors.
        if error > 1.0 + determined && step < steps {
            continue;
        }
        let change = (model.priors).revise([&model.rows, &model.columns], &evidence);
        pace.spend(20 * evidence.len()).await;
        if is_near && change < if afresh { 0.03 } else { 1.0 } {
            break;
        }
    }
    solver.precondition(model, pace).await;
}
