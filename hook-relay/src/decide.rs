//! The one decision path, for every agent.
//!
//! Most agents consult the relay twice about a call. Before it runs, a normal call is only announced
//! to the broker, whose reply says whether the stop is latched; a dangerous one waits for a hold. If
//! the agent then raises its own prompt, that goes to the keys too. A dangerous call that gets no
//! answer is `Reply::Unanswered`, which the dialect turns into the agent's own prompt or a denial.
//! Whenever a reply may let the call run, the files that it would destroy are saved first.

use std::io;
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use agents::Dialect;
use agents::hook::{Decider, Moment, OwnTool, Reply, Seen, ToolCall};
use danger::{Kind, Place, Verdict};
use protocol::client::{Error, REPLY_TIMEOUT};
use protocol::session::DialogState;
use protocol::{
    Answer, Call, ClientMessage, Danger, Endpoint, Home, Outcome, Request, ServerMessage, text,
};
use support::mask;
use support::settings::{self, Settings};
use undo::Store;

use crate::link::{self, Link};
use crate::options::Options;
use crate::rescue::{self, CANNOT, Rescue, Saved};
use crate::{action, questions, request};

/// How often to look whether the person has answered in the agent's own dialog.
pub const DIALOG_POLL: Duration = Duration::from_millis(100);
/// After a slower judgement the broker is asked again, since a stop may have come meanwhile.
const FRESH: Duration = Duration::from_millis(2);
const MAX_QUOTED: usize = 200;

const STOPPED: &str = "The emergency stop is latched on the MIDI console. Do not retry or work \
    round it. The person clears it by holding a white right-half key.";
const DENIED: &str = "The person denied this at the MIDI console.";
const DECLINED: &str = "The person declined to answer this at the MIDI console.";
const NAMESAKE: &str = "the tool's MCP server has the console's name, but is not known to come \
    from the person's own settings";
const ASK_OR_HOLD: &str = "The person can approve it in the agent's own prompt, or open \
    `midi-console` and hold a white right-half key when the call is tried again, or run it themselves.";
const ONLY_HOLD: &str = "Do not work round this; tell the person. They can open `midi-console` and \
    hold a white right-half key when the call is tried again, or run it themselves, or run \
    `midi-console off` while they are away from the keyboard.";
const END_TURN: &str = "End your turn now, and wait for the person.";

#[derive(Clone)]
pub struct Relay {
    pub dialect: &'static dyn Dialect,
    pub home: Option<Home>,
    pub endpoint: Option<Endpoint>,
    /// When the wait for a key ends. It counts from the relay's start, as the hook's timeout does.
    pub deadline: Instant,
    has_deadline: bool,
    /// The command line says how long to wait, wherever the request is in the queue.
    has_timeout: bool,
    /// The person has answered in the agent's own dialog.
    is_answered_there: OnceLock<()>,
    force_ask: bool,
    answer_questions: bool,
}

impl Relay {
    pub fn new(options: &Options) -> Self {
        let home = Home::locate(options.home.as_deref()).ok();
        let forwarded = options.socket.clone().map(Endpoint::Forwarded);
        let limit = options.timeout.into_iter().chain(options.deadline).min();
        Self {
            dialect: options.dialect,
            endpoint: forwarded.or_else(|| home.clone().map(Endpoint::Local)),
            home,
            deadline: Instant::now() + limit.unwrap_or(Request::DEFAULT_TIMEOUT),
            has_deadline: options.deadline.is_some(),
            has_timeout: options.timeout.is_some(),
            is_answered_there: OnceLock::new(),
            force_ask: options.force_ask,
            answer_questions: options.answer_questions,
        }
        .speaking(options.dialect)
    }

    /// The same for another agent, once the payload has shown who runs the hook.
    pub fn speaking(self, dialect: &'static dyn Dialect) -> Self {
        let latest = dialect.longest_wait().map(|wait| Instant::now() + wait);
        Self {
            dialect,
            deadline: latest.map_or(self.deadline, |latest| latest.min(self.deadline)),
            ..self
        }
    }

