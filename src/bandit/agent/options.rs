//! The state of a bandit's options.

use super::fade::Fade;
use super::prior_learning::PriorLearning;
use super::scales::Scales;
use crate::bandit::changes::Changes;
use crate::scale::RewardScale;
use crate::sums::Sums;

#[derive(Debug, Default)]
pub(in crate::bandit) struct Options {
    pub scales: Option<Scales>,
    pub fade: Option<Fade>,
    pub changes: Option<Changes>,
    pub prior_learning: Option<PriorLearning>,
}

impl Options {
    pub(super) const NONE: &Self = &Self {
        scales: None,
        fade: None,
        changes: None,
        prior_learning: None,
    };

    pub(super) fn add_arm(&mut self) {
        if let Some(fade) = &mut self.fade {
            fade.add_arm();
        }
        if let Some(changes) = &mut self.changes {
            changes.add_arm();
        }
        if let Some(learning) = &mut self.prior_learning {
            learning.add_arm();
        }
    }

    /// Follows the removal of `arm`, whose position the arm at `last` has taken.
    pub(super) fn remove_arm(&mut self, arm: usize, last: usize) {
        if let Some(fade) = &mut self.fade {
            fade.remove_arm(arm);
        }
        if let Some(changes) = &mut self.changes {
            changes.remove_arm(arm);
        }
        if let Some(learning) = &mut self.prior_learning {
            learning.remove_arm(arm, last);
        }
    }

    /// Restates every sum of rewards on a wider scale.
    pub(super) fn convert(&mut self, wider: &RewardScale, convert: impl Fn(Sums) -> Sums) {
        if let Some(scales) = &mut self.scales {
            scales.support = *wider;
        }
        if let Some(changes) = &mut self.changes {
            changes.convert(&convert);
        }
        if let Some(learning) = &mut self.prior_learning {
            for sums in learning.unfaded.iter_mut().flatten() {
                *sums = convert(*sums);
            }
        }
    }
}
