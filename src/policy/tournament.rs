//! The arm with the highest score, kept up to date as scores change.
//!
//! A tournament tree holds the best score in each subtree and how many arms share it, so a walk
//! from the root picks uniformly among ties. An outright leader gets most of the updates, so its
//! leaf is left stale while it stays ahead, and each then costs one comparison.

use std::hint::select_unpredictable;

use rand::RngExt;

use super::arms::Arms;
use super::contract::Change;
use crate::rng::Generator;

#[derive(Clone, Copy, Debug)]
struct Node {
    score: f64,
    ties: u32,
    /// One of the arms that have the score.
    arm: u32,
}

const VACANT: f64 = f64::NEG_INFINITY;

impl Node {
    fn leaf(arm: usize, score: f64) -> Self {
        Self {
            score,
            ties: 1,
            arm: arm as u32,
        }
    }

    #[inline]
    fn winner(a: Self, b: Self) -> Self {
        let (first, second) = (a.score >= b.score, b.score >= a.score);
        Self {
            score: if a.score > b.score { a.score } else { b.score },
            ties: select_unpredictable(first, a.ties, 0) + select_unpredictable(second, b.ties, 0),
            arm: select_unpredictable(first, a.arm, b.arm),
        }
    }
}

/// Tracks finite scores, one for each arm. A pick or a change costs at most O(log arms).
#[derive(Clone, Debug, Default)]
pub(super) struct TournamentTree {
    /// The root is at 1, and the leaves fill the second half.
    nodes: Vec<Node>,
    /// The arm that beats all others, and its score. Its leaf may be stale.
    outright: Option<(usize, f64)>,
    /// At least the score of every arm but the outright leader.
    rival: f64,
}

impl TournamentTree {
    /// An eligible arm of highest score, uniformly among ties.
    #[inline]
    pub fn pick(&self, arms: &Arms, rng: &mut Generator) -> usize {
        match self.outright {
            Some((arm, _)) if !arms.is_filtered() => arm,
            _ => self.search(arms, rng),
        }
    }

    /// The highest score of an eligible arm.
    pub fn highest(&self, arms: &Arms) -> f64 {
        if arms.is_filtered() {
            return arms
                .iter()
                .map(|(arm, _)| self.score(arm))
                .fold(f64::MIN, f64::max);
        }
        self.outright
            .map_or(self.nodes[1].score, |(_, score)| score)
    }

    pub fn score(&self, arm: usize) -> f64 {
        match self.outright {
            Some((leader, score)) if leader == arm => score,
            _ => self.nodes[self.leaves() + arm].score,
        }
    }

    #[inline]
    pub fn set(&mut self, arm: usize, score: f64) {
        match &mut self.outright {
            Some((leader, lead)) if *leader == arm && score > self.rival => *lead = score,
            _ => self.contest(arm, score),
        }
    }

    /// Follows a change that left `arms` arms with these scores.
    pub fn follow(&mut self, change: Change, arms: usize, score: impl Fn(usize) -> f64) {
        match change {
            Change::Added if arms <= self.leaves() => self.set(arms - 1, score(arms - 1)),
            Change::Removed(arm) => {
                self.set(arms, VACANT);
                if arm < arms {
                    self.set(arm, score(arm));
                }
            }
            _ => self.rebuild(arms, score),
        }
    }

    pub fn rebuild(&mut self, arms: usize, score: impl Fn(usize) -> f64) {
        let leaves = arms.next_power_of_two();
        self.nodes.resize(2 * leaves, Node::leaf(0, VACANT));
        for (arm, leaf) in self.nodes[leaves..].iter_mut().enumerate() {
            *leaf = Node::leaf(arm, if arm < arms { score(arm) } else { VACANT });
        }
        for node in (1..leaves).rev() {
            self.nodes[node] = Node::winner(self.nodes[2 * node], self.nodes[2 * node + 1]);
        }
        self.find_outright();
    }

    fn leaves(&self) -> usize {
        self.nodes.len() / 2
    }

    #[inline(never)]
    fn search(&self, arms: &Arms, rng: &mut Generator) -> usize {
        if arms.is_filtered() {
            return arms.best_by(rng, |arm, _| self.score(arm));
        }
        self.nth_best(rng.random_range(0..self.nodes[1].ties))
    }

    /// Sets a score that may change who leads.
    #[inline(never)]
    fn contest(&mut self, arm: usize, score: f64) {
        match self.outright {
            Some((leader, lead)) if leader != arm && score < lead => {
                if score > self.rival {
                    self.rival = score;
                }
                return self.write(arm, score);
            }
            Some((leader, lead)) if leader != arm => self.write(leader, lead),
            _ => {}
        }
        self.write(arm, score);
        self.find_outright();
    }

    fn find_outright(&mut self) {
        let root = self.nodes[1];
        self.outright = (root.ties == 1).then_some((root.arm as usize, root.score));
        if let Some((arm, _)) = self.outright {
            let path = (0..self.leaves().ilog2()).map(|level| (self.leaves() + arm) >> level);
            let higher = |best: f64, score: f64| if score > best { score } else { best };
            self.rival = path
                .map(|node| self.nodes[node ^ 1].score)
                .fold(VACANT, higher);
        }
    }

    fn write(&mut self, arm: usize, score: f64) {
        let mut node = self.leaves() + arm;
        let mut best = Node::leaf(arm, score);
        while node > 1 {
            self.nodes[node] = best;
            best = Node::winner(best, self.nodes[node ^ 1]);
            node /= 2;
        }
        self.nodes[1] = best;
    }

    /// The `rank`th of the arms that tie for the tree's best score.
    fn nth_best(&self, mut rank: u32) -> usize {
        let best = self.nodes[1].score;
        let mut node = 1;
        while node < self.leaves() {
            let left = self.nodes[2 * node];
            let on_left = left.ties * u32::from(left.score == best);
            let go_right = u32::from(rank >= on_left);
            rank -= on_left * go_right;
            node = 2 * node + go_right as usize;
        }
        node - self.leaves()
    }
}
