//! A tournament tree: the arm with the highest score, kept up to date as scores change.
//!
//! Each node holds the best score below it and how many arms share that score, so a walk from the
//! root picks uniformly among ties. An arm that beats all others gets most of the updates, so its
//! score is kept outside the tree while it stays ahead, and each update then costs one comparison.

use std::hint::select_unpredictable;

use rand::RngExt;

use crate::rng::Generator;

/// The children of a node. In a large tree, each level costs a cache miss, so it is wide and flat.
const WIDTH: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Node {
    score: f64,
    /// How many arms have the score.
    ties: u32,
}

impl Node {
    /// Stands where there is no arm, and loses to every arm.
    const VACANT: Self = Self {
        score: f64::NEG_INFINITY,
        ties: 0,
    };

    /// NaN and −∞ become the lowest finite score, which still beats a vacant node.
    #[inline]
    fn leaf(score: f64) -> Self {
        let score = higher(score, f64::MIN);
        Self { score, ties: 1 }
    }

    /// How many arms below this node have the score `best`, which none of them exceeds.
    #[inline]
    fn ties_at(self, best: f64) -> u32 {
        select_unpredictable(self.score >= best, self.ties, 0)
    }
}

/// `b` unless `a` is higher. Unlike [`f64::max`], it is a single instruction.
#[inline]
fn higher(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// Compares in pairs, so that the comparisons need not wait for each other.
#[inline]
fn highest([a, b, c, d, e, f, g, h]: [f64; WIDTH]) -> f64 {
    let even = higher(higher(a, e), higher(c, g));
    let odd = higher(higher(b, f), higher(d, h));
    higher(even, odd)
}

/// The children of one node.
#[derive(Clone, Copy, Debug)]
#[repr(align(32))]
struct Siblings {
    scores: [f64; WIDTH],
    ties: [u32; WIDTH],
}

impl Siblings {
    const VACANT: Self = Self {
        scores: [Node::VACANT.score; WIDTH],
        ties: [Node::VACANT.ties; WIDTH],
    };

    #[inline]
    fn get(&self, child: usize) -> Node {
        Node {
            score: self.scores[child],
            ties: self.ties[child],
        }
    }

    #[inline]
    fn replace(&mut self, child: usize, node: Node) -> Node {
        Node {
            score: std::mem::replace(&mut self.scores[child], node.score),
            ties: std::mem::replace(&mut self.ties[child], node.ties),
        }
    }

    /// How many arms below each child have the score `best`.
    #[inline]
    fn ties_at(&self, best: f64) -> [u32; WIDTH] {
        std::array::from_fn(|i| self.get(i).ties_at(best))
    }

    #[inline]
    fn parent(&self) -> Node {
        let score = highest(self.scores);
        let ties = self.ties_at(score).iter().sum();
        Node { score, ties }
    }

    /// Of the arms with the score `best`, finds the one at place `rank`. Returns the child that it
    /// is below, and its place there.
    #[inline]
    fn find(&self, best: f64, rank: u32) -> (usize, u32) {
        let (mut child, mut before, mut seen) = (0, 0, 0);
        for ties in &self.ties_at(best)[..WIDTH - 1] {
            seen += ties;
            child += usize::from(seen <= rank);
            before = select_unpredictable(seen <= rank, seen, before);
        }
        (child, rank - before)
    }
}

/// One score for each arm. A pick, or a change to one arm, costs at most O(log arms).
#[derive(Clone, Debug)]
pub(super) struct TournamentTree {
    /// From the leaves up. Each level is a list of its own, so that adding an arm never rearranges
    /// the others.
    levels: Vec<Vec<Siblings>>,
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
            let score = Node::leaf(true_score(arm, bound)).score;
            if score >= bound {
                return arm;
            }
            self.set(arm, score);
        }
    }

    pub fn score(&self, arm: usize) -> f64 {
        match self.leader {
            Some((leader, score)) if leader == arm => score,
            _ => self.levels[0][arm / WIDTH].scores[arm % WIDTH],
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
                self.replay(arm, Node::leaf(score(arm)));
            }
        }
        self.find_leader();
    }

    /// Adds arms until there are `len`, in constant time for each beyond the first.
    pub fn extend_to(&mut self, len: usize, mut score: impl FnMut(usize) -> f64) {
        if len <= self.len {
            return;
        }
        self.store_leader();
        self.add_levels(len);
        let mut nodes = self.len..len;
        for height in 0..self.levels.len() {
            let (lower, upper) = self.levels.split_at_mut(height);
            let (level, parents) = (
                &mut upper[0],
                nodes.start / WIDTH..nodes.end.div_ceil(WIDTH),
            );
            level.resize(parents.end.max(level.len()), Siblings::VACANT);
            for place in nodes {
                let node = match lower.last() {
                    Some(children) => children[place].parent(),
                    None => Node::leaf(score(place)),
                };
                level[place / WIDTH].replace(place % WIDTH, node);
            }
            nodes = parents;
        }
        (self.len, self.root) = (len, self.levels[self.levels.len() - 1][0].parent());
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
        let mut length = capacity;
        for level in &mut self.levels {
            length = length.div_ceil(WIDTH);
            level.clear();
            level.reserve_exact(length);
        }
    }

    /// Makes the tree tall enough for `len` arms. The old root is the first node of each new level.
    fn add_levels(&mut self, len: usize) {
        while WIDTH.pow(self.levels.len() as u32) < len.max(WIDTH) {
            let mut top = Siblings::VACANT;
            top.replace(0, self.root);
            self.levels.push(vec![top]);
        }
    }

    #[inline(never)]
    fn pick_among_ties(&self, rng: &mut Generator) -> usize {
        let (mut place, mut rank) = (0, rng.random_range(0..self.root.ties));
        for level in self.levels.iter().rev() {
            let child;
            (child, rank) = level[place].find(self.root.score, rank);
            place = WIDTH * place + child;
        }
        place
    }

    #[inline(never)]
    fn set_in_tree(&mut self, arm: usize, score: f64) {
        if arm >= self.len {
            return;
        }
        let leaf = Node::leaf(score);
        match self.leader {
            Some((leader, lead)) if leader != arm && leaf.score < lead => {
                self.runner_up = higher(leaf.score, self.runner_up);
                return self.replay(arm, leaf);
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
            self.replay(arm, Node::leaf(score));
        }
    }

    /// If one arm has the best score, walks down to it. The runner-up is the best of the nodes that
    /// are left aside on the way.
    #[inline]
    fn find_leader(&mut self) {
        self.leader = None;
        if self.root.ties != 1 {
            return;
        }
        let (best, mut place, mut others) = (self.root.score, 0, [f64::NEG_INFINITY; WIDTH]);
        for level in self.levels.iter().rev() {
            let mut child = 0;
            for (i, score) in level[place].scores.into_iter().enumerate() {
                child += select_unpredictable(score >= best, i, 0);
                let other = if score < best {
                    score
                } else {
                    f64::NEG_INFINITY
                };
                others[i] = higher(others[i], other);
            }
            place = WIDTH * place + child;
        }
        (self.leader, self.runner_up) = (Some((place, best)), highest(others));
    }

    /// Writes a leaf, and its ancestors up to the first that stays the same.
    #[inline]
    fn replay(&mut self, arm: usize, leaf: Node) {
        let (mut place, mut new) = (arm, leaf);
        let mut levels = self.levels.iter_mut().peekable();
        while let Some(level) = levels.next() {
            let siblings = &mut level[place / WIDTH];
            let old = siblings.replace(place % WIDTH, new);
            place /= WIDTH;
            let parent = match levels.peek() {
                Some(above) => above[place / WIDTH].get(place % WIDTH),
                None => self.root,
            };
            if higher(old.score, new.score) < parent.score || old == new {
                return;
            }
            // The siblings need comparing again only if the parent's score is left to no arm.
            let ties = parent.ties - old.ties_at(parent.score) + new.ties_at(parent.score);
            if new.score <= parent.score {
                new = match ties {
                    0 => siblings.parent(),
                    _ => Node { ties, ..parent },
                };
            }
        }
        self.root = new;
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
            assert_eq!(tree.leader.map_or(tree.root.ties as usize, |_| 1), ties);
            assert!((0..list.len()).all(|arm| tree.score(arm) == list[arm]));
        }
    }
}
