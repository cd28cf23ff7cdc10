//! Talks to a board line by line, with none of a host's own precautions.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use protocol::text;
use tokio::time::{Instant, timeout_at};

use super::Miss;
use crate::kinds::check_limits::CheckLimits;
use crate::kinds::line::Wire;
use crate::kinds::line::capabilities::Capabilities;
use crate::kinds::line::frame::{Frame, Reader, Reply};
use crate::kinds::line::state::State;

pub const REPLY_WITHIN: Duration = Duration::from_secs(2);
const STOP_WITHIN: Duration = Duration::from_secs(1);
const STOP_REPEAT: Duration = Duration::from_millis(50);
/// How often the console's stop is looked at while the board may be moving.
const LOOK_EVERY: Duration = Duration::from_millis(20);

pub struct Probe<W> {
    wire: W,
    limits: CheckLimits,
    reader: Reader,
    unread: VecDeque<Frame>,
    /// All that the board has sent since [`Self::forget`].
    pub heard: Vec<Frame>,
    /// The least time between two requests, which keeps them under the board's rate.
    pub gap: Duration,
    last_id: u16,
    has_asked_for_motion: bool,
    /// Whether the console has been seen stopped. Clearing that does not resume the check.
    was_stopped: bool,
}

impl<W: Wire> Probe<W> {
    pub fn new(wire: W, limits: CheckLimits) -> Self {
        Self {
            wire,
            limits,
            reader: Reader::default(),
            unread: VecDeque::new(),
            heard: Vec::new(),
            gap: Duration::ZERO,
            last_id: 0,
            has_asked_for_motion: false,
            was_stopped: false,
        }
    }

    pub fn may_move(&self) -> bool {
        self.limits.may_move
    }

    pub fn has_asked_for_motion(&self) -> bool {
        self.has_asked_for_motion
    }

    /// Skips the rule if the person has stopped the console.
    pub fn unless_stopped(&mut self) -> Result<(), Miss> {
        self.was_stopped = self.was_stopped || (self.limits.console_is_stopped)();
        let why = "the console's emergency stop is latched, so no motion and no RESET is sent; \
                   clear it with a hold";
        if self.was_stopped { Err(Miss::Skip(why.into())) } else { Ok(()) }
    }

    pub fn forget(&mut self) {
        self.heard.clear();
    }

    pub fn next_id(&mut self) -> u16 {
        self.last_id = self.last_id % u16::MAX + 1;
        self.last_id
    }

    /// Waits out the [`gap`](Self::gap), and writes `lines` as they are.
    pub async fn write(&mut self, lines: &str) -> Result<(), Miss> {
        self.pause(self.gap).await?;
        self.wire.write(lines.as_bytes()).await.map_err(lost)
    }

    /// Sends `request`, and gives its reply if one comes `within` that time.
    pub async fn try_ask(
        &mut self,
        request: &str,
        within: Duration,
    ) -> Result<Option<Reply>, Miss> {
        let id = self.next_id();
        self.write(&format!("{id} {request}\n")).await?;
        self.reply_to(id, within).await
    }

    pub async fn ask(&mut self, request: &str) -> Result<Reply, Miss> {
        let reply = self.try_ask(request, REPLY_WITHIN).await?;
        reply.ok_or_else(|| Miss::Fail(format!("{request} got no reply")))
    }

    /// Sends a request that must succeed, and gives its payload.
    pub async fn ask_ok(&mut self, request: &str) -> Result<String, Miss> {
        let reply = self.ask(request).await?;
        reply.map_err(|error| Miss::Fail(format!("{request} got ERR {}", text::line(&error, 100))))
    }

    /// The only way to send a request that moves something if the board obeys it.
    pub async fn ask_to_move(&mut self, request: &str) -> Result<Reply, Miss> {
        if !self.limits.may_move {
            return Err(Miss::Skip("it turns the wheels; lift them, and pass --move".into()));
        }
        self.unless_stopped()?;
        self.has_asked_for_motion = true;
        self.ask(request).await
    }

    pub async fn state(&mut self, board: &Capabilities) -> Result<State, Miss> {
        let state = State::parse(&self.ask_ok("STATE").await?, board);
        state.ok_or_else(|| Miss::Fail("STATE lacks a part that DESCRIBE lists".into()))
    }

    /// Repeats `verb` until it is acknowledged, as a host does, and says how long that took.
    pub async fn stop(&mut self, verb: &str) -> Result<Duration, Miss> {
        let (start, first) = (Instant::now(), self.last_id + 1);
        while start.elapsed() < STOP_WITHIN {
            let line = format!("{} {verb}\n", self.next_id());
            self.wire.write(line.as_bytes()).await.map_err(lost)?;
            let until = Instant::now() + STOP_REPEAT;
            while let Some(frame) = self.next_frame(until).await? {
                if matches!(frame, Frame::Reply { id, reply: Ok(_) } if id >= first) {
                    return Ok(start.elapsed());
                }
            }
        }
        Err(Miss::Fail(format!("{verb} was not acknowledged within {STOP_WITHIN:?}")))
    }

    /// The reply with this id, or an error with id 0: the board could not read whose it was.
    pub async fn reply_to(&mut self, id: u16, within: Duration) -> Result<Option<Reply>, Miss> {
        let is_awaited = |frame: &Frame| match frame {
            Frame::Reply { id: answered, reply } => {
                *answered == id || (*answered == 0 && reply.is_err())
            }
            _ => false,
        };
        Ok(match self.wait_for(within, is_awaited).await? {
            Some(Frame::Reply { reply, .. }) => Some(reply),
            _ => None,
        })
    }

    pub async fn pause(&mut self, time: Duration) -> Result<(), Miss> {
        self.wait_for(time, |_| false).await.map(drop)
    }

    /// Listens for a frame. The board is not on the broker, so a stop is passed on from here.
    pub async fn wait_for(
        &mut self,
        within: Duration,
        is_awaited: impl Fn(&Frame) -> bool,
    ) -> Result<Option<Frame>, Miss> {
        let until = Instant::now() + within;
        loop {
            if self.has_asked_for_motion
                && let Err(stopped) = self.unless_stopped()
            {
                self.has_asked_for_motion = false;
                return self.stop("ESTOP").await.and(Err(stopped));
            }
            let next_look = until.min(Instant::now() + LOOK_EVERY);
            while let Some(frame) = self.next_frame(next_look).await? {
                if is_awaited(&frame) {
                    return Ok(Some(frame));
                }
            }
            if next_look == until {
                return Ok(None);
            }
        }
    }

    async fn next_frame(&mut self, until: Instant) -> Result<Option<Frame>, Miss> {
        // A timeout alone never ends a read that is always ready.
        while self.unread.is_empty() && Instant::now() <= until {
            let Ok(bytes) = timeout_at(until, self.wire.read()).await else { break };
            self.unread.extend(self.reader.read(&bytes.map_err(lost)?));
        }
        Ok(self.unread.pop_front().inspect(|frame| self.heard.push(frame.clone())))
    }
}

fn lost(error: io::Error) -> Miss {
    Miss::Fail(format!("the port was lost: {error}"))
}
