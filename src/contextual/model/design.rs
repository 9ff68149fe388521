//! The cells as a sparse matrix from the weights to the scores.
//!
//! The cells of one profile share their columns. So the matrix is kept as two factors: the weights
//! are first folded into one number for each row that the profile's cells use, and each cell then
//! needs only its own rows. That number's place in a short list is its `local`.

use std::array::from_fn;
use std::ops::Range;

use super::cells::Cells;
use super::fit::Request;
use super::item::{Item, Span};
use super::weights::{Lanes, Model, reaching};
use crate::contextual::features::{Encoded, LANES};
use crate::contextual::pace::Pace;
use crate::sums::Sums;

/// A number for each weight, by block.
pub(super) type Weights = Vec<Lanes<f64>>;

/// The results of one cell, on the model's scale.
#[derive(Clone, Copy, Debug)]
pub(super) struct Observation {
    pub sums: Sums,
    pub sampled: f32,
    /// Its place among the cells.
    pub cell: u32,
}

/// The observations of one profile.
#[derive(Clone, Debug)]
pub(super) struct Part {
    pub observations: Range<usize>,
    /// The arm's own column.
    pub column: usize,
    /// Whether these are plays in flight, whose results are assumed.
    pub assumed: bool,
    locals: usize,
    spans: Range<usize>,
}

/// Four terms of an observation, which are worked on together. Any that it lacks have the input 0,
/// and a spare local each.
#[derive(Clone, Copy, Debug)]
struct Quad {
    locals: [u32; QUAD],
    inputs: [f32; QUAD],
}

const QUAD: usize = 4;

/// A vector, whose coordinates have consecutive locals.
#[derive(Clone, Debug)]
struct Run {
    local: usize,
    coordinates: Range<usize>,
}

#[derive(Default)]
pub(super) struct Design {
    pub parts: Vec<Part>,
    pub observations: Vec<Observation>,
    /// By observation, where its quads and its runs start. One more entry ends the last.
    starts: Vec<(u32, u32)>,
    quads: Vec<Quad>,
    runs: Vec<Run>,
    coordinates: Vec<f32>,
    /// Each span of each part, with its links.
    spans: Vec<(Span, Range<usize>)>,
    /// A local, and the block that the span adds to it.
    links: Vec<(u32, u32)>,
    /// By observation, the model's offset, or nothing if it has none.
    pub offsets: Vec<f64>,
}

/// The rows that the part being built uses.
#[derive(Default)]
struct Locals {
    /// By local: its row, its count of results and their Σ r. The first are the spare ones.
    list: Vec<(u32, f64, f64)>,
    /// By row, one more than its local, or 0.
    of_row: Vec<u32>,
}

impl Locals {
    /// The local of a row. If it has none, then it and the next `width − 1` rows are given theirs.
    #[inline(always)]
    fn find(&mut self, row: u32, width: usize) -> usize {
        match self.of_row.get(row as usize) {
            Some(&known) if known > 0 => known as usize - 1,
            _ => self.add(row, width),
        }
    }

    #[inline(never)]
    fn add(&mut self, row: u32, width: usize) -> usize {
        let local = self.list.len();
        *reaching(&mut self.of_row, row as usize) = local as u32 + 1;
        self.list
            .extend((row..).take(width).map(|row| (row, 0.0, 0.0)));
        local
    }

    fn clear(&mut self) {
        self.list.resize(self.list.len().max(QUAD), (0, 0.0, 0.0));
        for (row, ..) in self.list.drain(QUAD..) {
            *reaching(&mut self.of_row, row as usize) = 0;
        }
    }
}

/// The places of the cells in the order of their profiles, and where each profile's end.
async fn by_profile(cells: &Cells, pace: &mut Pace) -> (Vec<u32>, Vec<usize>) {
    let profile = |cell: usize| cells.list[cell].profile as usize;
    let mut ends = vec![0; cells.profiles.len()];
    pace.each(0..cells.len(), 2, |cell| ends[profile(cell)] += 1)
        .await;
    let mut total = 0;
    for end in &mut ends {
        (*end, total) = (total, total + *end);
    }
    let mut order = vec![0; cells.len()];
    let place = |cell: usize| {
        order[ends[profile(cell)]] = cell as u32;
        ends[profile(cell)] += 1;
    };
    pace.each(0..cells.len(), 3, place).await;
    (order, ends)
}

