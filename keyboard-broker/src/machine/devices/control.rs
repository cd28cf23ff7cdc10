//! Pauses, resumes and cancels a running call. Only resuming sets anything going, so only that asks.

use protocol::RequestId;
use protocol::device::bridge::Command;
use protocol::device::{Action, DeviceRequest, JobControl, Reason, Report, Tier};

use super::checked_order::Plan;
use super::jobs::Job;
use super::stops::Reply;
use super::{CheckedOrder, Handler};
use crate::machine::ClientId;

/// Allows for a device's own 2 s to reply.
const CONTROL_MS: u64 = 3000;
const TOLD_TO_END: &str =
    "Its bridge was told to end it. The call's own result says whether it did.";

impl Handler<'_> {
    pub(super) fn control(
        &mut self,
        client: ClientId,
        mut target: RequestId,
        how: JobControl,
        request: DeviceRequest,
    ) {
        if how == JobControl::Cancel && self.end_watch(target) {
            return self.report(client, Report::done());
        }
        if let Some(sequence) =
            self.gate.sequences.iter_mut().find(|sequence| sequence.id == target)
        {
            if how == JobControl::Cancel {
                sequence.cut(&Report::interrupted(Reason::Stop, "It was cancelled."));
            }
            target = sequence.running.unwrap_or(target);
        }
        let job = match self.controllable(target, how) {
            Ok(job) => job,
            Err(mistake) => return self.report(client, Report::rejected(Reason::Invalid, mistake)),
        };
        let device = job.device.clone();
        let can_cancel =
            self.gate.registry.get(&device).is_some_and(|device| device.description.cancels_calls);
        match how {
            JobControl::Resume => match self.resumption(client, job, &request) {
                Ok(order) => self.submit(client, order, request),
                Err((reason, why)) => {
                    self.report(client, Report::rejected(reason, why).with_device(device))
                }
            },
            _ if can_cancel || how == JobControl::Pause => {
                let id = self.queue.next_id();
                self.send_control(id, client, device, target, how);
            }
            _ if job.action.moves => self.halt(client, Reply::Report, Some(&device)),
            _ => {
                self.command(&device, Command::Cancel { job: target });
                self.report(client, Report::done().with_device(device).with_message(TOLD_TO_END));
            }
        }
    }

    fn controllable(&self, target: RequestId, how: JobControl) -> Result<&Job, String> {
        let job = self.gate.jobs.iter().find(|job| job.id == target && job.cut.is_none());
        let job = job.ok_or_else(|| format!("Job {target} is not running."))?;
        match how {
            JobControl::Pause if !job.action.pausable => {
                Err(format!("{} cannot be paused; cancel it instead.", job.action.name))
            }
            JobControl::Resume if !job.is_paused => Err(format!("Job {target} is not paused.")),
            _ => Ok(job),
        }
    }

    fn resumption(
        &self,
        client: ClientId,
        job: &Job,
        request: &DeviceRequest,
    ) -> Result<CheckedOrder, (Reason, String)> {
        let gone = || (Reason::Offline, format!("{} has gone.", job.device));
        let (device, checked) =
            self.gate.registry.get(&job.device).zip(job.checked.clone()).ok_or_else(gone)?;
        let order =
            self.apply_rules(client, device, Plan::Call(job.action.clone(), checked), request)?;
        Ok(CheckedOrder { resumes: Some(job.id), calls_left: None, ..order })
    }

    /// The call may have been stopped, or resumed by another, since the question.
    pub(super) fn resume(&mut self, id: RequestId, client: ClientId, target: RequestId) {
        match self.controllable(target, JobControl::Resume).map(|job| job.device.clone()) {
            Ok(device) => self.send_control(id, client, device, target, JobControl::Resume),
            Err(mistake) => {
                self.report(client, Report::rejected(Reason::Invalid, mistake).with_job(id))
            }
        }
    }

    fn send_control(
        &mut self,
        id: RequestId,
        client: ClientId,
        device: String,
        target: RequestId,
        how: JobControl,
    ) {
        self.command(&device, Command::Control { job: id, target, how });
        let control = Action::default().with_tier(Tier::Read).with_timeout_ms(CONTROL_MS);
        self.gate.jobs.push(Job::sent(self.now, id, client, device, control));
    }
}
