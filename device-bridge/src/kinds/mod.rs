//! One module for each kind of device.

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

pub fn serves(config: &Config) -> Serves {
    match config.spec {
        Spec::Sim(_) | Spec::Serial(..) | Spec::Ros(_) | Spec::Project(_) => Serves::One,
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
        Spec::Ros(_) | Spec::Mqtt(_) | Spec::Project(_) => {
            anyhow::bail!(
                "`check` tests boards and MHS devices; give sim, a serial port or mhs:SOCKET"
            )
        }
    }
}
