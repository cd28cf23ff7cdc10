//! The task behind each connection. Nerve's runs on a thread of its own, so that no amount of data
//! delays a stop.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::mem;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use protocol::text;
use serde_json::Value;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, mpsc, watch};
use tokio::task::{JoinSet, yield_now};
use tokio::time::{Instant, sleep_until};

use super::document::Document;
use super::events::{Event, PeerId};
use super::listener::{Caller, Channel, MAX_NERVE_TEXT};
use super::rpc::{self, Close, Incoming};
use super::sample::{Data, Sample};
use super::validation::is_id;
use super::wire::{Frame, Loss, Wire};
use crate::os;

/// Room for an emergency stop that cancels as many calls as a device can have.
const MOST_UNSENT: usize = 256;
/// However fast a device sends, the hub hears of it no more often than this.
const PACE: Duration = Duration::from_millis(20);

/// The hub's way to write to a connection. Dropping it closes the connection.
pub enum Outlet {
    Command(mpsc::Sender<Outgoing>),
    Nerve {
        newest: watch::Sender<Option<Outgoing>>,
        document: watch::Sender<Option<Arc<Document>>>,
    },
}

#[derive(Clone)]
pub enum Outgoing {
    Text(String),
    Close(Close),
}

/// An event, with the connection's outlet if it is the first.
pub type News = (Event, Option<(PeerId, Outlet)>);

/// What a connection's task needs to reach the hub.
#[derive(Clone)]
pub struct HubHandle {
    pub news: mpsc::Sender<News>,
    /// Apart from `news`, which is taken first.
    pub data: mpsc::Sender<Event>,
    pub nerve_thread: Handle,
}

impl HubHandle {
    /// Serves `caller`. Its `place` among the half-open is free once the hub has been told of it.
    pub async fn serve(self, peer: PeerId, caller: Caller, place: OwnedSemaphorePermit) {
        match caller.upgrade().await {
            Ok((channel, socket)) => {
                let thread = match channel {
                    Channel::Command => Handle::current(),
                    Channel::Nerve => self.nerve_thread.clone(),
                };
                thread.spawn(self.converse(peer, channel, Wire::new(socket), place));
            }
            Err(error) => {
                tracing::warn!("turned a caller away: {}", text::line(&error.to_string(), 200));
            }
        }
    }

    async fn converse(
        self,
        peer: PeerId,
        channel: Channel,
        mut wire: Wire,
        place: OwnedSemaphorePermit,
    ) {
        let mut place = Some(place);
        let Err(loss) = match channel {
            Channel::Command => self.carry_commands(peer, &mut wire, &mut place).await,
            Channel::Nerve => self.carry_data(peer, &mut wire, &mut place).await,
        };
        let _ = self.news.send((Event::Lost(peer, loss.cause), None)).await;
        wire.close(loss.close).await;
    }

    async fn carry_commands(
        &self,
        peer: PeerId,
        wire: &mut Wire,
        place: &mut Option<OwnedSemaphorePermit>,
    ) -> Result<Infallible, Loss> {
        let first = incoming(wire.first().await?);
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
        let (outlet, mut outgoing) = mpsc::channel(MOST_UNSENT);
        let dialled = Event::Dialled(peer, first, time);
        let _ = self.news.send((dialled, Some((peer, Outlet::Command(outlet))))).await;
        *place = None;
        let mut heard = None;
        loop {
            tokio::select! {
                biased;
                message = outgoing.recv() => {
                    // A hub that has let go has given up on all that is still queued.
                    write(wire, message.filter(|_| !outgoing.is_closed())).await?;
                }
                Ok(room) = self.news.reserve(), if heard.is_some() => {
                    if let Some(event) = heard.take() {
                        room.send((event, None));
                    }
                }
                frame = wire.next(), if heard.is_none() => {
                    heard = Some(Event::Heard(peer, incoming(frame?)));
                }
            }
        }
    }