    /// The reply to a call. The broker also hears where that leaves the session.
    pub fn decide(&self, call: &ToolCall) -> Reply {
        let reply = self.route(call);
        let is_put_to_person = call.moment == Moment::Prompt
            || (call.decider == Decider::Questions && self.dialect.asks_with_no_prompt());
        match reply {
            Reply::NoOpinion | Reply::Unanswered(_)
                if is_put_to_person && self.is_answered_there.get().is_none() =>
            {
                self.leave_to_terminal(call)
            }
            // No hook tells of a turn that ends in this way.
            Reply::Stop(_) if self.dialect.can_end_turn() => {
                let idle = ClientMessage::Idle(call.origin.clone().displayable());
                let _ = self.exchange(&idle);
            }
            _ => {}
        }
        reply
    }

    /// Whether the request may wait for as long as the agent's own dialog is open.
    pub fn is_beside_dialog(&self, call: &ToolCall) -> bool {
        self.has_deadline && !self.has_timeout && self.dialect.shows_dialog(call)
    }

    /// Our own tools skip the keys, since the broker gates them itself.
    fn route(&self, call: &ToolCall) -> Reply {
        match (call.decider, call.moment) {
            (Decider::Broker(OwnTool::PassesStop), Moment::Prompt) => Reply::Allow,
            (Decider::Broker(OwnTool::PassesStop), _) => Reply::NoOpinion,
            (Decider::Broker(_), Moment::Prompt) => self.unless_stopped(Reply::Allow),
            (Decider::Broker(_), _) | (Decider::Namesake, Moment::Prompt) => {
                self.unless_stopped(Reply::NoOpinion)
            }
            (Decider::Questions, Moment::Prompt) => self.put_questions(call),
            (Decider::Questions, _) => self.announce(call),
            (Decider::Keys | Decider::Namesake, _) => self.judge(call),
        }
    }

    /// The reply to a call that cannot be judged: as to a dangerous one that nobody answered.
    pub fn unreadable(&self, cause: &str) -> Reply {
        let cause = text::line(cause, MAX_QUOTED);
        let or_approve =
            if self.dialect.can_ask() { "approve it in the agent's own prompt, or " } else { "" };
        self.unless_stopped(Reply::Unanswered(format!(
            "The MIDI console cannot check this call ({cause}). The person can {or_approve}run it themselves."
        )))
    }

    fn judge(&self, call: &ToolCall) -> Reply {
        let (home, is_prompt) = (self.home.as_ref(), call.moment == Moment::Prompt);
        // Announced first, so that the broker wakes and answers while the call is being judged.
        let may_pass = !is_prompt && call.decider == Decider::Keys;
        let announced = may_pass.then(|| send_start(self.connect()?, call));
        let announced_at = Instant::now();

        // A broker on this machine keeps the copy of the settings, which spares each call that work.
        let has_own_broker =
            matches!((&self.endpoint, &announced), (Some(Endpoint::Local(_)), Some(Ok(_))));
        let load = if has_own_broker { Settings::load } else { Settings::load_and_remember };
        let settings = home.map_or_else(|| Ok(Settings::default()), load);
        let force_ask = self.force_ask
            && settings
                .as_ref()
                .map_or(true, |settings| settings.agent(self.dialect.name()).force_ask);
        let place = Place::new(Path::new(&call.origin.project), home);
        let place =
            place.with_rules(home, settings.as_ref()).starting_in(call.shape.folder(&call.input));
        let (verdict, losses) =
            danger::assess(action::of(call.shape, &call.tool, &call.input), &place);
        let store = home.map(|home| Store::of(home, settings.as_ref().ok()));
        let rescue = Rescue { store, losses, place: &place, call };

        // An agent must not use the time that it is off to remove the stop, or to stay off.
        let mut dangers = verdict.iter().flat_map(|verdict| &verdict.findings);
        let may_be_off = !dangers.any(|danger| danger.kind == Kind::Console);
        let is_left_alone = || !force_ask || (may_be_off && self.is_off());
        let is_quiet = may_pass && (verdict.is_none() || is_left_alone());
        let saved = is_quiet.then(|| rescue.save());
        // An agent that is left to its own prompts is not asked about a failure to save either.
        let passes = saved.as_ref().is_some_and(|saved| saved.is_ok() || is_left_alone());
        match announced {
            Some(broker) if passes && announced_at.elapsed() < FRESH => self.hear_of_stop(broker),
            Some(broker) if passes => {
                self.hear_of_stop(broker.and_then(|link| send_start(skip_reply(link)?, call)))
            }
            None if is_prompt && may_be_off && self.is_off() => {
                let _ = rescue.save();
                self.unless_stopped(Reply::NoOpinion)
            }
            announced => {
                let broker = announced.map_or_else(|| self.connect(), |link| skip_reply(link?));
                // With nobody to ask, the files need not be listed twice.
                let outlook = saved.or_else(|| broker.is_ok().then(|| rescue.check()));
                self.ask_and_save(broker, &rescue, verdict, outlook.unwrap_or(Ok(false)))
            }
        }
    }

