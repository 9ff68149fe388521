//! Spreads a long computation over many calls.
//!
//! The computation is an `async fn` that reports its work to a [`Pace`], which suspends it after each
//! slice. No runtime is involved: its owner resumes it, on the caller's thread. Work is counted and
//! not timed, in units of about a nanosecond, so the same calls always give the same results.

use std::ops::Range;
use std::pin::{Pin, pin};
use std::sync::{Mutex, PoisonError};
use std::task::{Context, Poll, Waker};

/// A loop reports its work in portions of about this much.
const PORTION: usize = 4096;

pub(super) struct Pace {
    slice: usize,
    left: usize,
    /// All the work so far.
    pub spent: usize,
}

impl Pace {
    pub fn new(slice: usize) -> Self {
        Self {
            slice,
            left: slice,
            spent: 0,
        }
    }

    /// Counts some work, and suspends if that ends the slice.
    #[inline]
    pub fn spend(&mut self, work: usize) -> impl Future<Output = ()> + use<> {
        self.spent = self.spent.saturating_add(work);
        let mut suspend = work >= self.left;
        self.left = if suspend {
            self.slice
        } else {
            self.left - work
        };
        std::future::poll_fn(move |_| match std::mem::take(&mut suspend) {
            true => Poll::Pending,
            false => Poll::Ready(()),
        })
    }

    /// A list of zeros. New memory is slow to touch, at about a unit of work for each two bytes.
    pub async fn zeros<T: Clone + Default>(&mut self, length: usize) -> Vec<T> {
        let mut list = Vec::with_capacity(length);
        let fill = |portion: Range<usize>| list.resize(portion.end, T::default());
        self.portions(0..length, size_of::<T>() / 2, fill).await;
        list
    }

    /// Calls `visit` with each number in `range`, which costs `work` each time.
    #[inline]
    pub fn each(
        &mut self,
        range: Range<usize>,
        work: usize,
        mut visit: impl FnMut(usize),
    ) -> impl Future<Output = ()> {
        self.portions(range, work, move |portion| {
            for number in portion {
                visit(number);
            }
        })
    }

    /// Calls `visit` with consecutive portions of `range`, each of whose numbers costs `work`.
    #[inline]
    pub async fn portions(
        &mut self,
        range: Range<usize>,
        work: usize,
        mut visit: impl FnMut(Range<usize>),
    ) {
        let step = PORTION / work.max(1) + 1;
        let mut start = range.start;
        while start < range.end {
            let end = range.end.min(start + step);
            run(start..end, &mut visit);
            self.spend((end - start) * work).await;
            start = end;
        }
    }
}

/// Outside the `async fn`, what the loop uses can stay in registers.
#[inline(never)]
fn run(portion: Range<usize>, visit: &mut impl FnMut(Range<usize>)) {
    visit(portion);
}

/// A computation in progress. The mutex is never locked, and only makes it `Sync`.
pub(super) struct Job<T>(Mutex<Pin<Box<dyn Future<Output = T> + Send>>>);

impl<T> Job<T> {
    pub fn new(work: impl Future<Output = T> + Send + 'static) -> Self {
        Self(Mutex::new(Box::pin(work)))
    }

    /// Runs one slice, and returns the outcome if that was the last.
    pub fn advance(&mut self) -> Option<T> {
        let work = self.0.get_mut().unwrap_or_else(PoisonError::into_inner);
        resume(work.as_mut())
    }
}

/// Runs a computation to its end.
pub(super) fn finish<T>(work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    loop {
        if let Some(outcome) = resume(work.as_mut()) {
            return outcome;
        }
    }
}

fn resume<F: Future + ?Sized>(work: Pin<&mut F>) -> Option<F::Output> {
    match work.poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(outcome) => Some(outcome),
        Poll::Pending => None,
    }
}
