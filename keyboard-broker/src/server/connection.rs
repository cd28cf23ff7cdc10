//! What one client may say, and what it is told.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use protocol::device::{JobStatus, MAX_DEVICES};
use protocol::transport::{self, AsyncStream};
use protocol::{
    Answer, ClientMessage, ErrorCode, PROTOCOL_VERSION, RELEASE, Refusal, Request, RequestId,
    ServerMessage, Status, Welcome, text,
};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{Instant, sleep, sleep_until};

use super::stream::{End, Stream};
use crate::engine::Engine;
use crate::machine::{ClientId, Event};
use crate::processes::agents::Agents;
use crate::store::audit::{Masked, Source};

/// Subscribers get the newest status at most this often.
const FRAME: Duration = Duration::from_millis(15);
/// A client that asks again and again is slowed once this many entries wait for the log.
const LOG_BEHIND: usize = 16;
const SLOW_DOWN: Duration = Duration::from_millis(100);
/// A client with more unread messages about devices is dropped.
const MAILBOX: usize = 1024;
const QUICKLY_MASKED: usize = 2048;
const MAX_LINE: usize = 200;
const MAX_REASON: usize = 2000;

pub async fn serve(
    engine: Arc<Engine>,
    agents: Arc<Agents>,
    id: ClientId,
    stream: AsyncStream,
    closing: watch::Receiver<()>,
) {
    let (pid, stream) = (transport::client_pid(&stream), Stream::new(stream));
    let mut client = Client {
        engine,
        agents,
        pid,
        id,
        stream,
        name: None,
        answer: None,
        has_asked: false,
        subscription: None,
        mailbox: None,
        has_order: false,
    };
    let end = client.converse(closing.clone()).await;
    client.engine.handle(Event::ClientLeft(id));
    if let Err(End::Refused(refusal)) = end {
        let _ = client.stream.queue(&ServerMessage::Error(refusal));
    }
    let _ = client.stream.flush().await;
}

struct Client {
    engine: Arc<Engine>,
    agents: Arc<Agents>,
    /// Its process, as the OS reports it.
    pid: Option<u32>,
    id: ClientId,
    stream: Stream,
    /// What the client calls itself, once it has said hello.
    name: Option<Source>,
    answer: Option<oneshot::Receiver<Answer>>,
    has_asked: bool,
    subscription: Option<Subscription>,
    /// Opened by its first message about devices.
    mailbox: Option<mpsc::Receiver<ServerMessage>>,
    has_order: bool,
}

struct Subscription {
    changes: watch::Receiver<()>,
    sent: Status,
    next_frame: Instant,
}

impl Client {
    async fn converse(&mut self, mut closing: watch::Receiver<()>) -> Result<(), End> {
        loop {
            let reply = tokio::select! {
                biased;
                answer = answered(&mut self.answer) => Some(ServerMessage::Answer(answer)),
                message = delivered(&mut self.mailbox) => Some(self.pass_on(message?)),
                _ = closing.changed() => return Ok(()),
                message = self.stream.receive() => self.act_on(message?).await?,
                status = changed(&mut self.subscription, &self.engine) => Some(ServerMessage::Status(status.into())),
            };
            if let Some(reply) = reply {
                self.stream.queue(&reply)?;
            }
            if !self.stream.has_more_to_answer() {
                self.stream.flush().await?;
                tokio::task::yield_now().await;
            }
        }
    }