    /// Asks, and saves the files if the call may then run. `outlook` is what saving should come to.
    fn ask_and_save(
        &self,
        broker: Result<Link, Error>,
        rescue: &Rescue<'_>,
        mut verdict: Option<Verdict>,
        outlook: Saved,
    ) -> Reply {
        let (call, is_prompt) = (rescue.call, rescue.call.moment == Moment::Prompt);
        if outlook.is_err() {
            verdict = Some(Verdict::unsaved(verdict, &rescue.summary()));
        }
        let undo =
            verdict.as_ref().map(|verdict| rescue::in_words(verdict, &outlook)).unwrap_or_default();
        let reply = self.ask(broker, call, verdict.as_ref(), &undo, rescue.place);
        let reply = match (reply, &verdict) {
            (reply @ (Reply::Allow | Reply::NoOpinion), _) => match rescue.save() {
                // The yes was given on a promise that has not been kept.
                failure @ Err(_)
                    if !undo.starts_with(CANNOT) && (reply == Reply::Allow || !is_prompt) =>
                {
                    return self.ask_and_save(self.connect(), rescue, verdict, failure);
                }
                _ => reply,
            },
            (Reply::Unanswered(why), Some(verdict)) if is_prompt || self.can_ask(call) => {
                match rescue::in_words(verdict, &rescue.save()) {
                    undo if undo.is_empty() => Reply::Unanswered(why),
                    undo => Reply::Unanswered(format!("{why} It {undo}.")),
                }
            }
            (reply, _) => return reply,
        };
        // Saving can take seconds, and a stop in that time must still win.
        if rescue.losses.is_empty() { reply } else { self.unless_stopped(reply) }
    }

    /// Whether the agent can put `call` to the person itself.
    fn can_ask(&self, call: &ToolCall) -> bool {
        self.dialect.can_ask() && !matches!(call.moment, Moment::BeforeCommand { .. })
    }

    /// The agent's own dialog is open meanwhile, and takes over if the keys give no answer.
    fn put_questions(&self, call: &ToolCall) -> Reply {
        let is_wanted =
            (self.answer_questions || self.settings().answer_questions) && !self.is_off();
        let questions = self.dialect.questions(call);
        if !is_wanted || questions.is_empty() || !questions.iter().all(questions::fits_the_keys) {
            return self.unless_stopped(Reply::NoOpinion);
        }
        let answers = questions::ask_all(&questions, |text, detail, options| {
            let request =
                request::bare(call).with_summary(text).with_detail(detail).with_options(options);
            match self.connect().and_then(|broker| self.wait_for_answer(broker, call, request)) {
                Ok(Answer { outcome: Outcome::Chosen, choice: Some(number @ 1..), .. }) => {
                    Ok(usize::from(number - 1))
                }
                Ok(answer @ Answer { outcome: Outcome::No, .. }) => Err(denial(DECLINED, &answer)),
                other => Err(self.heed_stop(
                    other.map(|answer| answer.outcome == Outcome::Estop),
                    Reply::NoOpinion,
                )),
            }
        });
        answers.map_or_else(|reply| reply, Reply::Answers)
    }

