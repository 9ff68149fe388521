//! A tournament tree: the arm with the highest score, kept up to date as scores change.
//!
//! Each node holds the best score below it and how many arms share that score, so a walk from the
//! root picks uniformly among ties. An arm that beats all others gets most of the updates, so its
//! score is kept outside the tree while it stays ahead, and each update then costs one comparison.

use std::hint::select_unpredictable;

use rand::RngExt;

use crate::rng::Generator;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Node {
    score: f64,
    /// Describes the arms that have the score: their number in the low 32 bits, and the sum of
    /// their positions in the high 32. One addition then merges two sets of arms. The sum may wrap
    /// around, but is only read when there is a single arm.
    holders: u64,
}

impl Node {
    /// Stands where there is no arm, and loses to every arm.
    const VACANT: Self = Self {
        score: f64::NEG_INFINITY,
        holders: 0,
    };

    /// NaN and −∞ become the lowest finite score, which still beats a vacant node. Adding 0 turns
    /// −0 into 0, so that equal scores have equal bits.
    #[inline]
    fn leaf(arm: usize, score: f64) -> Self {
        Self {
            score: if score > f64::MIN {
                score + 0.0
            } else {
                f64::MIN
            },
            holders: (arm as u64) << 32 | 1,
        }
    }

    #[inline]
    fn winner(a: Self, b: Self) -> Self {
        let from_a = select_unpredictable(a.score >= b.score, a.holders, 0);
        let from_b = select_unpredictable(b.score >= a.score, b.holders, 0);
        Self {
            score: if a.score > b.score { a.score } else { b.score },
            holders: from_a.wrapping_add(from_b),
        }
    }

    /// How many arms have the score.
    #[inline]
    fn ties(self) -> u32 {
        self.holders as u32
    }

    /// The arm that has the score, if only one does.
    #[inline]
    fn sole_holder(self) -> Option<usize> {
        (self.ties() == 1).then_some((self.holders >> 32) as usize)
    }
}

/// One score for each arm. A pick, or a change to one arm, costs at most O(log arms).
#[derive(Clone, Debug)]
pub(super) struct TournamentTree {
    /// Pairs of siblings, from the leaves up. Each level is a list of its own, so that adding an
    /// arm never rearranges the others.
    levels: Vec<Vec<[Node; 2]>>,
    root: Node,
    len: usize,
    /// The arm that beats all others, and its score. Its leaf may hold an older score.
    leader: Option<(usize, f64)>,
    /// At least the score of every arm but the leader.
    runner_up: f64,
}

impl Default for TournamentTree {
    fn default() -> Self {
        Self {
            levels: Vec::new(),
            root: Node::VACANT,
            len: 0,
            leader: None,
            runner_up: f64::NEG_INFINITY,
        }
    }
}

impl TournamentTree {
    /// The number of arms.
    pub fn len(&self) -> usize {
        self.len
    }

    /// An arm of highest score, uniformly among ties. There must be an arm.
    #[inline]
    pub fn pick(&self, rng: &mut Generator) -> usize {
        match self.leader {
            Some((arm, _)) => arm,
            None => self.pick_among_ties(rng),
        }
    }

    /// An arm of highest true score, uniformly among ties, where the tree holds only upper bounds.
    ///
    /// `true_score` is given an arm and its bound. If the arm with the highest bound meets that
    /// bound, no other can beat it; if not, its bound is lowered and another is picked. Every arm
    /// that truly ties for the best is among those picked from, so each is as likely as the next.
    #[inline]
    pub fn pick_confirmed(
        &mut self,
        rng: &mut Generator,
        mut true_score: impl FnMut(usize, f64) -> f64,
    ) -> usize {
        loop {
            let arm = self.pick(rng);
            let bound = self.leader.map_or(self.root.score, |(_, score)| score);
            let score = Node::leaf(arm, true_score(arm, bound)).score;
            if score >= bound {
                return arm;
            }
            self.set(arm, score);
        }
    }