    async fn carry_data(
        &self,
        peer: PeerId,
        wire: &mut Wire,
        place: &mut Option<OwnedSemaphorePermit>,
    ) -> Result<Infallible, Loss> {
        let device = greeting(wire.first().await?).ok_or(Loss::closing(Close::BadStart))?;
        let (newest, mut outgoing) = watch::channel(None);
        let (document, declared) = watch::channel(None);
        let outlet = Outlet::Nerve { newest, document };
        let _ = self.news.send((Event::Hello(peer, device), Some((peer, outlet)))).await;
        *place = None;
        let (mut batch, mut next_batch) = (Batch::default(), Instant::now());
        // One at a time, so that a device cannot start any number of decoders.
        let mut decoding = JoinSet::new();
        loop {
            if decoding.is_empty()
                && let Some((_, sample)) = batch.keyframes.pop_first()
            {
                decoding.spawn(sample.decoded());
            }
            let turn = async {
                sleep_until(next_batch).await;
                self.data.reserve().await
            };
            tokio::select! {
                biased;
                changed = outgoing.changed() => {
                    let message = changed.ok().and_then(|()| outgoing.borrow_and_update().clone());
                    write(wire, message).await?;
                }
                Ok(room) = turn, if !batch.newest.is_empty() => {
                    room.send(Event::Sensed(peer, mem::take(&mut batch.newest).into_values().collect()));
                    next_batch = Instant::now() + PACE;
                }
                Some(Ok(sample)) = decoding.join_next() => {
                    batch.newest.insert(sample.source.clone(), sample);
                }
                frame = wire.next() => {
                    let document = declared.borrow().clone();
                    batch.take(frame?, document.as_deref())?;
                    // Another device's manual input may be waiting for this thread.
                    yield_now().await;
                }
            }
        }
    }
}

async fn write(wire: &mut Wire, message: Option<Outgoing>) -> Result<(), Loss> {
    match message {
        Some(Outgoing::Text(text)) => wire.send(text).await,
        Some(Outgoing::Close(close)) => Err(Loss::closing(close)),
        None => Err(Loss::because("the hub has let go of it")),
    }
}

fn incoming(frame: Frame) -> Incoming {
    match frame {
        Frame::Text(text) => Incoming::parse(&text),
        Frame::Binary(_) => Incoming::Faulty(rpc::UNPARSABLE, "this channel takes only text"),
    }
}

fn greeting(frame: Frame) -> Option<String> {
    let Frame::Text(text) = frame else { return None };
    let hello: Value = (text.len() <= MAX_NERVE_TEXT).then(|| text.parse().ok()).flatten()?;
    hello["device"].as_str().filter(|id| hello["type"] == "hello" && is_id(id, 32)).map(Into::into)
}

/// Keeps the newest valid data of each declared source.
#[derive(Default)]
struct Batch {
    newest: BTreeMap<String, Sample>,
    /// The newest of each video source, until it is decoded.
    keyframes: BTreeMap<String, Sample>,
    /// A message whose binary frame is next.
    heading: Option<Data>,
}

impl Batch {
    fn take(&mut self, frame: Frame, document: Option<&Document>) -> Result<(), Loss> {
        let (message, binary) = match (frame, self.heading.take()) {
            (Frame::Binary(bytes), heading) => (heading, Some(bytes)),
            (Frame::Text(text), _) if text.len() > MAX_NERVE_TEXT => {
                return Err(Loss::closing(Close::TooLarge));
            }
            (Frame::Text(text), _) => {
                let mut message = serde_json::from_str::<Data>(&text).ok();
                self.heading = message.take_if(|message| message.bin);
                (message, None)
            }
        };
        let sample = message
            .zip(document)
            .and_then(|(message, of)| Sample::of(message, binary, of, os::now()));
        if let Some(mut sample) = sample {
            let newest =
                if sample.keyframe.is_some() { &mut self.keyframes } else { &mut self.newest };
            newest.remove(&sample.source).into_iter().for_each(|older| sample.succeed(older));
            newest.insert(sample.source.clone(), sample);
        }
        Ok(())
    }
}