impl Design {
    /// Adds cells, and gives `model` the blocks that they use.
    pub async fn add(
        &mut self,
        cells: &Cells,
        assumed: bool,
        request: &Request,
        model: &mut Model,
        pace: &mut Pace,
    ) {
        let (order, ends) = by_profile(cells, pace).await;
        self.observations.reserve_exact(cells.len());
        self.starts.reserve_exact(cells.len() + 1);
        if self.starts.is_empty() {
            self.starts.push((0, 0));
        }
        let (mut item, mut encoded, mut locals) =
            (Item::default(), Encoded::default(), Locals::default());
        let work = 20 + 5 * cells.words() / cells.len().max(1);
        let mut start = 0;
        for (profile, end) in cells.profiles.iter().zip(ends) {
            model.admit(profile, &mut item, &mut encoded);
            locals.clear();
            let first = self.observations.len();
            let add = |portion: Range<usize>| {
                cells.prefetch(&order[portion.clone()]);
                for &place in &order[portion] {
                    let cell = &cells.list[place as usize];
                    let context = cells.context(cell);
                    model.rows.encode(context, &mut encoded);
                    model.rows.admit(&mut encoded);
                    let sums = cell.sums_at(request.now, request.half_life);
                    let mut sums = request.stated.convert(sums, &model.scale);
                    // Rounding can leave a little less than nothing.
                    (sums.successes, sums.failures) =
                        (sums.successes.max(0.0), sums.failures.max(0.0));
                    self.add_terms(&mut encoded, &item, sums, model, &mut locals);
                    self.observations.push(Observation {
                        sums,
                        sampled: cell.sampled,
                        cell: place,
                    });
                    if model.baseline.is_some() {
                        self.offsets.push(model.offset(context, profile.serial));
                    }
                }
            };
            pace.portions(start..end, work, add).await;
            start = end;
            let first_span = self.spans.len();
            for span in item.spans() {
                self.link(&span, &locals, model, pace).await;
            }
            self.parts.push(Part {
                observations: first..self.observations.len(),
                column: item.column(),
                assumed,
                locals: locals.list.len(),
                spans: first_span..self.spans.len(),
            });
        }
    }

    #[inline]
    fn add_terms(
        &mut self,
        context: &mut Encoded,
        item: &Item,
        sums: Sums,
        model: &Model,
        locals: &mut Locals,
    ) {
        if !context.is_complete() {
            (context.terms).retain(|term| !model.rows.is_unseen(term.index));
        }
        if !context.vectors.is_empty() {
            let matches: Vec<_> = model.matches(context, item).collect();
            context.terms.extend(matches);
        }
        // To move a long list would make one call slow, so this soon makes room for all the rest.
        let done = self.observations.len();
        let left =
            (self.observations.capacity() - done).min(if done < 256 { 256 } else { usize::MAX });
        make_room(
            &mut self.quads,
            context.terms.len().div_ceil(QUAD),
            done,
            left,
        );
        make_room(&mut self.coordinates, context.coordinates.len(), done, left);
        let (count, successes) = (sums.count(), sums.successes);
        for terms in context.terms.chunks(QUAD) {
            self.quads.push(Quad {
                locals: [0, 1, 2, 3],
                inputs: [0.0; QUAD],
            });
            let quad = self.quads.last_mut().expect("one was just added");
            for (place, term) in terms.iter().take(QUAD).enumerate() {
                let local = locals.find(term.index, 1);
                let totals = &mut locals.list[local];
                (totals.1, totals.2) = (totals.1 + count, totals.2 + successes);
                (quad.locals[place], quad.inputs[place]) = (local as u32, term.input);
            }
        }
        for (group, coordinates) in model.rows.vectors(context) {
            let start = self.coordinates.len();
            self.coordinates.extend(coordinates);
            self.runs.push(Run {
                local: locals.find(model.rows.groups[group].first, coordinates.len()),
                coordinates: start..self.coordinates.len(),
            });
        }
        self.starts
            .push((self.quads.len() as u32, self.runs.len() as u32));
    }

    async fn link(&mut self, span: &Span, locals: &Locals, model: &mut Model, pace: &mut Pace) {
        if model.columns.is_unseen(span.first()) {
            return;
        }
        let start = self.links.len();
        let link = |local: usize| {
            let (row, count, successes) = locals.list[local];
            let prior = model.prior(row, span.band);
            if prior > 0.0 {
                let block = model.find_or_add(row, span.band, prior);
                self.links.push((local as u32, block as u32));
                if let Some(lane) = span.lane.map(usize::from) {
                    model.blocks[block].plays[lane] += count as f32;
                    model.blocks[block].successes[lane] += successes as f32;
                }
            }
        };
        pace.each(QUAD..locals.list.len(), 12, link).await;
        self.spans.push((*span, start..self.links.len()));
    }

    /// The work of one product with the matrix, and of that for one observation.
    pub fn work(&self) -> (usize, usize) {
        let of_cells = 3 * self.quads.len() + self.coordinates.len() / 2;
        (
            of_cells + 2 * self.links.len(),
            1 + of_cells / self.observations.len().max(1),
        )
    }

