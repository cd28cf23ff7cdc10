//! Several steps on one gesture. All are checked before the question, and each again as it is sent.
//!
//! **Whatever cuts a sequence ends it for good.** The step under way gets its own result, and no later
//! one is sent.

use std::collections::VecDeque;

use protocol::RequestId;
use protocol::device::{DeviceRequest, JobStatus, Order, Reason, Report, Step, Tier, Values};
use serde_json::json;

use super::checked_order::{Plan, STOPPED};
use super::device::Device;
use super::orders::ADOPTED_ALREADY;
use super::{CheckedOrder, Handler};
use crate::machine::ClientId;

/// All their wiring has to fit in one question.
const MAX_WIRING: usize = 28 * 1024;

#[derive(Debug)]
pub(super) struct Sequence {
    pub id: RequestId,
    pub client: ClientId,
    /// The step that has been sent, and has no result yet.
    pub running: Option<RequestId>,
    rest: VecDeque<CheckedOrder>,
    results: Vec<Report>,
    devices: Vec<String>,
    /// Why no more is sent.
    cut: Option<Report>,
}

impl Sequence {
    /// Takes a report on the step under way.
    pub fn hear(&mut self, report: Report) {
        if report.status == JobStatus::Running {
            return;
        }
        if report.status != JobStatus::Done {
            let message =
                format!("Step {} did not complete. {}", self.results.len() + 1, report.message);
            self.cut = Some(
                Report::default()
                    .with_status(report.status)
                    .with_reason(report.reason)
                    .with_message(message),
            );
        }
        self.running = None;
        self.results.push(report);
    }

    pub fn cut(&mut self, why: &Report) {
        self.cut.get_or_insert_with(|| why.clone());
    }

    fn into_report(mut self) -> Report {
        let has_run = self.results.iter().any(|result| result.status != JobStatus::Rejected);
        let is_whole = self.rest.is_empty()
            && self.results.iter().all(|result| result.status == JobStatus::Done);
        let mut report = self.cut.filter(|_| !is_whole).unwrap_or_else(Report::done);
        report.status = match report.status {
            _ if !has_run => JobStatus::Rejected,
            JobStatus::Rejected => JobStatus::Interrupted,
            status => status,
        };
        // Only the last state is given, since 32 of them would flood a model.
        for result in self.results.iter_mut().filter(|result| !result.state.is_empty()) {
            report.state = std::mem::take(&mut result.state);
        }
        let unsent = Report::rejected(report.reason.unwrap_or(Reason::Stop), "It was not sent.");
        self.results
            .extend(self.rest.into_iter().map(|step| unsent.clone().with_device(step.device)));
        let data = Values::from_iter([("steps".to_owned(), json!(self.results))]);
        report.with_job(self.id).with_device(&self.devices[0]).with_data(data)
    }
}

