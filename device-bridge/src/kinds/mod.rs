//! One module for each kind of device.

mod check_limits;
mod line;
pub mod mhs;
mod mqtt;
mod project;
mod ros;

use std::convert::Infallible;

use protocol::{Endpoint, Home};

pub use self::check_limits::CheckLimits;
use self::line::serial::Serial;
use self::line::sim::Sim;
use crate::runtime::{Link, Serves};
use crate::spec::{Kind, Spec};

pub fn serves(spec: &Spec) -> Serves {
    match spec.kind {
        Kind::Sim | Kind::Serial { .. } | Kind::Ros(_) | Kind::Project(_) => Serves::One,
        Kind::Mqtt(_) | Kind::Mhs(_) => Serves::Many,
    }
}

/// Serves the device that `spec` names. It fails only at the start, on a mistake in the options.
pub async fn serve(
    spec: &Spec,
    home: &Home,
    broker: &Endpoint,
    link: Link,
) -> anyhow::Result<Infallible> {
    match &spec.kind {
        Kind::Ros(server) => ros::serve(spec, server, home, broker, link).await,
        Kind::Sim => Ok(line::serve(&Sim::new(spec), &spec.id, link).await),
        Kind::Serial { port, baud } => {
            Ok(line::serve(&Serial::new(port, *baud, &spec.id, home), &spec.id, link).await)
        }
        Kind::Project(folder) => project::serve(spec, folder, home, link).await,
        Kind::Mqtt(server) => mqtt::serve(server, spec, link).await,
        Kind::Mhs(socket) => mhs::serve(spec, socket, link).await,
    }
}

/// Tests the device that `spec` names, and fails if it breaks a rule.
pub async fn check(
    spec: &Spec,
    home: &Home,
    limits: CheckLimits,
    for_mhs: &mhs::check::Options,
) -> anyhow::Result<()> {
    match &spec.kind {
        Kind::Mhs(socket) => mhs::check::run(socket, limits, for_mhs).await,
        _ if *for_mhs != mhs::check::Options::default() => {
            anyhow::bail!("--device, --json and --wait are for mhs:SOCKET; leave them out")
        }
        Kind::Sim => line::check::run(&Sim::new(spec), limits).await,
        Kind::Serial { port, baud } => {
            line::check::run(&Serial::new(port, *baud, &spec.id, home), limits).await
        }
        Kind::Ros(_) | Kind::Mqtt(_) | Kind::Project(_) => {
            anyhow::bail!(
                "`check` tests boards and MHS devices; give sim, a serial port or mhs:SOCKET"
            )
        }
    }
}
