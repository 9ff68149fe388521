//! Finding the plays that are *overdue*: far older than any that has lately been answered.
//!
//! There is no clock here. A play's age is the number of plays that have started since it did.

use std::collections::VecDeque;

/// A play is overdue at this many times the usual oldest age, and this many plays more.
const FACTOR: u64 = 4;
const MARGIN: u64 = 32;

/// The first answers are the quickest. So until there have been this many, no play is overdue before
/// the age `FIRST_LIMIT`.
const FIRST_ANSWERS: u64 = 64;
const FIRST_LIMIT: u64 = 1_024;

/// An age stays usual for this many times its length, so that results may come in batches.
const MEMORY: u64 = 16;

/// Stands in the queue for a play that has ended.
const ENDED: u64 = u64::MAX;

#[derive(Clone, Debug)]
pub(super) struct Deadline {
    /// The arm of each play from the oldest that is open and not overdue, in order of their numbers.
    queue: VecDeque<u64>,
    /// The number of the next play.
    next: u64,
    /// The age at which a play is overdue.
    limit: u64,
    /// The oldest age at which plays are usually answered, and the time until which it may not fall.
    usual: Option<u64>,
    held_until: u64,
    /// The oldest age at which a play was answered since the last review, or 0, and the time of the
    /// next review.
    oldest: u64,
    next_review: u64,
    answers: u64,
}

impl Deadline {
    pub fn new() -> Self {
        Self {
            queue: VecDeque::new(),
            next: 0,
            limit: FIRST_LIMIT,
            usual: None,
            held_until: 0,
            oldest: 0,
            next_review: 0,
            answers: 0,
        }
    }

    /// The number of the next play.
    #[inline]
    pub fn now(&self) -> u64 {
        self.next
    }

    /// Starts a play of the arm with this `id`, and returns its number.
    #[inline]
    pub fn start(&mut self, id: u64) -> u64 {
        if self.next >= self.next_review && self.oldest > 0 {
            self.review();
        }
        self.queue.push_back(id);
        self.next += 1;
        self.next - 1
    }

    /// Ends a play, and says whether it was in time. Only a play that was answered with more than a
    /// failure shows how long plays take: a failure may be a time-out.
    #[inline]
    pub fn end(&mut self, number: u64, is_answered: bool) -> bool {
        let age = self.next - number;
        self.oldest = self.oldest.max(age * u64::from(is_answered));
        self.answers += u64::from(is_answered);
        let Some(place) = (self.queue.len() as u64).checked_sub(age) else {
            return false;
        };
        self.queue[place as usize] = ENDED;
        self.drop_ended();
        true
    }

    /// The number and the arm's id of a play that has just become overdue.
    #[inline]
    pub fn next_overdue(&mut self) -> Option<(u64, u64)> {
        let age = self.queue.len() as u64;
        if age <= self.limit {
            return None;
        }
        let id = self.queue.pop_front()?;
        self.drop_ended();
        Some((self.next - age, id))
    }

    #[inline]
    fn drop_ended(&mut self) {
        while self.queue.front() == Some(&ENDED) {
            self.queue.pop_front();
        }
    }

    /// Moves the limit. The usual age rises to the old limit at most, so that hung plays which are
    /// all answered at last do not become the norm.
    #[inline(never)]
    fn review(&mut self) {
        let oldest = std::mem::take(&mut self.oldest);
        if self.usual.is_none_or(|usual| 2 * oldest >= usual) {
            self.held_until = self.held_until.max(self.next + MEMORY * oldest.max(MARGIN));
        }
        let usual = match self.usual {
            None => oldest,
            Some(usual) if self.next < self.held_until => oldest.clamp(usual, self.limit),
            Some(usual) => usual / 2,
        };
        let least = if self.answers < FIRST_ANSWERS {
            FIRST_LIMIT
        } else {
            0
        };
        (self.usual, self.limit) = (Some(usual), least.max(FACTOR * usual + MARGIN));
        self.next_review = self.next + usual.max(MARGIN);
    }
}
