//! A ROS 2 robot, through rosbridge.
//!
//! rosbridge acknowledges nothing and reports no errors, so all that is said of the robot comes from
//! its odometry. The [`controller`] holds the logic, and the [`driver`] does its I/O.

mod controller;
mod driver;
mod offer;
mod velocity;
mod wire;

use std::convert::Infallible;

use profiles::Robot;
use protocol::{Endpoint, Home};
use support::bridges::Server;

use self::controller::Controller;
use self::driver::{RosDriver, connect};
use crate::config::Config;
use crate::runtime::{Link, drive};
use crate::tls;

/// Serves the robot behind `server`. It fails only at the start, on a mistake in the options.
pub async fn serve(
    config: &Config,
    server: &Server,
    home: &Home,
    broker: &Endpoint,
    link: Link,
) -> anyhow::Result<Infallible> {
    let named = server.fragment.as_deref().unwrap_or_default();
    let robot = Robot::load(named, &[&config.folder, home.path()])?;
    let tls =
        server.is_secure.then(|| tls::connector(config.device.ca_file.as_deref())).transpose()?;
    // Then the link that can be lost is the broker's, and the zeros do not have to cross it.
    let runs_on_the_robot = server.is_loopback() && !matches!(broker, Endpoint::Local(_));
    let description = offer::description(&robot, runs_on_the_robot)
        .with_id(&config.id)
        .with_address(server.address());
    let driver = RosDriver { description, controller: Controller::new(robot) };
    Ok(drive(driver, link, async || connect(&server.url(), tls.clone()).await).await)
}
