//! Every device that an MQTT server announces.
//!
//! | module | job |
//! |---|---|
//! | [`discovery`] | the model: the devices, their state, and what to publish for a call |
//! | [`hub`] | joins the model to the broker, and follows each [`call`] and [`stop`] |
//! | [`session`] | what one connection has sent, and what the server has yet to acknowledge |
//! | [`driver`], [`dialer`], [`wire`] | the I/O |
//! | [`packet`], [`decoder`] | MQTT 5 and 3.1.1 as bytes |
//!
//! The client is our own, since the usual ones are built to deliver at any cost: they queue and
//! resend across a disconnect, and hang up on a message that is too big.

mod announcements;
mod call;
mod decoder;
mod delivery;
mod dialer;
mod discovery;
mod driver;
mod hub;
mod login;
mod packet;
mod session;
mod stop;
mod wire;

use std::convert::Infallible;

use anyhow::ensure;
use protocol::text;
use support::bridges::Server;

use self::dialer::Dialer;
use self::discovery::Options;
use self::driver::MqttDriver;
use self::hub::Hub;
use crate::config::Config;
use crate::runtime::{Link, drive};

const LONGEST_BASE_TOPIC: usize = 128;

/// Serves every device on `server`. It fails only at the start, on a mistake in the options.
pub async fn serve(config: &Config, server: &Server, link: Link) -> anyhow::Result<Infallible> {
    let dialer = Dialer::new(server, &config.device)?;
    let hub = Hub::new(&config.id, options(server, config)?);
    let driver = MqttDriver { url: server.url(), hub, awaits_room: false };
    Ok(drive(driver, link, async || dialer.dial().await).await)
}

fn options(server: &Server, Config { device, .. }: &Config) -> anyhow::Result<Options> {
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
