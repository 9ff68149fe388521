//! The calls by which an operator changes a running experiment. Each waits for the store, and
//! reaches the other replicas at their next sync.

use std::ops::Range;
use std::time::SystemTime;

use super::definition::gaps::stored_exclusion;
use super::definition::records::Change;
use super::handle::Experiment;
use crate::Error;
use crate::error::require_unit;

impl Experiment {
    /// Adds an arm, with an even share of the traffic at first. Other replicas start to show it
    /// at their next sync, so they must be able to.
    ///
    /// # Errors
    ///
    /// [`Error::DuplicateArm`] or [`Error::RetiredArm`] if the experiment has ever had the name,
    /// [`Error::OutOfRange`] or [`Error::TooManyArms`] past the limits, [`Error::Finished`], and
    /// any error of the store. If the store's reply was lost, the arm may have been added.
    pub fn add_arm(&self, name: impl AsRef<str>) -> Result<(), Error> {
        self.replica
            .change(|_| Change::Add(name.as_ref().to_owned()))
    }

    /// Stops showing an arm, for good. It keeps its results, and its tickets still convert.
    ///
    /// # Errors
    ///
    /// [`Error::UnknownArm`], [`Error::RetiredArm`], [`Error::LastArm`] or [`Error::Finished`];
    /// [`Error::NoControl`] for a control that a guardrail, exposure or a pause needs; and any error
    /// of the store. If the store's reply was lost, the arm may have been retired.
    pub fn retire_arm(&self, name: impl AsRef<str>) -> Result<(), Error> {
        self.replica
            .change(|_| Change::Retire(name.as_ref().to_owned()))
    }

    /// Ends the experiment, for good. Everyone is shown `arm`, by other replicas from their next
    /// sync, and no more views are counted. Conversions of earlier views still count, and the
    /// report and the verdict stay. Finishing again with the same arm does nothing.
    ///
    /// # Errors
    ///
    /// [`Error::UnknownArm`] or [`Error::RetiredArm`], [`Error::Finished`] if it was finished with
    /// another arm, and any error of the store. It is safe to repeat.
    ///
    /// # Examples
    ///
    /// ```
    /// # use multiarm::experiment::{Experiment, MemoryStore};
    /// # let experiment = Experiment::builder("headline", ["a", "b"]).open(MemoryStore::new())?;
    /// experiment.finish("b")?;
    /// assert_eq!(experiment.assign().arm(), "b");
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    pub fn finish(&self, arm: impl AsRef<str>) -> Result<(), Error> {
        self.replica.change(|state| {
            let conclusion = state.results.conclusion(state.journal());
            Change::Finish(arm.as_ref().to_owned(), conclusion)
        })
    }

    /// Lets this `share` of new visitors take part. The others see the control, and are not counted.
    ///
    /// Whoever was in stays in, with their arm, even if the share falls. When it rises, visitors who
    /// were held out join at their next visit, until that share of them is in.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`] unless `share` is from 0 to 1, [`Error::NoControl`],
    /// [`Error::Finished`], and any error of the store. It is safe to repeat.
    ///
    /// # Examples
    ///
    /// ```
    /// # use multiarm::experiment::{Experiment, MemoryStore};
    /// let builder = Experiment::builder("checkout", ["old", "new"]).control("old");
    /// let experiment = builder.exposure(0.05).open(MemoryStore::new())?;
    /// experiment.set_exposure(0.25)?;
    /// assert_eq!(experiment.report().exposure(), 0.25);
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    pub fn set_exposure(&self, share: f64) -> Result<(), Error> {
        require_unit("exposure", share)?;
        self.replica.change(|_| Change::Expose(share))
    }

    /// Shows everyone the control, and counts no more views until [`resume`](Self::resume). Earlier
    /// views still convert.
    ///
    /// # Errors
    ///
    /// [`Error::NoControl`], [`Error::Finished`], and any error of the store. It is safe to repeat.
    ///
    /// # Examples
    ///
    /// ```
    /// # use multiarm::experiment::{Experiment, MemoryStore};
    /// # let builder = Experiment::builder("checkout", ["old", "new"]).control("old");
    /// # let experiment = builder.open(MemoryStore::new())?;
    /// let before = experiment.visit(None);
    /// let cookie = before.ticket().to_string();
    /// experiment.pause()?;
    /// assert_eq!(experiment.visit(Some(&cookie)).arm(), "old");
    /// experiment.resume()?;
    /// assert_eq!(experiment.visit(Some(&cookie)).arm(), before.arm());
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    pub fn pause(&self) -> Result<(), Error> {
        self.replica.change(|_| Change::Pause)
    }

    /// Ends a [`pause`](Self::pause), if there is one. Visitors have their arms again, and those who
    /// first came during it are new.
    ///
    /// # Errors
    ///
    /// [`Error::Finished`], and any error of the store. It is safe to repeat.
    pub fn resume(&self) -> Result<(), Error> {
        self.replica.change(|_| Change::Resume)
    }

    /// Leaves the views of `time` out of the weights, the rates, the guardrails and the verdict, for
    /// good. It goes by whole slots, so up to a period more is left out at each end.
    ///
    /// The time is by the store's clock. It may be long past or yet to come, and the experiment may
    /// be finished. An arm that was stopped on the results of that time gets traffic again. Every
    /// replica reads the experiment's whole history once, as [`history`](Self::history) does.
    ///
    /// The verdict's guarantee holds if the time is chosen for an outside cause, such as an outage,
    /// and not for how the results look.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`] unless the range ends after it starts, and any error of the store. It is
    /// safe to repeat.
    ///
    /// # Examples
    ///
    /// ```
    /// use std::time::{Duration, SystemTime};
    /// # use multiarm::experiment::{Experiment, MemoryStore};
    /// # let experiment = Experiment::builder("headline", ["a", "b"]).open(MemoryStore::new())?;
    /// let now = SystemTime::now();
    /// experiment.exclude(now - Duration::from_secs(7_200)..now)?;
    /// assert_eq!(experiment.report().excluded().len(), 1);
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    pub fn exclude(&self, time: Range<SystemTime>) -> Result<(), Error> {
        let time = stored_exclusion(time)?;
        self.replica.change(|_| Change::Exclude(time.clone()))
    }
}