    async fn act_on(&mut self, mut message: ClientMessage) -> Result<Option<ServerMessage>, End> {
        let Some(name) = self.name.clone() else {
            return self.greet(message).map(Some);
        };
        if name.client.as_deref() == Some(agents::RELAY) {
            self.find_agent(&mut message).await;
        }
        let engine = &self.engine;
        let done = |event| ServerMessage::Done { estop: engine.handle(event) };
        Ok(Some(match message {
            ClientMessage::Ask(request) => {
                return Ok(self.ask(*request).await.err().map(ServerMessage::Error));
            }
            ClientMessage::Status => ServerMessage::Status(engine.status().into()),
            ClientMessage::Subscribe => ServerMessage::Status(self.subscribe().into()),
            ClientMessage::Deny { id }
            | ClientMessage::Refuse { id, .. }
            | ClientMessage::HandBack { id }
                if !engine.read(|machine, _| machine.is_waiting(id)) =>
            {
                ServerMessage::Error(not_waiting(id))
            }
            ClientMessage::Deny { id } => done(Event::Deny { id, by: name, end_turn: false }),
            ClientMessage::Refuse { id, reason, end_turn } => {
                let reason = Some(masked_line(&reason, MAX_REASON)).filter(|line| !line.is_empty());
                done(Event::Deny { id, by: Source { reason, ..name }, end_turn })
            }
            ClientMessage::Next => done(Event::Next),
            ClientMessage::Pad { number } => done(Event::Pad(number)),
            ClientMessage::Revoke { id: Some(id) }
                if !engine.read(|machine, _| machine.has_grant(id)) =>
            {
                let message = format!("there is no grant {id}; `midi-console status` lists them");
                ServerMessage::Error(Refusal::new(ErrorCode::NotFound, message))
            }
            ClientMessage::Revoke { id } => done(Event::Revoke(Source { grant: id, ..name })),
            ClientMessage::Turn(mut turn) => {
                turn.origin = turn.origin.displayable();
                turn.line = masked_line(&turn.line, MAX_LINE);
                for label in [&mut turn.branch, &mut turn.pane] {
                    *label = text::line(label, MAX_LINE);
                }
                done(Event::Turn(turn))
            }
            ClientMessage::Dialog(mut dialog) => {
                dialog.call = dialog.call.displayable();
                dialog.summary = masked_line(&dialog.summary, MAX_LINE);
                done(Event::Dialog(self.id, dialog))
            }
            ClientMessage::HandBack { id } => done(Event::HandBack(id, name)),
            ClientMessage::CallStarted(call) => done(Event::CallStarted(call.displayable().into())),
            ClientMessage::CallsEnded(ended) => done(Event::CallsEnded(ended)),
            ClientMessage::Idle(origin) => done(Event::Idle(origin.displayable().into())),
            ClientMessage::Stop => done(Event::Stop(name)),
            ClientMessage::Pause => done(Event::SetPaused(true)),
            ClientMessage::Resume => done(Event::SetPaused(false)),
            ClientMessage::Borrow => done(Event::Borrow(self.id)),
            ClientMessage::Focus { focused } => done(Event::Focus(self.id, focused)),
            ClientMessage::Events { after } => ServerMessage::Events {
                events: engine.read(|machine, now| machine.events_after(now, after)),
            },
            ClientMessage::Devices(search) => {
                ServerMessage::Devices(engine.read(|machine, _| machine.search(&search)))
            }
            ClientMessage::Describe { device } => {
                let detail = engine.read(|machine, now| machine.describe(now, device.as_deref()));
                detail.map(Box::new).map_or_else(ServerMessage::Error, ServerMessage::Device)
            }
            ClientMessage::Device(_) if self.has_order => {
                let busy = "this connection has an order under way; open one connection for each";
                ServerMessage::Error(Refusal::new(ErrorCode::Invalid, busy))
            }
            ClientMessage::Device(request) => {
                if !request.order.is_stop() {
                    self.wait_for_log().await;
                }
                self.has_order = true;
                return self.post(Event::Order(self.id, request, name));
            }
            ClientMessage::Halt { device } => return self.post(Event::Halt(self.id, device)),
            ClientMessage::Follow { device } => return self.post(Event::Follow(self.id, device)),
            ClientMessage::Lease { device, origin } => {
                return self.post(Event::Lease(self.id, device, origin.displayable().into()));
            }
            ClientMessage::Renew { fence } => return self.post(Event::Renew(self.id, fence)),
            ClientMessage::Go { job } => return self.post(Event::Go(self.id, job)),
            ClientMessage::News { session, ended, expects_more } => {
                done(Event::News(text::line(&session, MAX_LINE), ended, expects_more))
            }
            ClientMessage::AwaitNews { session } => {
                return self.post(Event::AwaitNews(self.id, session));
            }
            ClientMessage::Bridge(message) => {
                self.engine.wait_until_free().await;
                return self.post(Event::Bridge(self.id, message));
            }
            ClientMessage::Hello(_) => return Err(End::invalid("say hello only once")),
            _ => ServerMessage::Error(unsupported()),
        }))
    }

    /// The relay waits for its reply, so until then the kernel can tell who started it.
    async fn find_agent(&self, message: &mut ClientMessage) {
        // A session can be resumed in a second process, which then starts a turn.
        let is_turn = matches!(message, ClientMessage::Turn(_));
        let Some((origin, pid)) = message.origin_mut().zip(self.pid) else { return };
        let is_local = origin.machine.is_empty() && !origin.session.is_empty();
        if !is_local || (!is_turn && self.agents.knows(&origin.session)) {
            return;
        }
        let (agents, origin) = (Arc::clone(&self.agents), origin.clone().displayable());
        let (looked, has_looked) = oneshot::channel::<()>();
        tokio::task::spawn_blocking(move || {
            let is_new = agents.learn(&origin, pid);
            drop(looked);
            if is_new {
                agents.store();
            }
        });
        let _ = has_looked.await;
    }

