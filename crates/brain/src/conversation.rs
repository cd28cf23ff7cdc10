//! All that the model is told.

use protocol::device::{Description, Values};
use serde_json::{Value, json};

use crate::journal::{Brief, Step};
use crate::milestone::PLAN;
use crate::model::{Call, Reply};
use crate::status::StepState;
use crate::tools::{self, MAX_MS, MAX_SPEED};

const ASK_FOR_PLAN: &str = "Write a short numbered plan in plain words. Do not call a tool yet: the person reads it first.";
const EYES: &str = "\nThe tool look says what its camera sees, and needs no approval.";
const DESCRIBE: &str = "Describe this picture in a few words.";
const ASK_FOR_CALL: &str = "Reply with exactly one tool call. When the task is done, call finish.";

#[derive(Debug, Default)]
pub struct Conversation {
    messages: Vec<Value>,
    /// None until the plan is approved.
    tools: Option<Value>,
    has_camera: bool,
}

impl Conversation {
    pub fn open(brief: &Brief, device: &Description, state: &Values, max_actions: u32) -> Self {
        let mut conversation = Self { has_camera: brief.camera.is_some(), ..Self::default() };
        let eyes = if conversation.has_camera { EYES } else { "" };
        conversation.push("system", &(rules(device, max_actions) + eyes));
        let past = brief.past.as_deref().map(recap).unwrap_or_default();
        let (task, state) = (&brief.task, json!(state));
        let opening = format!("Task: {task}\n\n{past}The state now: {state}\n\n{ASK_FOR_PLAN}");
        conversation.push("user", &opening);
        conversation
    }

    pub fn is_planning(&self) -> bool {
        self.tools.is_none()
    }

    /// The parts of a request that do not depend on the model's options.
    pub fn request(&self) -> Value {
        let mut request = json!({ "messages": self.messages });
        // There is no `tool_choice` or `parallel_tool_calls`, which some servers refuse.
        if let Some(tools) = &self.tools {
            request["tools"] = tools.clone();
        }
        request
    }

    /// Keeps the model's message as it is, but for what strict servers refuse: a call that will get
    /// no result, one with no id, and arguments that are no string.
    pub fn hear(&mut self, reply: &Reply, call: Option<(&Call, &Values)>) {
        let mut message = reply.message.as_object().cloned().unwrap_or_default();
        message.insert("role".into(), "assistant".into());
        message.remove("tool_calls");
        if let Some((call, args)) = call {
            let mut first = reply.message["tool_calls"][0].clone();
            first["id"] = call.id.as_str().into();
            let arguments = &mut first["function"]["arguments"];
            if arguments.as_str().is_none_or(|text| text.trim().is_empty()) {
                *arguments = json!(args).to_string().into();
            }
            message.insert("tool_calls".into(), json!([first]));
        } else if reply.message["content"].is_null() {
            message.insert("content".into(), "".into());
        }
        self.messages.push(message.into());
    }

    pub fn correct(&mut self, fault: &str) {
        let wanted = if self.is_planning() { ASK_FOR_PLAN } else { ASK_FOR_CALL };
        self.push("user", &format!("Nothing was run: {fault}. {wanted}"));
    }

    pub fn begin_work(&mut self, device: &Description) {
        self.tools = Some(tools::schemas(device, self.has_camera));
        self.push("user", &format!("The plan is approved. {ASK_FOR_CALL}"));
    }

    pub fn give_result(&mut self, call_id: &str, result: &Value) {
        let content = result.to_string();
        self.messages.push(json!({ "role": "tool", "tool_call_id": call_id, "content": content }));
    }

    fn push(&mut self, role: &str, content: &str) {
        self.messages.push(json!({ "role": role, "content": content }));
    }
}

/// A request of its own, so that the picture is sent once and not with every later turn.
pub fn about_picture(base64_jpeg: &str) -> Value {
    let picture = json!({ "type": "image_url", "image_url": { "url": format!("data:image/jpeg;base64,{base64_jpeg}") } });
    json!({ "messages": [{ "role": "user", "content": [picture, { "type": "text", "text": DESCRIBE }] }] })
}

fn rules(device: &Description, max_actions: u32) -> String {
    let fields = device.fields.iter().map(|field| {
        let unit = if field.unit.is_empty() { String::new() } else { format!(" ({})", field.unit) };
        format!("\n- {}{unit}: {}", field.name, field.description)
    });
    format!(
        "You operate a small robot, one step at a time. A person approves each action, and their \
         first no ends the task.\n\
         Its actions are drive(left, right, ms), with speeds from -{MAX_SPEED} to {MAX_SPEED} for \
         at most {MAX_MS} ms; servo(index, degrees); and led(index, r, g, b). You may use \
         {max_actions} actions in all. If that is not enough, get as far as you can, and say so.\n\
         After each action you are given the state, which has these fields:{}",
        String::from_iter(fields)
    )
}

fn recap(past: &[Step]) -> String {
    let actions = past.iter().filter(|step| step.tool != PLAN).map(|step| {
        let fate = match step.state {
            StepState::Unknown => "outcome unknown; all, some or none of it may have happened",
            StepState::Observed if step.result.as_deref() == Some("interrupted") => "cut short",
            StepState::Observed => "done",
            _ => "not run",
        };
        format!("- {} {}: {fate}\n", step.tool, step.args)
    });
    let start = past.iter().find(|step| step.tool == PLAN).and_then(|plan| plan.observed.as_ref());
    let start = start.map(|state| format!("The state at its start: {state}\n")).unwrap_or_default();
    format!(
        "An earlier attempt was cut off, and the robot has been halted. Repeat nothing blindly: \
         work out from the state what is left to do.\n{start}{}\n",
        String::from_iter(actions)
    )
}
