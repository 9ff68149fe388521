//! The calls that a policy passes on to one inside it.

/// Implements the methods of `Policy` by which the field `inner` learns, and is saved.
macro_rules! forward_to_inner {
    () => {
        fn commitment(&self) -> Option<usize> {
            self.inner.commitment()
        }

        fn updated(&mut self, arm: usize, outcome: super::Outcome, posterior: &crate::Posterior) {
            self.inner.updated(arm, outcome, posterior);
        }

        fn revised(&mut self, arms: &[usize], posteriors: &[crate::Posterior]) {
            self.inner.revised(arms, posteriors);
        }

        fn changed(&mut self, change: super::Change, posteriors: &[crate::Posterior]) {
            self.inner.changed(change, posteriors);
        }

        fn name(&self) -> String {
            self.inner.name()
        }

        fn save(&self) -> super::Memory {
            self.inner.save()
        }

        fn load(
            &mut self,
            memory: &super::Memory,
            posteriors: &[crate::Posterior],
        ) -> Result<(), crate::Error> {
            self.inner.load(memory, posteriors)
        }
    };
}

pub(super) use forward_to_inner;