    fn greet(&mut self, message: ClientMessage) -> Result<ServerMessage, End> {
        let ClientMessage::Hello(hello) = message else {
            return Err(End::invalid(format!(
                r#"begin with {{"type":"hello","protocol":{PROTOCOL_VERSION}}}"#
            )));
        };
        if hello.protocol != PROTOCOL_VERSION {
            let message = format!(
                "this program speaks protocol {}, but the running broker ({RELEASE}) speaks {PROTOCOL_VERSION}; \
                 install the same release of both, then run `midi-console restart`",
                hello.protocol
            );
            return Err(End::Refused(Refusal::new(ErrorCode::Version, message)));
        }
        self.name = Some(Source::client(&hello.client));
        Ok(ServerMessage::Welcome(Welcome::default()))
    }

    async fn ask(&mut self, mut request: Request) -> Result<(), Refusal> {
        let busy = "this connection has a request waiting; open one connection for each";
        if let Some(mistake) = self.answer.as_ref().map(|_| busy).or(request.mistake()) {
            return Err(Refusal::new(ErrorCode::Invalid, mistake));
        }
        self.wait_for_log().await;
        if request.input_sha256.is_empty() {
            request.input_sha256 =
                text::sha256_hex([&*request.summary, &request.detail].join("\0").as_bytes());
        }
        let (request, masked) = mask(request.displayable()).await;
        self.answer = Some(self.engine.ask(self.id, request, masked));
        Ok(())
    }

    async fn wait_for_log(&mut self) {
        let is_behind = self.engine.unlogged.load(Ordering::Relaxed) > LOG_BEHIND;
        if std::mem::replace(&mut self.has_asked, true) && is_behind {
            sleep(SLOW_DOWN).await;
        }
    }

    /// Runs an event whose replies, if it has any, come through the mailbox.
    fn post(&mut self, event: Event) -> Result<Option<ServerMessage>, End> {
        // One stop can be a message for each device of a bridge.
        let room = MAILBOX + if matches!(event, Event::Bridge(..)) { MAX_DEVICES } else { 0 };
        self.mailbox.get_or_insert_with(|| self.engine.open_mailbox(self.id, room));
        self.engine.handle(event);
        Ok(None)
    }

    fn pass_on(&mut self, message: ServerMessage) -> ServerMessage {
        if let ServerMessage::Report(report) = &message {
            self.has_order = report.status == JobStatus::Running;
        }
        message
    }

    fn subscribe(&mut self) -> Status {
        let (changes, status) = (self.engine.watch(), self.engine.status());
        self.subscription =
            Some(Subscription { changes, sent: status.clone(), next_frame: Instant::now() });
        status
    }
}

/// A long text takes milliseconds, which this thread cannot spare: it also carries stops to devices.
async fn mask(request: Request) -> (Request, Masked) {
    let is_long = request.summary.len() + request.detail.len() > QUICKLY_MASKED;
    let work = || {
        let masked = Masked::of(&request);
        (request, masked)
    };
    match is_long {
        true => tokio::task::spawn_blocking(work).await.expect("a panic ends the broker"),
        false => work(),
    }
}

/// The start of `outside`, without secrets. Only a short text is masked, as this thread carries stops.
fn masked_line(outside: &str, max_bytes: usize) -> String {
    let start = String::from_iter(outside.chars().take(QUICKLY_MASKED));
    text::line(support::mask::secrets(&start).trim(), max_bytes)
}

/// The answer to the request that is waiting. Safe to cancel.
async fn answered(waiting: &mut Option<oneshot::Receiver<Answer>>) -> Answer {
    let Some(receiver) = waiting else { return std::future::pending().await };
    let answer = receiver.await.unwrap_or_default();
    *waiting = None;
    answer
}

/// The next message about devices. Safe to cancel.
async fn delivered(
    mailbox: &mut Option<mpsc::Receiver<ServerMessage>>,
) -> Result<ServerMessage, End> {
    let Some(mailbox) = mailbox else { return std::future::pending().await };
    mailbox.recv().await.ok_or(End::Gone)
}

/// The next status that differs from the last one sent. Safe to cancel.
async fn changed(subscription: &mut Option<Subscription>, engine: &Engine) -> Status {
    let Some(subscription) = subscription else { return std::future::pending().await };
    loop {
        sleep_until(subscription.next_frame).await;
        let _ = subscription.changes.changed().await;
        subscription.next_frame = Instant::now() + FRAME;
        let status = engine.status();
        if status != subscription.sent {
            subscription.sent = status.clone();
            return status;
        }
    }
}

fn not_waiting(id: RequestId) -> Refusal {
    Refusal::new(ErrorCode::NotFound, format!("request {id} is not waiting"))
}

fn unsupported() -> Refusal {
    let message = format!(
        "the running broker ({RELEASE}) does not know this message; after an upgrade, run `midi-console restart`"
    );
    Refusal::new(ErrorCode::Unsupported, message)
}
