//! A folder for each kind of device.
//!
//! | kind | `SPEC` | serves |
//! |---|---|---|
//! | [`mod@line`] | `sim`, `COM5`, `/dev/ttyUSB0` | a board that speaks our line protocol |
//! | [`ros`] | `ws://HOST#ROBOT` | a ROS 2 robot |
//! | [`mqtt`] | `mqtt://HOST` | every device that an MQTT server announces |
//! | [`mhs`] | `mhs:SOCKET` | every Model Hardware Standard device that dials in |
//! | [`arm`] | `arm:PORT`, `arm:sim` | an SO-101 arm |
//! | [`camera`] | `camera:SOURCE` | a webcam or a stream |
//! | [`project`] | `board:FOLDER` | a firmware project, to compile and flash |
//!
//! # Add a device kind
//!
//! 1. Add a variant to [`Spec`], and a line to `Device::SPECS` for the help. The compiler then asks
//!    for its address, which must hold no secret, its usual id, and its arms in this file.
//! 2. Make a folder here, with a `serve` that checks the options and calls
//!    [`drive`](crate::runtime::drive). [`camera`] is the smallest example.
//! 3. In `offer.rs`, describe the device: its actions, their limits and tiers, and which of them
//!    move. The broker's gate checks each call against that before you see it.
//! 4. Put the logic in a type with no I/O and no clock, and test it in virtual time.
//! 5. In `driver.rs`, implement [`Driver`](crate::runtime::Driver) to do its I/O. Never block: the
//!    thread is shared with the broker's connection. Through the [`Link`]:
//!    - register the device, and again when it changes or goes offline;
//!    - accept or reject a call within 2 s, send the state, and then give the call's one result;
//!    - answer a stop within [`stop_patience`](crate::runtime::stop_patience).
//! 6. Never send a motion again after a lost reply or connection. Report it as unknown.
//! 7. Add its `SPEC` to `docs/hardware/bridges.md`, and an end-to-end test.
//!
//! Another way to reach a line-protocol board needs only a [`line::Board`] and a [`line::Wire`].

mod arm;
mod camera;
mod check_limits;
mod line;
pub mod mhs;
mod mqtt;
mod project;
mod ros;

use std::convert::Infallible;

use protocol::{Endpoint, Home};
use support::bridges::Spec;

pub use self::check_limits::CheckLimits;
use self::line::serial::Serial;
use self::line::sim::Sim;
use crate::config::Config;
use crate::runtime::{Link, Serves};

/// Whether `config` names one device or many.
pub fn serves(config: &Config) -> Serves {
    match config.spec {
        Spec::Sim(_) | Spec::Serial(..) | Spec::Ros(_) | Spec::Project(_) => Serves::One,
        Spec::Arm(_) | Spec::Camera(_) => Serves::One,
        Spec::Mqtt(_) | Spec::Mhs(_) => Serves::Many,
    }
}

/// Serves the device that `config` names. It fails only at the start, on a mistake in the options.
pub async fn serve(
    config: &Config,
    home: &Home,
    broker: &Endpoint,
    link: Link,
) -> anyhow::Result<Infallible> {
    match &config.spec {
        Spec::Ros(server) => ros::serve(config, server, home, broker, link).await,
        Spec::Sim(_) => Ok(line::serve(&Sim::new(config), &config.id, link).await),
        Spec::Serial(port, baud) => {
            Ok(line::serve(&Serial::new(port, *baud, &config.id, home), &config.id, link).await)
        }
        Spec::Project(folder) => project::serve(config, folder, home, link).await,
        Spec::Arm(port) => arm::serve(config, port.as_ref(), home, link).await,
        Spec::Camera(source) => camera::serve(config, source, link).await,
        Spec::Mqtt(server) => mqtt::serve(config, server, link).await,
        Spec::Mhs(socket) => mhs::serve(config, socket, link).await,
    }
}

/// Tests the device that `config` names, and fails if it breaks a rule.
pub async fn check(
    config: &Config,
    home: &Home,
    limits: CheckLimits,
    for_mhs: &mhs::check::Options,
) -> anyhow::Result<()> {
    match &config.spec {
        Spec::Mhs(socket) => mhs::check::run(socket, limits, for_mhs).await,
        _ if *for_mhs != mhs::check::Options::default() => {
            anyhow::bail!("--device, --json and --wait are for mhs:SOCKET; leave them out")
        }
        Spec::Sim(_) => line::check::run(&Sim::new(config), limits).await,
        Spec::Serial(port, baud) => {
            line::check::run(&Serial::new(port, *baud, &config.id, home), limits).await
        }
        Spec::Ros(_) | Spec::Mqtt(_) | Spec::Project(_) | Spec::Arm(_) | Spec::Camera(_) => {
            anyhow::bail!(
                "`check` tests boards and MHS devices; give sim, a serial port or mhs:SOCKET"
            )
        }
    }
}