    /// About how much memory it needs.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.observations[..])
            + size_of_val(&self.parts[..])
            + size_of_val(&self.spans[..])
            + size_of_val(&self.quads[..])
            + 8 * (self.starts.len() + self.links.len())
            + 4 * self.coordinates.len()
    }

    /// Sets `locals` to zeros for a part.
    #[inline]
    pub fn clear(&self, part: &Part, locals: &mut Vec<f64>) {
        locals.clear();
        locals.resize(part.locals, 0.0);
    }

    /// Folds the weights into a part's locals, and returns the work. `POWER` is that of the inputs.
    #[inline]
    pub fn fold<const POWER: i32>(
        &self,
        part: &Part,
        weights: &[Lanes<f64>],
        locals: &mut Vec<f64>,
    ) -> usize {
        self.clear(part, locals);
        let mut work = 10;
        for (span, links) in &self.spans[part.spans.clone()] {
            work += 2 * links.len();
            for &(local, block) in &self.links[links.clone()] {
                let (lanes, mut sum) = (&weights[block as usize], 0.0);
                span.each(|lane, input| sum += f64::from(input).powi(POWER) * lanes[lane]);
                locals[local as usize] += sum;
            }
        }
        work
    }

    /// The transpose of [`fold`](Self::fold): adds a part's locals to the weights.
    #[inline]
    pub fn unfold<const POWER: i32>(
        &self,
        part: &Part,
        locals: &[f64],
        weights: &mut [Lanes<f64>],
    ) -> usize {
        let mut work = 10;
        for (span, links) in &self.spans[part.spans.clone()] {
            work += 2 * links.len();
            for &(local, block) in &self.links[links.clone()] {
                let (lanes, value) = (&mut weights[block as usize], locals[local as usize]);
                span.each(|lane, input| lanes[lane] += f64::from(input).powi(POWER) * value);
            }
        }
        work
    }

    /// The inputs of each of these observations.
    #[inline(always)]
    pub fn inputs(&self, observations: Range<usize>) -> impl Iterator<Item = Inputs<'_>> {
        let (quads, runs, coordinates) = (&self.quads[..], &self.runs[..], &self.coordinates[..]);
        let starts = &self.starts[observations.start..=observations.end];
        (starts.iter().zip(&starts[1..])).map(move |(start, end)| Inputs {
            quads: &quads[start.0 as usize..end.0 as usize],
            runs: if start.1 == end.1 {
                &[]
            } else {
                &runs[start.1 as usize..end.1 as usize]
            },
            coordinates,
        })
    }
}

/// The inputs of one observation.
#[derive(Clone, Copy)]
pub(super) struct Inputs<'a> {
    quads: &'a [Quad],
    runs: &'a [Run],
    coordinates: &'a [f32],
}

impl Inputs<'_> {
    /// The sum of the inputs times their part's locals. `POWER` is that of the inputs.
    #[inline(always)]
    pub fn gather<const POWER: i32>(&self, locals: &[f64]) -> f64 {
        let mut sums = [0.0; QUAD];
        for quad in self.quads {
            let values = from_fn::<_, QUAD, _>(|place| locals[quad.locals[place] as usize]);
            sums = from_fn(|place| {
                sums[place] + f64::from(quad.inputs[place]).powi(POWER) * values[place]
            });
        }
        let mut sum = (sums[0] + sums[2]) + (sums[1] + sums[3]);
        for run in self.runs {
            sum += dense_dot::<POWER>(
                &self.coordinates[run.coordinates.clone()],
                &locals[run.local..],
            );
        }
        sum
    }

    /// The transpose of [`gather`](Self::gather): adds the inputs times `value` to the locals.
    #[inline(always)]
    pub fn scatter<const POWER: i32>(&self, value: f64, locals: &mut [f64]) {
        for quad in self.quads {
            for (&local, &input) in quad.locals.iter().zip(&quad.inputs) {
                locals[local as usize] += f64::from(input).powi(POWER) * value;
            }
        }
        for run in self.runs {
            let inputs = &self.coordinates[run.coordinates.clone()];
            dense_add::<POWER>(inputs, value, &mut locals[run.local..]);
        }
    }
}

#[inline(never)]
fn dense_add<const POWER: i32>(inputs: &[f32], value: f64, locals: &mut [f64]) {
    for (local, &input) in locals.iter_mut().zip(inputs) {
        *local += f64::from(input).powi(POWER) * value;
    }
}

/// The sum is kept in lanes, so that it compiles to vector instructions.
#[inline(never)]
fn dense_dot<const POWER: i32>(inputs: &[f32], locals: &[f64]) -> f64 {
    let product = |(&input, local): (&f32, &f64)| f64::from(input).powi(POWER) * local;
    let (locals, locals_rest) = locals[..inputs.len()].as_chunks::<LANES>();
    let (inputs, inputs_rest) = inputs.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for (inputs, locals) in inputs.iter().zip(locals) {
        (0..LANES).for_each(|lane| sums[lane] += product((&inputs[lane], &locals[lane])));
    }
    (inputs_rest.iter().zip(locals_rest).map(product).chain(sums)).sum()
}

/// Makes room for `needed` entries. If it must move them, it makes room for `left` observations like
/// the `done` before.
#[inline(always)]
fn make_room<T>(list: &mut Vec<T>, needed: usize, done: usize, left: usize) {
    if list.capacity() - list.len() < needed {
        list.reserve_exact(
            needed + (left * (list.len() + needed).div_ceil(done + 1)).max(list.len() / 8),
        );
    }
}
