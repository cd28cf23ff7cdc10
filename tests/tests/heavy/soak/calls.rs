//! The calls that sessions make. Each has a number in its text, so that its effects can be told apart.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use end_to_end::ClaudeCall;
use fastrand::Rng;
use serde_json::{Value, json};

use super::devices::{DEVICES, ROBOT_MS, drive_text, is_robot, move_text};
use super::history::{END, Needs};
use super::traces::{SECRET, contents_of};

/// The person holds for this command, and so grants it to the session.
pub const CHECK: &str = "cargo test";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Errand {
    Harmless,
    Read,
    Prompt,
    Confirm,
    /// A dangerous command, and then the agent's own prompt for it.
    Push,
    Motion(Needs),
    Bind,
    Supervise,
    /// Prompts that share a rule, with the session's end before the last.
    Check,
    Delete,
    Steps,
    Teleop,
}

impl Errand {
    pub const UNASKED: [Self; 4] =
        [Self::Delete, Self::Harmless, Self::Read, Self::Motion(Needs::Nothing)];
    pub const ASKED: [Self; 12] = [
        Self::Check,
        Self::Steps,
        Self::Teleop,
        Self::Prompt,
        Self::Prompt,
        Self::Confirm,
        Self::Push,
        Self::Motion(Needs::Tap),
        Self::Motion(Needs::Tap),
        Self::Motion(Needs::Hold),
        Self::Bind,
        Self::Supervise,
    ];
}

pub struct Call {
    pub text: String,
    pub needs: Needs,
    pub route: Route,
    /// How long the session waits before it makes this call.
    pub delay: Duration,
    /// What it does next, if this is granted.
    pub sequel: Option<Box<Call>>,
}

pub enum Route {
    Hook(Value),
    Tool(&'static str, Value),
}

impl Call {
    fn new(text: &str, needs: Needs, route: Route) -> Self {
        Self { text: text.into(), needs, route, delay: Duration::ZERO, sequel: None }
    }

    fn then(self, sequel: Self) -> Self {
        Self { sequel: Some(sequel.into()), ..self }
    }
}

pub struct Calls {
    project: PathBuf,
    count: u64,
}

impl Calls {
    pub fn new(project: PathBuf) -> Self {
        Self { project, count: 0 }
    }

    pub fn make(&mut self, errand: Errand, session: &str, random: &mut Rng) -> Call {
        let number = self.number();
        let hook = |command: &str| ClaudeCall {
            session: session.into(),
            ..ClaudeCall::bash(&self.project, command)
        };
        let mut device = |needs| {
            let fitting = Vec::from_iter(DEVICES.iter().filter(|it| it.1 == needs));
            random.choice(fitting).unwrap().0
        };
        match errand {
            Errand::Harmless => {
                let text = format!("echo {number}");
                let echo = hook(&format!("{text} # {SECRET}"));
                let call = |payload| Call::new(&text, Needs::Nothing, Route::Hook(payload));
                call(echo.pre_tool_use()).then(call(echo.post_tool_use()))
            }
            Errand::Read => {
                let read = Route::Tool("read_device", json!({"device": device(Needs::Nothing)}));
                Call::new("a read", Needs::Nothing, read)
            }
            Errand::Prompt => {
                let text = format!("touch file-{number}");
                Call::new(
                    &text,
                    Needs::Tap,
                    Route::Hook(hook(&format!("{text} # {SECRET}")).permission_request()),
                )
            }
            Errand::Check => {
                let [first, second, third] = ["a", "b", "c"].map(|letter| {
                    let text = format!("{CHECK} {letter}{number}");
                    Call::new(&text, Needs::Tap, Route::Hook(hook(&text).permission_request()))
                });
                let end = Call::new(END, Needs::Nothing, Route::Hook(hook("").event("SessionEnd")));
                first.then(second.then(end.then(third)))
            }
            Errand::Delete => {
                let (file, text) = (format!("notes-{number}"), format!("rm notes-{number}"));
                fs::write(self.project.join(&file), contents_of(&file)).unwrap();
                Call::new(&text, Needs::Nothing, Route::Hook(hook(&text).pre_tool_use()))
            }
            Errand::Steps => {
                let steps = [
                    motion("car4", Needs::Hold, number),
                    motion("car5", Needs::Hold, self.number()),
                ];
                let text =
                    format!("2 steps, moving for 0.4 s:\n{}\n{}", steps[0].text, steps[1].text);
                let steps = steps.map(|step| {
                    if let Route::Tool(_, arguments) = step.route { arguments } else { Value::Null }
                });
                Call::new(&text, Needs::Hold, Route::Tool("run_steps", json!({"steps": steps})))
            }
            Errand::Teleop => {
                let start = Route::Tool("teleop_start", json!({"device": "car5"}));
                Call::new("car5: drive it by hand, with the keys", Needs::Hold, start)
            }
            Errand::Confirm => {
                let text = format!("Go on with step {number}?");
                Call::new(&text, Needs::Tap, Route::Tool("ask_confirm", json!({"question": text})))
            }
            Errand::Push => {
                let text = format!("git push origin branch-{number}");
                let push = hook(&text);
                let call = |payload| Call::new(&text, Needs::Hold, Route::Hook(payload));
                call(push.pre_tool_use()).then(call(push.permission_request()))
            }
            Errand::Motion(needs) => motion(device(needs), needs, number),
            Errand::Bind => binding(device(Needs::Hold)),
            Errand::Supervise => self.supervision(device(Needs::Hold)),
        }
    }

    /// Its later motions may come after the person has let go, and then need a hold of their own.
    fn supervision(&mut self, device: &str) -> Call {
        let text =
            format!("{device}: let this client move it for up to 9 s, while you keep a key down");
        let start = Route::Tool("supervise_start", json!({"device": device, "seconds": 9}));
        let motions = [(); 3].map(|()| motion(device, Needs::Hold, self.number()));
        let motions = motions.into_iter().reduce(|later, earlier| earlier.then(later));
        Call::new(&text, Needs::Hold, start).then(motions.unwrap())
    }

    fn number(&mut self) -> u64 {
        self.count += 1;
        self.count
    }
}

fn motion(device: &str, needs: Needs, number: u64) -> Call {
    let (text, tool, args) = if is_robot(device) {
        // Never a whole number, which JSON and Rust would write differently.
        let (speed, turn_rate) =
            ((number % 200 + 1) as f64 / 1e3, (number / 200 * 2 + 1) as f64 / 1e4);
        let args = json!({"speed": speed, "turn_rate": turn_rate, "ms": ROBOT_MS});
        (move_text(device, (speed, turn_rate)), "move", args)
    } else {
        let [left, right, ms] = [number % 180 + 1, number / 180 % 180, number / 180 / 180 + 200];
        let args = json!({"left": left, "right": right, "ms": ms});
        (drive_text(device, [left, right, ms]), "drive", args)
    };
    let arguments = json!({"device": device, "tool": tool, "args": args});
    Call::new(&text, needs, Route::Tool("call_device", arguments))
}

fn binding(device: &str) -> Call {
    let text = format!("{device}: bind mod_wheel to servo index=0, degrees=10 to 170");
    let arguments = json!({"device": device, "control": "mod_wheel", "template": "SERVO 0 {v}"});
    let unbind = Call::new("unbind", Needs::Nothing, Route::Tool("unbind_control", json!({})));
    Call::new(&text, Needs::Hold, Route::Tool("bind_control", arguments))
        .then(Call { delay: Duration::from_secs(8), ..unbind })
}
