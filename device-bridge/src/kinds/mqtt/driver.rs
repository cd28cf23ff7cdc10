//! Carries packets between the server and the [`Hub`].

use std::fmt::Display;
use std::time::Duration;

use protocol::device::bridge::Command;

use super::hub::Hub;
use super::session::Negotiated;
use super::wire::Wire;
use crate::os::{self, Time};
use crate::runtime::{Driver, Link};

pub struct MqttDriver {
    pub url: String,
    pub hub: Hub,
    /// The model has changes that the broker had no room for.
    pub awaits_room: bool,
}

impl Driver for MqttDriver {
    type Connection = (Wire, Negotiated);

    const LONGEST_PAUSE: Duration = Duration::from_secs(5);
    /// A server may let us in only to throw us out, and each login makes it resend the whole home.
    const STEADY_AFTER: Duration = Self::LONGEST_PAUSE;

    fn connected(&mut self, now: Time, (_, negotiated): &Self::Connection) {
        tracing::info!("connected to {} with {}", self.url, negotiated.version);
        self.hub.connect(*negotiated, now);
    }

    fn disconnected(&mut self, _: Time, problem: String) {
        self.hub.disconnect(problem);
    }

    fn command(&mut self, now: Time, commands: Vec<(String, Command)>) {
        self.hub.command(commands, now);
    }

    async fn act(
        &mut self,
        mut connection: Option<&mut Self::Connection>,
        link: &Link,
    ) -> Result<(), String> {
        self.hub.settle(os::now());
        // Commands leave before the changes are worked out, which can take a while in a large
        // home. The subscriptions that those changes need leave after them.
        self.transmit(connection.as_deref_mut()).await?;
        self.awaits_room = self.hub.pass_on_changes(link.room());
        self.transmit(connection).await?;
        self.hub.take_messages().into_iter().for_each(|message| link.send(message));
        Ok(())
    }

    async fn receive(&mut self, (wire, _): &mut Self::Connection) -> Result<(), String> {
        let packets = wire.exchange().await.map_err(|error| self.lost(error))?;
        self.hub.receive(packets, os::now()).map_err(|cause| self.lost(cause))
    }

    fn deadline(&self) -> Time {
        self.hub.deadline().unwrap_or(Time::MAX)
    }

    fn awaits_room(&self) -> bool {
        self.awaits_room
    }
}

impl MqttDriver {
    async fn transmit(
        &mut self,
        connection: Option<&mut (Wire, Negotiated)>,
    ) -> Result<(), String> {
        let Some((wire, _)) = connection else { return Ok(()) };
        let bytes = self.hub.poll_output(os::now()).map_err(|cause| self.lost(cause))?;
        wire.send(bytes).await.map_err(|error| self.lost(error))
    }

    fn lost(&self, cause: impl Display) -> String {
        format!("the MQTT server {} was lost ({cause}); check that it runs", self.url)
    }
}
