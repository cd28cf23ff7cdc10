//! The devices of an MQTT home: a thin shell that does the [`hub`]'s I/O.
//!
//! The client is our own, since the usual ones are built to deliver at any cost: they queue and
//! resend across a disconnect, and hang up on a message that is too big.

mod announcements;
mod call;
mod decoder;
mod delivery;
mod dialer;
mod discovery;
mod hub;
mod login;
mod packet;
mod session;
mod stop;
mod uplink;
mod wire;

use std::convert::Infallible;
use std::iter;

use anyhow::ensure;
use protocol::text;
use support::bridges::Server;
use tokio::task::yield_now;

use self::dialer::Dialer;
use self::discovery::Options;
use self::hub::Hub;
use self::uplink::{Event, Uplink};
use crate::os::{self, Time};
use crate::runtime::Link;
use crate::spec::Spec;

const LONGEST_BASE_TOPIC: usize = 128;

/// Serves every device on `server`. It fails only at the start, on a mistake in the options.
pub async fn serve(server: &Server, spec: &Spec, mut link: Link) -> anyhow::Result<Infallible> {
    let dialer = Dialer::new(server, &spec.device)?;
    let (mut uplink, mut hub) = (Uplink::new(&dialer), Hub::new(&spec.id, options(server, spec)?));
    let lost = |cause: &str| {
        format!("the MQTT server {} was lost ({cause}); check that it runs", server.url())
    };
    let mut has_more = false;
    loop {
        let (deadline, room) = (hub.deadline(), link.until_room());
        let (command, event) = tokio::select! {
            biased;
            command = link.next() => (Some(command), None),
            event = uplink.next() => (None, Some(event)),
            () = room, if has_more => (None, None),
            () = os::sleep_until(deadline.unwrap_or(Time::ZERO)), if deadline.is_some() => (None, None),
        };
        let (now, has_command) = (os::now(), command.is_some());
        let mut health = Ok(());
        match event {
            Some(Event::Connected(negotiated)) => {
                tracing::info!("connected to {} with {}", server.url(), negotiated.version);
                hub.connect(negotiated, now);
            }
            Some(Event::Unreachable(problem)) => hub.disconnect(problem),
            Some(Event::Read(packets)) => {
                health = packets
                    .map_err(|error| error.to_string())
                    .and_then(|packets| hub.receive(packets, now));
            }
            None => {}
        }
        // Before any change is passed on: these were approved for the devices as they were.
        let commands = command.into_iter().chain(iter::from_fn(|| link.next_waiting())).collect();
        hub.command(commands, now);
        hub.settle(now);
        has_more = hub.pass_on_changes(if has_command { 0 } else { link.room() });
        match health.and_then(|()| Ok(hub.poll_output(os::now())?)) {
            Ok(bytes) => uplink.queue(bytes),
            Err(cause) => {
                uplink.hang_up();
                hub.disconnect(lost(&cause));
                hub.settle(now);
                has_more = true;
            }
        }
        hub.take_messages().into_iter().for_each(|message| link.send(message));
        // A flood must leave the runtime its turn, but a command's bytes go first.
        if !has_command {
            yield_now().await;
        }
    }
}

fn options(server: &Server, Spec { device, .. }: &Spec) -> anyhow::Result<Options> {
    let (prefix, zigbee) =
        (device.mqtt_discovery_prefix.as_deref(), device.mqtt_zigbee_topic.as_deref());
    Ok(Options {
        address: server.address(),
        discovery_prefix: base_topic("--mqtt-discovery-prefix", prefix, "homeassistant")?,
        zigbee_topic: base_topic("--mqtt-zigbee-topic", zigbee, "zigbee2mqtt")?,
        all_entities: device.mqtt_all_entities,
    })
}

fn base_topic(option: &str, given: Option<&str>, usual: &str) -> anyhow::Result<String> {
    let topic = given.unwrap_or(usual).trim_end_matches('/');
    let is_plain = !topic.contains(|letter: char| letter.is_control() || "+#".contains(letter));
    ensure!(
        is_plain && (1..=LONGEST_BASE_TOPIC).contains(&topic.len()),
        "{option} cannot be \"{}\"; give a short topic with no wildcard, such as {usual}",
        text::line(topic, 200)
    );
    Ok(topic.into())
}
