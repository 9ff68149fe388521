//! Noticing when an arm's results change, and probing an arm that has fallen until it recovers.

mod detector;

#[cfg(feature = "serde")]
pub(in crate::bandit) use self::detector::Checkpoint;
pub(in crate::bandit) use self::detector::Detector;
use crate::bandit::in_flight::InFlight;
use crate::bandit::probes::Probes;
use crate::sums::Sums;

#[derive(Clone, Debug)]
pub(in crate::bandit) struct Changes {
    /// By position.
    pub detectors: Vec<Detector>,
    pub probes: Probes,
}

impl Changes {
    pub fn new(arms: usize) -> Self {
        Self {
            detectors: vec![Detector::default(); arms],
            probes: Probes::default(),
        }
    }

    /// Takes in `plays` results of `arm`. If they show a change, it returns the sums of the results
    /// since that.
    #[inline]
    pub fn observe(
        &mut self,
        arm: usize,
        (sums, plays): (Sums, u64),
        in_flight: &InFlight,
    ) -> Option<Sums> {
        let (detector, now) = (&mut self.detectors[arm], in_flight.time());
        let changed = detector.observe(sums, plays, in_flight.counts()[arm]);
        if changed && detector.now.sums.mean() < detector.mean_before {
            self.probes.fell(arm, detector.mean_before, now);
        } else if plays > 0 {
            self.probes
                .observe(arm, sums, (&detector.now.sums, detector.results), now);
        }
        changed.then_some(detector.now.sums)
    }

    pub fn add_arm(&mut self) {
        self.detectors.push(Detector::default());
    }

    pub fn remove_arm(&mut self, arm: usize) {
        self.detectors.swap_remove(arm);
        let last = self.detectors.len();
        let moved = self.probes.replace(last, None);
        self.probes.replace(arm, moved.filter(|_| arm != last));
    }

    /// Restates everything on a wider scale.
    pub fn convert(&mut self, convert: impl Fn(Sums) -> Sums) {
        let convert_mean = |mean| convert(Sums::of(mean)).mean();
        for detector in &mut self.detectors {
            detector.mean_before = convert_mean(detector.mean_before);
            for checkpoint in detector.checkpoints() {
                checkpoint.sums = convert(checkpoint.sums);
            }
        }
        self.probes.convert(convert_mean);
    }
}