    pub fn score(&self, arm: usize) -> f64 {
        match self.leader {
            Some((leader, score)) if leader == arm => score,
            _ => self.levels[0][arm / 2][arm % 2].score,
        }
    }

    /// Sets an arm's score. An arm that the tree does not have is ignored.
    #[inline]
    pub fn set(&mut self, arm: usize, score: f64) {
        match &mut self.leader {
            Some((leader, lead)) if *leader == arm && score > self.runner_up => *lead = score,
            _ => self.set_in_tree(arm, score),
        }
    }

    /// Sets these arms' scores. Arms that the tree does not have are ignored.
    pub fn set_each(&mut self, arms: &[usize], mut score: impl FnMut(usize) -> f64) {
        if arms.is_empty() {
            return;
        }
        self.store_leader();
        for &arm in arms {
            if arm < self.len {
                self.replay_while_changing(arm, Node::leaf(arm, score(arm)));
            }
        }
        self.find_leader();
    }

    /// Adds arms until there are `len`.
    pub fn extend_to(&mut self, len: usize, mut score: impl FnMut(usize) -> f64) {
        let first = self.len;
        if len <= first {
            return;
        }
        self.store_leader();
        self.add_levels(len);
        for (height, level) in self.levels.iter_mut().enumerate() {
            let pairs = len.div_ceil(2 << height).max(level.len());
            level.resize(pairs, [Node::VACANT; 2]);
        }
        self.len = len;
        let leaves = &mut self.levels[0].as_flattened_mut()[first..len];
        for (leaf, arm) in leaves.iter_mut().zip(first..) {
            *leaf = Node::leaf(arm, score(arm));
        }
        for height in 1..self.levels.len() {
            let (lower, upper) = self.levels.split_at_mut(height);
            let nodes = first >> height..len.div_ceil(1 << height);
            let parents = &mut upper[0].as_flattened_mut()[nodes.clone()];
            for (parent, &[left, right]) in parents.iter_mut().zip(&lower[height - 1][nodes]) {
                *parent = Node::winner(left, right);
            }
        }
        let [left, right] = self.levels[self.levels.len() - 1][0];
        self.root = Node::winner(left, right);
        self.find_leader();
    }

    /// Follows a [`Vec::swap_remove`] of `arm` that left `len` arms. `score` is asked for that of
    /// the arm that moved.
    pub fn swap_remove(&mut self, arm: usize, len: usize, score: impl FnMut(usize) -> f64) {
        self.store_leader();
        while self.len > len {
            self.len -= 1;
            self.replay(self.len, Node::VACANT);
        }
        self.set_each(&[arm], score);
    }

    /// Removes every arm, and makes room for `capacity` of them.
    pub fn reset(&mut self, capacity: usize) {
        (self.len, self.root, self.leader) = (0, Node::VACANT, None);
        self.add_levels(capacity);
        for (height, level) in self.levels.iter_mut().enumerate() {
            level.clear();
            level.reserve_exact(capacity.div_ceil(2 << height));
        }
    }

    /// Makes the tree tall enough for `len` arms. The old root is the first node of each new level.
    fn add_levels(&mut self, len: usize) {
        while 1 << self.levels.len() < len.max(2) {
            self.levels.push(vec![[self.root, Node::VACANT]]);
        }
    }

    #[inline(never)]
    fn pick_among_ties(&self, rng: &mut Generator) -> usize {
        let mut rank = rng.random_range(0..self.root.ties());
        let mut node = 0;
        for level in self.levels.iter().rev() {
            let left = level[node][0];
            // Each step waits for the last, and integers compare sooner than floats.
            let is_best = left.score.to_bits() == self.root.score.to_bits();
            let on_left = select_unpredictable(is_best, left.ties(), 0);
            let go_right = rank >= on_left;
            rank -= select_unpredictable(go_right, on_left, 0);
            node = 2 * node + usize::from(go_right);
        }
        node
    }