    fn announce(&self, call: &ToolCall) -> Reply {
        self.hear_of_stop(self.connect().and_then(|broker| send_start(broker, call)))
    }

    /// Reads the reply to [`send_start`].
    fn hear_of_stop(&self, broker: Result<Link, Error>) -> Reply {
        match broker.and_then(|mut link| link.receive(REPLY_TIMEOUT)) {
            // A broker of another release. Its stop may be latched where we cannot see it, so the
            // call must not run. The error says to restart it.
            Err(error @ Error::Refused(_)) if !self.latched_on_disk() => Reply::Deny(format!(
                "The MIDI console cannot check this call ({error}). Tell the person."
            )),
            reply => self.heed_stop(reply.and_then(ServerMessage::into_estop), Reply::NoOpinion),
        }
    }

    fn ask(
        &self,
        broker: Result<Link, Error>,
        call: &ToolCall,
        verdict: Option<&Verdict>,
        undo: &str,
        place: &Place,
    ) -> Reply {
        let ways = if self.can_ask(call) { ASK_OR_HOLD } else { ONLY_HOLD };
        let unanswered = |why: &str| match verdict {
            Some(verdict) => Reply::Unanswered(format!(
                "This call needs the person's approval: {}. The MIDI console gave no answer \
                 ({why}). {ways}",
                in_words(verdict),
            )),
            None if call.decider == Decider::Namesake => Reply::Unanswered(format!(
                "This call needs the person's approval: {NAMESAKE}. The MIDI console gave no \
                 answer ({why})."
            )),
            None => Reply::NoOpinion,
        };
        let mut request = request::judged(call, verdict, place);
        request.danger = request.danger.map(|danger| danger.with_undo(undo));
        let namesake = (call.decider == Decider::Namesake).then_some(NAMESAKE);
        for problem in place.problems().iter().map(String::as_str).chain(namesake) {
            request.detail.insert_str(0, &format!("Warning: {problem}\n\n"));
        }
        let answer = broker.and_then(|broker| self.wait_for_answer(broker, call, request));
        let why = match answer {
            Ok(ref answer @ Answer { outcome, ref note, .. }) => match outcome {
                Outcome::Yes => return Reply::Allow,
                Outcome::Lifted => return Reply::NoOpinion,
                Outcome::No => return denial(DENIED, answer),
                Outcome::Estop => return Reply::Stop(STOPPED.into()),
                Outcome::Withdrawn if call.moment == Moment::Prompt => return Reply::NoOpinion,
                _ if note.is_empty() => outcome.to_string(),
                _ => format!("{outcome}: {note}"),
            },
            Err(Error::NoBroker(_)) => "it is not running".to_owned(),
            Err(error) => error.to_string(),
        };
        if self.latched_on_disk() { Reply::Stop(STOPPED.into()) } else { unanswered(&why) }
    }

    /// While `config.toml` cannot be read, these are the defaults.
    fn settings(&self) -> settings::Agent {
        let settings = self.home.as_ref().and_then(|home| Settings::load(home).ok());
        settings.unwrap_or_default().agent(self.dialect.name())
    }

    /// How long `request` waits once it is at the front, if not until the deadline.
    fn wait_at_front(&self, request: &Request) -> Option<Duration> {
        let chosen =
            self.settings().wait_seconds.map(|seconds| Duration::from_secs(seconds.into()));
        let usual = self.dialect.prompt_timeout().filter(|_| request.danger.is_none());
        let usual = (!request.beside_dialog).then(|| usual.unwrap_or(Request::DEFAULT_TIMEOUT));
        chosen.or(usual).filter(|_| !self.has_timeout)
    }

