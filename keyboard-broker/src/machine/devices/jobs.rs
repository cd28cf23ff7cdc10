//! Calls that have been sent. Each gets exactly one result, and none is ever sent again.

use std::time::Duration;

use protocol::device::bridge::{Command, RESPONSE};
use protocol::device::{Action, JobStatus, Reason, Report, Tier};
use protocol::status::{self, Confirmation};
use protocol::{Answer, Outcome, Request, RequestId, text};

use super::arguments::Checked;
use super::device::Device;
use super::{Gate, Handler, registration};
use crate::machine::{ClientId, Time};
use crate::store::budgets::Account;

/// Reads need no approval, so only this limit keeps a client from flooding a bridge with them.
const MAX_PER_DEVICE: usize = 32;
const MAX_DATA: usize = 256 * 1024;
const MAX_MESSAGE: usize = 2048;
const MAX_NOTES: usize = 16;
const MAX_NOTE: usize = 256;
/// For one device, in its status.
const MAX_LISTED: usize = 8;
const LONGEST_PAUSE: Duration = Duration::from_secs(600);
const PROGRESS_EVERY: Duration = Duration::from_millis(100);
pub(super) const STOP_UNCONFIRMED: &str = "the device has not confirmed the stop";

#[derive(Debug)]
pub(super) struct Job {
    pub id: RequestId,
    pub client: ClientId,
    pub device: String,
    pub action: Action,
    /// None if it only controls another call.
    pub checked: Option<Checked>,
    pub is_paused: bool,
    is_accepted: bool,
    /// When its outcome counts as unknown.
    pub due: Time,
    /// The stop that was sent after it.
    pub cut: Option<Cut>,
    /// The budget that it was counted against.
    account: Option<Account>,
    progress: String,
    /// There is progress that its caller has not been told of. It is sent at `quiet_until`.
    has_news: bool,
    quiet_until: Time,
}

impl Job {
    pub fn sent(
        now: Time,
        id: RequestId,
        client: ClientId,
        device: String,
        action: Action,
    ) -> Self {
        Self {
            id,
            client,
            device,
            action,
            checked: None,
            is_paused: false,
            is_accepted: false,
            due: now + RESPONSE,
            cut: None,
            account: None,
            progress: String::new(),
            has_news: false,
            quiet_until: now,
        }
    }

    pub fn next_deadline(&self) -> Time {
        if self.has_news { self.due.min(self.quiet_until) } else { self.due }
    }

    /// Gives it the whole of its time, from `now`.
    fn run_from(&mut self, now: Time) {
        let own = Duration::from_millis(self.action.timeout_ms).min(Request::LONGEST_TIMEOUT);
        self.due = now + RESPONSE + if self.is_paused { LONGEST_PAUSE } else { own };
    }

    fn note_progress(&mut self, now: Time, said: &Report) {
        let is_paused = said.paused && self.action.pausable;
        if is_paused != self.is_paused && self.cut.is_none() {
            (self.is_paused, self.has_news, self.quiet_until) = (is_paused, true, now);
            self.run_from(now);
        }
        if !said.message.is_empty() {
            (self.progress, self.has_news) = (text::line(&said.message, MAX_MESSAGE), true);
        }
    }

    fn running(&self) -> Report {
        self.sign(Report::running().with_paused(self.is_paused).with_message(&self.progress))
    }

    /// Adds the job's id and device, and puts the gate's notes on the arguments before the device's.
    fn sign(&self, mut report: Report) -> Report {
        report.notes.splice(..0, self.checked.iter().flat_map(|checked| checked.notes.clone()));
        report.with_job(self.id).with_device(&self.device)
    }

    /// None for a read, of which there can be many.
    fn status(&self) -> Option<status::Job> {
        let job = status::Job::default().with_id(self.id).with_action(&self.action.name);
        let job = job.with_paused(self.is_paused).with_progress(text::line(&self.progress, 120));
        (self.action.tier != Tier::Read || self.action.moves).then_some(job)
    }
}

/// A stop that was sent while a motion ran. The motion ends when the device answers it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Cut {
    pub stop: u64,
    pub reason: Reason,
}

impl Cut {
    pub fn report(self) -> Report {
        let message = match self.reason {
            Reason::Estop => "The emergency stop ended it. Stop work and tell the person.",
            Reason::Manual => "The person has taken over by hand.",
            Reason::NoInput => "It was halted, because there are no keys to stop it with.",
            _ => "It was halted.",
        };
        Report::interrupted(self.reason, message)
    }
}

impl Gate {
    /// `device`, with its calls that are under way.
    pub(super) fn with_jobs(&self, device: status::Device) -> status::Device {
        let jobs = self.jobs.iter().filter(|job| job.device == device.id);
        let jobs = Vec::from_iter(jobs.filter_map(Job::status).take(MAX_LISTED));
        device.with_jobs(jobs)
    }
}

