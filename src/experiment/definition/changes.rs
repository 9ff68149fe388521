//! Which changes an experiment allows, and what each does to its journal.

use super::journal::{Arm, Finished, Journal, MAX_TIME, Status, Stop};
use super::records::{Change, Conclusion, damaged};
use super::settings::{MAX_ACTIVE_ARMS, MAX_ARMS, check_count, check_name, quoted};
use crate::Error;
use crate::error::require_unit;

impl Journal {
    /// The id of an arm that has not been retired.
    pub fn unretired_id(&self, name: &str) -> Result<u16, Error> {
        check_name(name)?;
        let id = self.id(name)?;
        match self.arms[id].retired {
            Some(_) => Err(Error::RetiredArm { arm: quoted(name) }),
            None => Ok(id as u16),
        }
    }

    /// The control, unless there is none or it has been retired.
    pub fn active_control(&self) -> Option<u16> {
        let is_active = |&id: &u16| self.arms[usize::from(id)].retired.is_none();
        self.settings.control.filter(is_active)
    }

    /// What needs the control to stay, if anything does.
    pub fn control_needed_for(&self) -> Option<&'static str> {
        let uses = [
            (!self.guardrails.is_empty(), "a guardrail"),
            (self.exposure < 1.0, "exposure"),
            (matches!(self.status, Status::Paused { .. }), "pausing"),
        ];
        let mut uses = uses.into_iter();
        uses.find_map(|(is_used, name)| is_used.then_some(name))
    }

    /// Whether `change` has been made already, so that a repeated call can do nothing.
    pub fn has_made(&self, change: &Change) -> bool {
        match (change, &self.status) {
            (Change::Pause, Status::Paused { .. }) | (Change::Resume, Status::Running) => true,
            (Change::Exclude(time), _) => self.exclusions.contains(time),
            (Change::Finish(name, _), Status::Finished(end)) => self.id(name) == Ok(end.arm.into()),
            _ => false,
        }
    }

    /// The ids of the arms that would get traffic after `change`, if it is allowed.
    pub fn active_after(&self, change: &Change) -> Result<Vec<u16>, Error> {
        if let Some(finished) = self.finished()
            && !matches!(change, Change::None | Change::Exclude(_))
        {
            let arm = quoted(&self.arms[usize::from(finished.arm)].name);
            return Err(Error::Finished { arm });
        }
        let need_control =
            |needed_for| (self.active_control()).ok_or(Error::NoControl { needed_for });
        let mut active = self.active();
        match change {
            Change::None | Change::Resume => {}
            Change::Add(name) => {
                match self.unretired_id(name) {
                    Ok(_) => return Err(Error::DuplicateArm { arm: quoted(name) }),
                    Err(Error::UnknownArm { .. }) => {}
                    Err(error) => return Err(error),
                }
                // A stopped arm keeps its place, since it may be restarted.
                let unretired = self.arms.iter().filter(|arm| arm.retired.is_none());
                check_count(unretired.count() + 1, MAX_ACTIVE_ARMS)?;
                check_count(self.arms.len() + 1, MAX_ARMS)?;
                active.push(self.arms.len() as u16);
            }
            Change::Retire(name) => {
                let id = self.unretired_id(name)?;
                if let Some(needed_for) = self.control_needed_for()
                    && self.settings.control == Some(id)
                {
                    return Err(Error::NoControl { needed_for });
                }
                active.retain(|&other| other != id);
                if active.is_empty() {
                    return Err(Error::LastArm { arm: quoted(name) });
                }
            }
            Change::Finish(name, conclusion) => {
                self.unretired_id(name)?;
                if let Some(Conclusion::Winner(arm) | Conclusion::GoodEnough(arm)) = conclusion
                    && !active.contains(arm)
                {
                    return Err(damaged("its verdict names no active arm"));
                }
            }
            Change::Pause => drop(need_control("pausing")?),
            Change::Expose(share) => {
                require_unit("exposure", *share)?;
                need_control("exposure")?;
            }
            Change::Exclude(time) => {
                if time.is_empty() || time.end > MAX_TIME {
                    return Err(damaged("its excluded time is out of range"));
                }
            }
            Change::Stop(name, guardrail) => {
                let id = self.unretired_id(name)?;
                if usize::from(*guardrail) >= self.guardrails.len()
                    || !active.contains(&id)
                    || self.settings.control == Some(id)
                {
                    return Err(damaged("it stops an arm that cannot be stopped"));
                }
                active.retain(|&other| other != id);
            }
            Change::Restart(name) => {
                let id = self.unretired_id(name)?;
                let Err(place) = active.binary_search(&id) else {
                    return Err(damaged("it restarts an arm that is not stopped"));
                };
                active.insert(place, id);
            }
        }
        Ok(active)
    }

    /// Makes a `change` that [`active_after`](Self::active_after) has allowed.
    pub(super) fn make(&mut self, change: Change, time: u64) -> Result<(), Error> {
        match change {
            Change::None => {}
            Change::Add(name) => self.arms.push(Arm::new(name, time)),
            Change::Retire(name) => self.arm_mut(&name)?.retired = Some(time),
            Change::Finish(name, conclusion) => {
                let finished = Finished {
                    time,
                    arm: self.id(&name)? as u16,
                    conclusion,
                    exclusions: self.exclusions.len(),
                };
                self.set_status(Status::Finished(finished), time);
            }
            Change::Pause => self.set_status(Status::Paused { since: time }, time),
            Change::Resume => self.set_status(Status::Running, time),
            Change::Expose(share) => (self.exposure, self.exposure_set) = (share, time),
            Change::Exclude(time) => self.exclusions.push(time),
            Change::Stop(name, guardrail) => {
                let exclusions = self.exclusions.len();
                self.arm_mut(&name)?.stopped = Some(Stop {
                    time,
                    guardrail,
                    exclusions,
                });
            }
            Change::Restart(name) => self.arm_mut(&name)?.stopped = None,
        }
        Ok(())
    }

    fn arm_mut(&mut self, name: &str) -> Result<&mut Arm, Error> {
        let id = self.id(name)?;
        Ok(&mut self.arms[id])
    }

    fn set_status(&mut self, status: Status, time: u64) {
        if let Status::Paused { since } = std::mem::replace(&mut self.status, status) {
            self.pauses.push(since..time);
        }
    }
}
