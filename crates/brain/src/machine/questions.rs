//! Waits for the person's word on a plan or an action, and for its entry in the audit log.

use std::time::Duration;

use protocol::device::{Reason, Receipt, Report};
use protocol::{Answer, ClientMessage, Outcome, Request, RequestId};

use super::{Awaited, Effect, Machine, Time};
use crate::milestone::{Ending, Milestone, PLAN};
use crate::status::Decision;

/// A no takes effect even if the disk hangs, so its receipt may never come.
const RECEIPT_WITHIN: Duration = Duration::from_secs(2);
const ABOUT_PLANS: &str =
    "This is the model's plan. A yes runs nothing: each action is asked about.";

#[derive(Debug)]
pub(super) struct Question {
    asked: Time,
    decided: Option<(Decision, Time)>,
    receipt: Option<Receipt>,
    /// The order that a yes has made ready to go.
    job: Option<RequestId>,
}

impl Question {
    pub fn is_decided(&self) -> bool {
        self.decided.is_some()
    }

    pub fn deadline(&self) -> Time {
        self.decided.map_or(Time::MAX, |(_, at)| at + RECEIPT_WITHIN)
    }

    pub fn file(&mut self, receipt: Receipt) {
        self.receipt = Some(receipt);
    }
}

impl Machine {
    pub(super) fn put_plan(&mut self, plan: &str) {
        self.pass(Milestone::Planned(plan.to_owned()));
        let request = Request::default()
            .with_origin(self.origin.clone())
            .with_tool(PLAN)
            .with_summary(format!("Plan for {}: {}", self.device.id, self.brief.task))
            .with_detail(format!("{ABOUT_PLANS}\n{plan}"));
        self.put(request.into());
    }

    pub(super) fn put(&mut self, question: ClientMessage) {
        self.send(question);
        let question = Question { asked: self.now, decided: None, receipt: None, job: None };
        self.awaited = Awaited::Person(question);
    }

    /// The answer to a plan.
    pub(super) fn answered(&mut self, answer: &Answer) {
        let (reason, message) = match answer.outcome {
            Outcome::Yes => return self.decide(Decision::Approved),
            Outcome::No | Outcome::HandedBack => (Reason::Denied, "The plan was refused.".into()),
            Outcome::Timeout => (Reason::Timeout, "Nobody answered the plan in time.".into()),
            Outcome::Estop => (Reason::Estop, String::new()),
            other => (Reason::Failed, format!("The plan got no answer: {other}.")),
        };
        self.not_approved(&Report::rejected(reason, message));
    }

    pub(super) fn approved(&mut self, job: RequestId) {
        if let Awaited::Person(question) = &mut self.awaited {
            question.job = Some(job);
            self.decide(Decision::Approved);
        }
    }

    /// An order that has ended before its yes.
    pub(super) fn rejected(&mut self, report: &Report) {
        match (report.job, report.reason) {
            (Some(_), _) => self.not_approved(report),
            // With no job, it failed the gate's check, and nobody was asked.
            (None, Some(Reason::Invalid)) => {
                self.spent.actions -= 1;
                self.refuse(report.message.clone());
            }
            (None, _) => {
                self.awaited = Awaited::Nothing;
                self.end(Ending::after(report));
            }
        }
    }

    fn not_approved(&mut self, report: &Report) {
        self.decide(match report.reason {
            Some(Reason::Denied) => Decision::Denied,
            Some(Reason::Timeout) => Decision::Timeout,
            Some(Reason::Estop) => Decision::Estop,
            _ => Decision::Withdrawn,
        });
        self.end(Ending::after(report));
    }

    fn decide(&mut self, decision: Decision) {
        if let Awaited::Person(question) = &mut self.awaited {
            question.decided.get_or_insert((decision, self.now));
        }
    }

    pub(super) fn settle_question(&mut self) {
        if let Awaited::Person(question) = &self.awaited
            && question.is_decided()
            && (question.receipt.is_some() || self.now >= question.deadline())
        {
            self.conclude_question();
        }
    }

    /// Records how the question ended, and goes on if that was a yes.
    pub(super) fn conclude_question(&mut self) {
        let awaited = std::mem::replace(&mut self.awaited, Awaited::Nothing);
        let Awaited::Person(Question { asked, decided, receipt, job }) = awaited else { return };
        let (decision, at) = decided.unwrap_or((Decision::Withdrawn, self.now));
        let (waited, audit) = (at - asked, receipt.and_then(|receipt| receipt.hash));
        self.spent.waiting += self.now - asked;
        self.pass(Milestone::Decided { decision, waited, audit });
        match job {
            _ if decision != Decision::Approved || !self.is_going() => {}
            Some(job) => {
                self.effects.push(Effect::Commit);
                self.awaited = Awaited::Commit(job);
            }
            None => {
                self.conversation.begin_work(&self.device);
                self.think();
            }
        }
    }
}
