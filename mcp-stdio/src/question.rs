//! Puts a question to the person: on the keys, or failing that in the client's own dialog.

use protocol::{Answer, Request};
use schemars::JsonSchema;
use serde::Serialize;

use crate::call::dialog::{self, Filled, Style};
use crate::call::{Call, NoResult};
use crate::reason::{Reason, Unanswered};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Keyboard,
    Dialog,
}

/// What every question's result says beside its answer.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Account {
    #[serde(skip_serializing_if = "Option::is_none")]
    answered_by: Option<Source>,
    #[serde(flatten)]
    pub unanswered: Option<Unanswered>,
}

pub struct Reply {
    /// Present when the person said yes or picked something.
    pub answer: Option<Answer>,
    pub account: Account,
}

impl Reply {
    fn new(source: Source, result: Result<Answer, Unanswered>) -> Self {
        let unanswered = result.as_ref().err().cloned();
        let is_answered = unanswered.as_ref().is_none_or(|why| why.reason == Reason::Declined);
        let account = Account { answered_by: is_answered.then_some(source), unanswered };
        Self { answer: result.ok(), account }
    }
}

/// Asks on the keys, and in a dialog if they cannot be used.
pub async fn ask(call: &Call, question: Request) -> Result<Reply, NoResult> {
    let question = question.displayable();
    let dialogs = &call.session.dialogs;
    if let Some(filled) = dialogs.take_response(&call.params, &question) {
        return Ok(from_dialog(call, &question, Ok(filled)).await);
    }

    let reply = ask_keys(call, question.clone()).await;
    let keys_are_out = reply.account.unanswered.as_ref().is_some_and(|why| {
        use Reason::{HandedBack, NoInput, Paused, Unavailable};
        matches!(why.reason, NoInput | Paused | HandedBack | Unavailable)
    });
    if !keys_are_out {
        return Ok(reply);
    }
    match (ensure_not_stopped(call).await, Style::of(&call.context)) {
        (Err(stopped), _) => Ok(Reply::new(Source::Keyboard, Err(stopped))),
        (Ok(()), None) => Ok(reply),
        (Ok(()), Some(Style::Retry)) => {
            Err(NoResult::InputRequired(dialogs.open(question)?.into()))
        }
        (Ok(()), Some(Style::Elicit)) => {
            let filled = dialog::elicit(call, &question).await;
            Ok(from_dialog(call, &question, filled).await)
        }
    }
}

/// Asks on the keys alone.
pub async fn ask_keys(call: &Call, question: Request) -> Reply {
    let broker = &call.session.broker;
    let gesture = gesture_for(&question);
    let asking = async {
        let client = broker.open().await.map_err(Unanswered::unavailable)?;
        let request = question
            .with_origin(call.origin())
            .with_tool(call.params.name.as_ref())
            .with_timeout(call.time_left());
        let answer =
            Unanswered::check(client.ask(request).await.map_err(Unanswered::unavailable)?)?;
        if broker.is_latched_on_disk() { Err(Reason::Estop.into()) } else { Ok(answer) }
    };
    Reply::new(Source::Keyboard, call.wait(gesture, asking).await)
}

fn gesture_for(question: &Request) -> &'static str {
    match question {
        Request { danger: Some(_), .. } => "the keyboard: hold a yes key, or press a black key",
        Request { scale: Some(_), .. } => "the keyboard: move a strip or knob, then tap a yes key",
        Request { any_note: true, .. } => "the keyboard: play any key",
        Request { options, .. } if options.is_empty() => {
            "the keyboard: tap a yes key or a black key"
        }
        Request { .. } => "the keyboard: tap a white key, where C is the first option",
    }
}

/// The stop may have come while the dialog was open.
async fn from_dialog(call: &Call, question: &Request, filled: Result<Filled, Unanswered>) -> Reply {
    let result =
        ensure_not_stopped(call).await.and(filled).and_then(|filled| filled.answer_to(question));
    Reply::new(Source::Dialog, result)
}

async fn ensure_not_stopped(call: &Call) -> Result<(), Unanswered> {
    let checking = async {
        match call.session.broker.is_stopped().await.map_err(Unanswered::unavailable)? {
            true => Err(Reason::Estop.into()),
            false => Ok(()),
        }
    };
    call.wait("the broker", checking).await
}