impl Handler<'_> {
    pub(super) fn start_job(
        &mut self,
        id: RequestId,
        client: ClientId,
        device: String,
        action: &Action,
        checked: Checked,
        account: Option<Account>,
    ) {
        let others = self.gate.jobs.iter().filter(|job| job.device == device).count();
        if action.tier == Tier::Read && others >= MAX_PER_DEVICE {
            let message = format!("{device} has {others} calls running; try again later.");
            return self
                .report(client, Report::rejected(Reason::Busy, message).with_device(device));
        }
        let (name, args) = checked.clone().into_parts();
        self.send_action(&device, action.moves, Command::Run { job: id, action: name, args });
        let job = Job::sent(self.now, id, client, device, action.clone());
        self.gate.jobs.push(Job { checked: Some(checked), account, ..job });
    }

    pub(super) fn is_moving(&self, device: &str) -> bool {
        self.gate.jobs.iter().any(|job| job.device == device && job.action.moves)
    }

    pub(super) fn send_action(&mut self, id: &str, moves: bool, command: Command) {
        // A device that has failed to stop may well refuse the motion, so that warning stays.
        let stop = self.gate.registry.get(id).and_then(|device| device.stop);
        if moves && stop.is_some_and(|stop| stop.confirmation != Confirmation::Unconfirmed) {
            self.forget_stop(id);
        }
        self.command(id, command);
    }

    pub(super) fn hear_report(&mut self, bridge: ClientId, id: RequestId, said: Report) {
        let owner = |job: &Job| self.gate.registry.get(&job.device).and_then(Device::bridge);
        let mut jobs = self.gate.jobs.iter_mut();
        let Some(job) = jobs.find(|job| job.id == id && owner(job) == Some(bridge)) else { return };
        if said.status == JobStatus::Running {
            if !std::mem::replace(&mut job.is_accepted, true) && job.cut.is_none() {
                job.run_from(self.now);
                let (client, report) = (job.client, job.running());
                if job.action.moves {
                    self.forget_stop(&report.device);
                }
                self.report(client, report);
            } else {
                job.note_progress(self.now, &said);
                self.pass_on_progress();
            }
            return;
        }
        let unspent = job.account.take().filter(|_| said.status == JobStatus::Rejected);
        let unspent = unspent.map(|account| (job.device.clone(), account));
        let may_run_on =
            (job.action.moves && said.status == JobStatus::Error).then(|| job.device.clone());
        let notes = said.notes.iter().take(MAX_NOTES).map(|note| text::line(note, MAX_NOTE));
        let report = match (job.cut, said.status) {
            (Some(cut), JobStatus::Interrupted) => cut.report(),
            _ => Report::default()
                .with_notes(Vec::from_iter(notes))
                .with_status(said.status)
                .with_reason(said.reason)
                .with_confirmed(said.confirmed)
                .with_message(text::line(&said.message, MAX_MESSAGE))
                .with_data(registration::displayable(said.data, MAX_DATA).0),
        };
        if let Some((device, account)) = unspent {
            self.refund(&device, account);
        }
        self.end_jobs(|job| (job.id == id).then(|| report.clone()));
        if let Some(device) = may_run_on {
            self.send_stop(&device, Reason::Stop);
        }
    }

    pub(super) fn pass_on_progress(&mut self) {
        let now = self.now;
        let due = self.gate.jobs.iter_mut().filter(|job| job.has_news && job.quiet_until <= now);
        let reports = Vec::from_iter(due.map(|job| {
            (job.has_news, job.quiet_until) = (false, now + PROGRESS_EVERY);
            (job.client, job.running())
        }));
        reports.into_iter().for_each(|(client, report)| self.report(client, report));
    }

    pub(super) fn expire_jobs(&mut self) {
        let now = self.now;
        let cause = |job: &Job| match job {
            Job { cut: Some(_), .. } => STOP_UNCONFIRMED,
            Job { is_accepted: false, .. } => "the bridge did not answer",
            Job { is_paused: true, .. } => "it was paused for 10 minutes",
            Job { .. } => "the device gave no result in time",
        };
        self.give_up_jobs(|job| job.due <= now, cause);
    }

    /// Stops waiting for these calls, and does what can be done to end them.
    pub(super) fn give_up_jobs<'a>(
        &mut self,
        ends: impl Fn(&Job) -> bool,
        cause: impl Fn(&Job) -> &'a str,
    ) {
        for job in Vec::from_iter(self.gate.jobs.extract_if(.., |job| ends(job))) {
            match job.cut {
                Some(_) => {}
                None if job.action.moves => self.send_stop(&job.device, Reason::Stop),
                None => self.command(&job.device, Command::Cancel { job: job.id }),
            }
            self.give_result(&job, Report::unknown(cause(&job)));
        }
    }

    pub(super) fn end_jobs(&mut self, result: impl Fn(&Job) -> Option<Report>) {
        for job in std::mem::take(&mut self.gate.jobs) {
            match result(&job) {
                Some(report) => self.give_result(&job, report),
                None => self.gate.jobs.push(job),
            }
        }
    }

    fn give_result(&mut self, job: &Job, report: Report) {
        let state = self.gate.registry.get(&job.device).map(Device::values).unwrap_or_default();
        self.report(job.client, job.sign(report.with_state(state)));
        let moot = Answer::from(Outcome::Withdrawn).with_note("that call has ended");
        self.end_orders(|order| order.resumes == Some(job.id), moot);
    }
}