impl Handler<'_> {
    pub(super) fn order_steps(
        &mut self,
        client: ClientId,
        steps: Vec<Step>,
        request: DeviceRequest,
    ) {
        match self.check_steps(client, steps, &request) {
            Ok(steps) if steps.is_empty() => {
                self.report(client, Report::done().with_message(ADOPTED_ALREADY))
            }
            Ok(steps) => {
                let tier = steps.iter().map(|step| step.tier).max().unwrap_or_default();
                let (device, plan) = (steps[0].device.clone(), Plan::Steps(steps));
                let order = CheckedOrder {
                    device,
                    plan,
                    tier,
                    is_leased: false,
                    calls_left: None,
                    resumes: None,
                };
                self.submit(client, order, request);
            }
            Err((reason, why)) => self.report(client, Report::rejected(reason, why)),
        }
    }

    /// It leaves out an adoption that would change nothing.
    fn check_steps(
        &self,
        client: ClientId,
        steps: Vec<Step>,
        request: &DeviceRequest,
    ) -> Result<Vec<CheckedOrder>, (Reason, String)> {
        let invalid = |why: &str| Err((Reason::Invalid, format!("Nothing was sent: {why}.")));
        let adoptions = steps.iter().filter(|step| step.order == Order::Adopt).count();
        if !(1..=Step::MOST).contains(&steps.len()) {
            return invalid(&format!("give 1 to {} steps", Step::MOST));
        } else if request.fence.is_some() {
            return invalid("a lease allows one call at a time");
        } else if adoptions != 0 && adoptions != steps.len() {
            return invalid("adopt the devices first, in an order of its own");
        }
        let (mut checked, mut wiring) = (Vec::new(), 0);
        for (number, Step { device, order, .. }) in (1..).zip(steps) {
            let in_step = |(reason, why): (_, String)| {
                (
                    reason,
                    format!(
                        "Nothing was sent. Step {number}: {}",
                        why.trim_start_matches("Not sent: ")
                    ),
                )
            };
            let named = device.as_deref().or(request.device.as_deref());
            let device =
                self.gate.registry.find(named).map_err(|why| in_step((Reason::Invalid, why)))?;
            let orders = match &order {
                Order::Adopt if device.is_wholly_adopted() => continue,
                Order::Set { values } => super::plan::split(&device.description, values),
                _ => None,
            };
            for order in orders.unwrap_or_else(|| vec![order]) {
                let step = self
                    .check(client, device, &request.clone().with_order(order))
                    .map_err(in_step)?;
                if let Some(why) = bars_step(device, &step.plan) {
                    return Err(in_step((Reason::Invalid, format!("{} {why}.", device.id()))));
                }
                checked.push(step);
            }
            wiring += device.description.wiring.as_ref().map_or(0, String::len);
        }
        match checked.len() {
            count if count > Step::MOST => {
                invalid(&format!("these values make {count} steps; give fewer"))
            }
            _ if adoptions != 0 && wiring > MAX_WIRING => {
                invalid("their wiring is too much to check at once; adopt fewer")
            }
            _ => Ok(checked),
        }
    }

    pub(super) fn begin_sequence(
        &mut self,
        id: RequestId,
        client: ClientId,
        steps: Vec<CheckedOrder>,
    ) {
        let devices = Vec::from_iter(steps.iter().map(|step| step.device.clone()));
        self.report(client, Report::running().with_job(id).with_device(&devices[0]));
        let (rest, results) = (steps.into(), Vec::new());
        self.gate.sequences.push(Sequence {
            id,
            client,
            running: None,
            rest,
            results,
            devices,
            cut: None,
        });
    }

    /// Cuts each sequence that has a step on a device that `is_meant`.
    pub(super) fn cut_sequences(&mut self, is_meant: impl Fn(&str) -> bool, why: &Report) {
        let concerned = |sequence: &&mut Sequence| sequence.devices.iter().any(|id| is_meant(id));
        self.gate.sequences.iter_mut().filter(concerned).for_each(|sequence| sequence.cut(why));
    }

    /// Sends each sequence's next step, or its result. This runs last for each event, so that any stop
    /// in that event has had its say.
    pub fn run_sequences(&mut self) {
        if self.conditions.is_stopped {
            self.cut_sequences(|_| true, &Report::interrupted(Reason::Estop, STOPPED));
        } else if self.conditions.is_paused {
            self.cut_sequences(
                |_| true,
                &Report::interrupted(Reason::NoInput, "The keyboard is paused."),
            );
        }
        while let Some(at) =
            self.gate.sequences.iter().position(|sequence| sequence.running.is_none())
        {
            let sequence = &mut self.gate.sequences[at];
            let client = sequence.client;
            match sequence.cut.is_none().then(|| sequence.rest.pop_front()).flatten() {
                Some(step) => {
                    let id = self.queue.next_id();
                    self.gate.sequences[at].running = Some(id);
                    self.send_step(id, client, step);
                }
                None => {
                    let report = self.gate.sequences.remove(at).into_report();
                    self.report(client, report);
                }
            }
        }
    }

    fn send_step(&mut self, id: RequestId, client: ClientId, step: CheckedOrder) {
        let changed = "The person's rules for it have changed.";
        let refusal = match self.lease_bars(client, &step.device, None) {
            _ if self.is_stricter_now(&step) => Some(Report::rejected(Reason::Denied, changed)),
            Some(why) if step.tier != Tier::Read => Some(Report::rejected(Reason::Busy, why)),
            _ => None,
        };
        let CheckedOrder { device, plan, .. } = step;
        match (refusal, plan) {
            (Some(report), _) => self.report(client, report.with_device(device)),
            (None, Plan::Call(action, checked)) => {
                self.start_job(id, client, device, &action, checked, None)
            }
            (None, Plan::Adopt(fingerprint, names)) => {
                self.adopt(id, client, device, fingerprint, names)
            }
            (None, Plan::Grant(_) | Plan::Steps(_)) => unreachable!("`bars_step` has refused it"),
        }
    }
}

/// Why `plan` cannot share a gesture with others, if it cannot.
fn bars_step(device: &Device, plan: &Plan) -> Option<&'static str> {
    match plan {
        Plan::Call(action, _) if device.description.category_of(action) == "lock" => {
            Some("is a lock, which is never a step; call it alone")
        }
        Plan::Call(action, _) if action.firm || action.cancelled_by_halt => {
            Some("needs a gesture of its own for that; call it alone")
        }
        Plan::Call(..) => None,
        Plan::Adopt(..) if device.description.is_adopted_with_others() => None,
        Plan::Adopt(..) => Some("is more than a light, a fan or a plug; adopt it alone"),
        Plan::Grant(_) | Plan::Steps(_) => Some("cannot be granted in a step"),
    }
}