    #[inline(never)]
    fn set_in_tree(&mut self, arm: usize, score: f64) {
        let leaf = Node::leaf(arm, score);
        if arm >= self.len || leaf.score == self.score(arm) {
            return;
        }
        match self.leader {
            Some((leader, lead)) if leader != arm && leaf.score < lead => {
                if leaf.score > self.runner_up {
                    self.runner_up = leaf.score;
                }
                self.replay(arm, leaf);
                return;
            }
            Some((leader, _)) if leader != arm => self.store_leader(),
            _ => {}
        }
        self.replay(arm, leaf);
        self.find_leader();
    }

    /// Writes the leader's score to its leaf, so that the tree alone is right.
    fn store_leader(&mut self) {
        if let Some((arm, score)) = self.leader.take() {
            self.replay(arm, Node::leaf(arm, score));
        }
    }

    fn find_leader(&mut self) {
        self.leader = self.root.sole_holder().map(|arm| (arm, self.root.score));
        if let Some((arm, _)) = self.leader {
            let (mut node, mut runner_up) = (arm, f64::NEG_INFINITY);
            for level in &self.levels {
                let sibling = level[node / 2][(node % 2) ^ 1].score;
                runner_up = if sibling > runner_up {
                    sibling
                } else {
                    runner_up
                };
                node /= 2;
            }
            self.runner_up = runner_up;
        }
    }

    /// Writes a leaf and all its ancestors.
    #[inline]
    fn replay(&mut self, arm: usize, leaf: Node) {
        let (mut node, mut best) = (arm, leaf);
        for level in &mut self.levels {
            let pair = &mut level[node / 2];
            pair[node % 2] = best;
            best = Node::winner(best, pair[(node % 2) ^ 1]);
            node /= 2;
        }
        self.root = best;
    }

    /// [`replay`](Self::replay), which stops at a node that stays the same. For an arm taken at
    /// random, that is one of the first few.
    #[inline]
    fn replay_while_changing(&mut self, arm: usize, leaf: Node) {
        let (mut node, mut best) = (arm, leaf);
        for level in &mut self.levels {
            let pair = &mut level[node / 2];
            if std::mem::replace(&mut pair[node % 2], best) == best {
                return;
            }
            best = Node::winner(best, pair[(node % 2) ^ 1]);
            node /= 2;
        }
        self.root = best;
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn the_picks_are_the_highest_of_a_plain_list() {
        let mut rng = Generator::seed_from_u64(1);
        let (mut tree, mut list) = (TournamentTree::default(), vec![0.0]);
        tree.extend_to(1, |_| 0.0);
        for step in 0..20_000 {
            // Few distinct scores make ties, and many make a leader.
            let range = if step / 500 % 2 == 0 { 4 } else { 1_000 };
            let score = |rng: &mut Generator| f64::from(rng.random_range(0..range));
            let arm = rng.random_range(0..list.len());
            match rng.random_range(0..20) {
                0 => {
                    list.extend((0..rng.random_range(1..6)).map(|_| score(&mut rng)));
                    tree.extend_to(list.len(), |arm| list[arm]);
                }
                1..=3 if list.len() > 1 => {
                    list.swap_remove(arm);
                    tree.swap_remove(arm, list.len(), |arm| list[arm]);
                }
                4..=6 => {
                    let arms = [(); 5].map(|()| rng.random_range(0..list.len()));
                    arms.iter().for_each(|&arm| list[arm] = score(&mut rng));
                    tree.set_each(&arms, |arm| list[arm]);
                }
                7 if step % 10 == 0 => {
                    tree.reset(0);
                    tree.extend_to(list.len(), |arm| list[arm]);
                }
                kind => {
                    let arm = if kind < 14 { tree.pick(&mut rng) } else { arm };
                    list[arm] = score(&mut rng);
                    tree.set(arm, list[arm]);
                }
            }
            let highest = list.iter().copied().fold(0.0, f64::max);
            let ties = list.iter().filter(|&&score| score == highest).count();
            assert_eq!(list[tree.pick(&mut rng)], highest);
            assert_eq!(tree.leader.map_or(tree.root.ties() as usize, |_| 1), ties);
            assert!((0..list.len()).all(|arm| tree.score(arm) == list[arm]));
        }
    }
}
