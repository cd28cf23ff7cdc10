//! A ROS 2 robot, through rosbridge's WebSocket.
//!
//! rosbridge acknowledges nothing and reports no errors, and a robot may keep its last speed for
//! ever. So a drive is a stream of velocities that ends in zeros, and only fresh odometry shows
//! that the robot has moved or stopped.
//!
//! The [`controller`] holds that logic, and the [`driver`] does its I/O in the JSON of [`wire`].
//! [`offer`] turns the robot's profile into actions for the broker.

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