    /// Returning hangs up, which withdraws a request that still waits.
    fn wait_for_answer(
        &self,
        mut client: Link,
        call: &ToolCall,
        mut request: Request,
    ) -> Result<Answer, Error> {
        let timeout = self.deadline.saturating_duration_since(Instant::now());
        request.prompt_is_first = self.dialect.prompts_first();
        request.beside_dialog = self.is_beside_dialog(call);
        request.wait_ms = self.wait_at_front(&request).map(|wait| wait.as_millis() as u64);
        client.send(&request.with_timeout(timeout).into())?;
        let sent = Instant::now();
        let mut dialog = self.dialect.watch_dialog(call);
        loop {
            match client.receive(DIALOG_POLL) {
                Err(Error::TimedOut) => {}
                // Stopping and continuing the agent's job interrupts the read.
                Err(Error::Io(error)) if error.kind() == io::ErrorKind::Interrupted => {}
                reply => {
                    let answer = reply?.into_answer()?;
                    if answer.outcome == Outcome::Withdrawn {
                        let _ = self.is_answered_there.set(());
                    }
                    return Ok(answer);
                }
            }
            if dialog.as_mut().is_some_and(|dialog| dialog.look() == Seen::Answered) {
                // Hanging up with no word would say that the turn has ended.
                let _ = self.is_answered_there.set(());
                let _ = self.exchange(&request::dialog(call, DialogState::Answered));
                return Ok(Outcome::Withdrawn.into());
            }
            let allowed = if client.is_welcomed() { timeout } else { Duration::ZERO };
            if sent.elapsed() > allowed + REPLY_TIMEOUT {
                return Err(Error::TimedOut);
            }
        }
    }

    fn unless_stopped(&self, reply: Reply) -> Reply {
        let status = self.connect().and_then(|mut client| client.status());
        self.heed_stop(status.map(|status| status.estop), reply)
    }

    fn heed_stop(&self, broker_says: Result<bool, Error>, otherwise: Reply) -> Reply {
        let stopped = broker_says.unwrap_or_else(|_| self.latched_on_disk());
        if stopped { Reply::Stop(STOPPED.into()) } else { otherwise }
    }

    fn latched_on_disk(&self) -> bool {
        link::is_latched_on_disk(self.endpoint.as_ref(), self.home.as_ref())
    }

    pub fn exchange(&self, message: &ClientMessage) -> Result<ServerMessage, Error> {
        self.connect()?.call(message)
    }

    pub fn connect(&self) -> Result<Link, Error> {
        Link::connect(self.endpoint.as_ref(), self.home.as_ref())
    }
}

/// The reply for a no, which starts with `words`.
fn denial(words: &str, Answer { note, end_turn, .. }: &Answer) -> Reply {
    match end_turn {
        true => Reply::Stop(format!("{words} {END_TURN} {note}").trim_end().to_owned()),
        false => Reply::Deny(format!("{words} {note}").trim_end().to_owned()),
    }
}

/// The verdict for the agent's own prompt, where the person may approve the call instead.
fn in_words(verdict: &Verdict) -> String {
    let danger = mask::danger(Danger::from(verdict)).displayable();
    let sentences = danger.each().iter().map(|Danger { part, reason, .. }| {
        let reason = reason.strip_suffix('.').unwrap_or(reason).trim_start_matches("It ");
        format!("`{}` {reason}", text::line(part, MAX_QUOTED))
    });
    let loss = Some(&danger.loss).filter(|loss| !loss.is_empty());
    let loss = loss.map(|loss| format!("would be lost: {loss}"));
    sentences.chain(loss).collect::<Vec<_>>().join("; ")
}

/// Tells the broker that the call is about to run. Its reply says whether the stop is latched.
fn send_start(mut broker: Link, call: &ToolCall) -> Result<Link, Error> {
    let started = Call::default()
        .with_origin(call.origin.clone())
        .with_tool(&call.tool)
        .with_input_sha256(&call.input_sha256)
        .with_id(&call.id);
    broker.send(&ClientMessage::CallStarted(started.displayable())).map(|()| broker)
}

fn skip_reply(mut broker: Link) -> Result<Link, Error> {
    broker.receive(REPLY_TIMEOUT).map(|_| broker)
}
