//! Clients of the broker: [`Client`] blocks, and `AsyncClient` needs the `tokio` feature.

#[cfg(feature = "tokio")]
mod asynchronous;
mod blocking;

use std::io;
use std::time::Duration;

#[cfg(feature = "tokio")]
pub use asynchronous::AsyncClient;
pub use blocking::Client;

use crate::device::{Detail, DeviceRequest, Halted, Page, Report};
#[doc(inline)]
pub use crate::transport::Error;
use crate::{
    Answer, ClientMessage, Endpoint, Hello, Origin, PROTOCOL_VERSION, Request, ServerMessage,
    Status, wire,
};

/// How long a healthy broker may take over anything but a question.
pub const REPLY_TIMEOUT: Duration = Duration::from_secs(2);

/// The handshake, without I/O. The greeting rides with the first message, to save a round trip.
#[derive(Debug)]
struct Conversation {
    unsent: Option<Hello>,
    welcomed: bool,
    /// This machine's name, where the broker is on another.
    machine: Option<String>,
}

impl Conversation {
    fn new(endpoint: &Endpoint, client: &str) -> Self {
        let is_forwarded = matches!(endpoint, Endpoint::Forwarded(_));
        let machine =
            is_forwarded.then(|| gethostname::gethostname().to_string_lossy().into_owned());
        Self { unsent: Some(Hello::new(client)), welcomed: false, machine }
    }

    fn outgoing(&mut self, message: &ClientMessage) -> io::Result<Vec<u8>> {
        let line = match &self.machine {
            Some(machine) => wire::encode(&message.clone().sent_from(machine))?,
            None => wire::encode(message)?,
        };
        match self.unsent.take() {
            Some(hello) => Ok([wire::encode(&ClientMessage::Hello(hello))?, line].concat()),
            None => Ok(line),
        }
    }

    /// The message in `line`, unless it is the broker's half of the handshake, or is news of a
    /// kind that this release does not know.
    fn incoming(&mut self, line: Option<Vec<u8>>) -> Result<Option<ServerMessage>, Error> {
        match serde_json::from_slice(&line.ok_or(Error::Closed)?).map_err(|_| Error::Unexpected)? {
            ServerMessage::Error(refusal) => Err(refusal.into()),
            ServerMessage::Welcome(it) if it.protocol != PROTOCOL_VERSION => Err(Error::Unexpected),
            ServerMessage::Welcome(_) => {
                self.welcomed = true;
                Ok(None)
            }
            ServerMessage::Unknown if self.welcomed => Ok(None),
            message if self.welcomed => Ok(Some(message)),
            _ => Err(Error::Unexpected),
        }
    }
}

impl From<Request> for ClientMessage {
    fn from(request: Request) -> Self {
        Self::Ask(Box::new(request.displayable()))
    }
}

impl From<DeviceRequest> for ClientMessage {
    fn from(request: DeviceRequest) -> Self {
        Self::Device(Box::new(request))
    }
}

impl ClientMessage {
    fn sent_from(mut self, machine: &str) -> Self {
        if let Some(origin) = self.origin_mut() {
            origin.machine = machine.to_owned();
        }
        self
    }

    /// Whose message it is, if it says.
    #[doc(hidden)]
    pub fn origin_mut(&mut self) -> Option<&mut Origin> {
        match self {
            Self::Ask(request) => Some(&mut request.origin),
            Self::Device(request) => Some(&mut request.origin),
            Self::CallStarted(call) => Some(&mut call.origin),
            Self::Turn(turn) => Some(&mut turn.origin),
            Self::Dialog(dialog) => Some(&mut dialog.call.origin),
            Self::Idle(origin) | Self::Lease { origin, .. } => Some(origin),
            _ => None,
        }
    }
}

impl ServerMessage {
    /// The reply to an `ask`.
    pub fn into_answer(self) -> Result<Answer, Error> {
        match self {
            Self::Answer(answer) => Ok(answer),
            _ => Err(Error::Unexpected),
        }
    }

    /// The reply to `status` or `subscribe`.
    pub fn into_status(self) -> Result<Status, Error> {
        match self {
            Self::Status(status) => Ok(*status),
            _ => Err(Error::Unexpected),
        }
    }

    /// The reply to `events`.
    pub fn into_events(self) -> Result<Vec<crate::events::KeyEvent>, Error> {
        match self {
            Self::Events { events } => Ok(events),
            _ => Err(Error::Unexpected),
        }
    }

    /// A reply to `device`.
    pub fn into_report(self) -> Result<Report, Error> {
        match self {
            Self::Report(report) => Ok(*report),
            _ => Err(Error::Unexpected),
        }
    }

    /// The reply to `devices`.
    pub fn into_page(self) -> Result<Page, Error> {
        match self {
            Self::Devices(page) => Ok(page),
            _ => Err(Error::Unexpected),
        }
    }

    /// The reply to `describe`, or the first to `follow`.
    pub fn into_device(self) -> Result<Detail, Error> {
        match self {
            Self::Device(detail) => Ok(*detail),
            _ => Err(Error::Unexpected),
        }
    }

    /// The reply to `halt`.
    pub fn into_halted(self) -> Result<Vec<Halted>, Error> {
        match self {
            Self::Halted { devices } => Ok(devices),
            _ => Err(Error::Unexpected),
        }
    }

    /// The reply to any other message: whether the emergency stop is latched.
    pub fn into_estop(self) -> Result<bool, Error> {
        match self {
            Self::Done { estop } => Ok(estop),
            _ => Err(Error::Unexpected),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_from_a_newer_broker_is_skipped_but_is_no_greeting() {
        let mut conversation = Conversation::new(&Endpoint::Forwarded("desk".into()), "test");
        let mut hear = |line: &str| conversation.incoming(Some(line.into()));
        let news = r#"{"type":"weather","outcome":"yes"}"#;
        assert!(matches!(hear(news), Err(Error::Unexpected)));
        assert_eq!(hear(r#"{"type":"welcome","protocol":1,"release":"9.0.0"}"#).unwrap(), None);
        assert_eq!(hear(news).unwrap(), None);
        assert_eq!(
            hear(r#"{"type":"answer","outcome":"no"}"#).unwrap(),
            Some(ServerMessage::Answer(crate::Outcome::No.into()))
        );
    }
}
