//! Turns milestones into spans, named by OpenTelemetry's GenAI conventions.

mod otlp;

use std::time::Duration;

use protocol::device::JobStatus;
use serde_json::{Value, json};

use self::otlp::{Kind, Span};
use crate::ids;
use crate::milestone::{Ending, Milestone, PLAN};
use crate::model::Model;
use crate::status::{Decision, RunStatus};

const AGENT: &str = "brain";
const ESTOP_EVENT: &str = "mac.estop";

#[derive(Debug)]
pub struct Tracer {
    pub trace_id: String,
    /// From the root inwards.
    open: Vec<Span>,
    chat_name: String,
    chat_attributes: Value,
    /// The tool of the step under way.
    tool: String,
    /// The lines of the spans that have just ended.
    ended: String,
}

impl Tracer {
    pub fn new(run: &str, model: &Model, traceparent: Option<&str>) -> Self {
        let (trace_id, parent) = traceparent.and_then(otlp::parse_traceparent).unzip();
        let mut root = Span::start(format!("invoke_agent {AGENT}"), Kind::Internal, parent);
        let common = json!({
            "gen_ai.provider.name": "openai",
            "gen_ai.request.model": model.name(),
            "gen_ai.conversation.id": run,
        });
        root.set(&json!({ "gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": AGENT }));
        root.set(&common);
        let mut chat_attributes = common;
        chat_attributes["gen_ai.operation.name"] = "chat".into();
        chat_attributes["server.address"] = model.host().into();
        Self {
            trace_id: trace_id.unwrap_or_else(ids::random::<16>),
            open: vec![root],
            chat_name: model.name().map_or("chat".into(), |name| format!("chat {name}")),
            chat_attributes,
            tool: String::new(),
            ended: String::new(),
        }
    }

    /// Gives a line for each span that `milestone` ends.
    pub fn follow(&mut self, milestone: &Milestone) -> String {
        match milestone {
            Milestone::Began(device) => self.set(json!({ "mac.device.id": device.id })),
            Milestone::Thinking => {
                self.enter(self.chat_name.clone(), Kind::Client, self.chat_attributes.clone());
            }
            Milestone::Thought(Ok(usage)) => self.leave(json!({
                "gen_ai.response.model": usage.model,
                "gen_ai.response.finish_reasons": usage.finish_reason.as_ref().map(|reason| [reason]),
                "gen_ai.usage.input_tokens": usage.input_tokens,
                "gen_ai.usage.output_tokens": usage.output_tokens,
            })),
            Milestone::Thought(Err(message)) => self.leave_failed("server", message),
            Milestone::Retrying { .. } | Milestone::Saw(_) => {}
            Milestone::Unusable(_) => self.mark("mac.unusable_reply"),
            Milestone::Planned(_) => {
                self.tool = PLAN.into();
                let attributes =
                    json!({ "gen_ai.operation.name": PLAN, "gen_ai.agent.name": AGENT });
                self.enter(format!("{PLAN} {AGENT}"), Kind::Internal, attributes);
            }
            Milestone::Proposed { tool, args, call_id } => {
                self.tool.clone_from(tool);
                let attributes = json!({
                    "gen_ai.operation.name": "execute_tool",
                    "gen_ai.tool.name": tool,
                    "gen_ai.tool.call.id": call_id,
                    "gen_ai.tool.call.arguments": args,
                });
                self.enter(format!("execute_tool {tool}"), Kind::Internal, attributes);
            }
            Milestone::Refused(why) => self.leave_failed("invalid", why),
            Milestone::Decided { decision, waited, audit } => {
                self.approval(*decision, *waited, audit.as_deref());
            }
            Milestone::Sending => {
                self.enter(format!("device.command {}", self.tool), Kind::Client, Value::Null);
            }
            Milestone::Replied(report) => {
                self.set(json!({ "mac.device.status": report.status }));
                match report.status {
                    JobStatus::Done => self.leave(Value::Null),
                    _ => self.leave_after(&Ending::after(report)),
                }
            }
            Milestone::Observing => self.enter("device.observe".into(), Kind::Client, Value::Null),
            Milestone::Observed(state) => {
                self.set(json!({ "mac.device.state": state }));
                while self.open.len() > 1 {
                    self.leave(Value::Null);
                }
            }
            Milestone::Ended(ending) => {
                while self.open.len() > 1 {
                    self.leave_after(ending);
                }
                self.set(json!({ "mac.run.status": ending.status }));
                self.leave_after(ending);
            }
        }
        std::mem::take(&mut self.ended)
    }

    /// It is written only now, since the gate may refuse an order without asking anybody.
    fn approval(&mut self, decision: Decision, waited: Duration, audit: Option<&str>) {
        let asked = self.open.last().map(|step| step.start);
        let attributes = json!({
            "mac.approval.decision": decision,
            "mac.approval.latency_ms": waited.as_millis() as u64,
            "mac.audit.hash": audit,
        });
        self.enter("hitl.approval".into(), Kind::Internal, attributes);
        if let Some((approval, asked)) = self.open.last_mut().zip(asked) {
            approval.start = asked;
        }
        if decision == Decision::Estop {
            self.mark(ESTOP_EVENT);
            self.leave_failed("estop", "The emergency stop.");
        } else {
            self.leave(Value::Null);
        }
        if decision == Decision::Approved && self.tool == PLAN {
            self.leave(Value::Null);
        }
    }

    fn enter(&mut self, name: String, kind: Kind, attributes: Value) {
        let parent = self.open.last().map(|parent| parent.id.clone());
        self.open.push(Span::start(name, kind, parent));
        self.set(attributes);
    }

    fn set(&mut self, attributes: Value) {
        self.open.last_mut().into_iter().for_each(|span| span.set(&attributes));
    }

    fn mark(&mut self, event: &str) {
        self.open.last_mut().into_iter().for_each(|span| span.add_event(event));
    }

    fn leave(&mut self, attributes: Value) {
        self.set(attributes);
        self.ended.extend(self.open.pop().map(|span| span.end(&self.trace_id)));
    }

    fn leave_failed(&mut self, kind: &str, message: &str) {
        self.open.last_mut().into_iter().for_each(|span| span.fail(kind, message));
        self.leave(Value::Null);
    }

    fn leave_after(&mut self, ending: &Ending) {
        if ending.by_estop {
            self.mark(ESTOP_EVENT);
        }
        match ending.status {
            RunStatus::Done => self.leave(Value::Null),
            status => self.leave_failed(&status.to_string(), &ending.message),
        }
    }
}
