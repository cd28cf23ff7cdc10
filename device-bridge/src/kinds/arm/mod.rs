//! An SO-101 arm: six Feetech STS3215 servos on one serial bus.
//!
//! A servo goes to its goal at full speed, and then holds it for as long as it has power. So a move
//! is a series of goals, each a little ahead of where the joint is. **If the bridge dies, the arm
//! stops at the last one. Only the action `limp` ever cuts the torque**, since the arm then falls.
//!
//! | module | job |
//! |---|---|
//! | [`bus`] | the servos' packets and registers |
//! | [`calibration`] | LeRobot's file: what a position is in degrees, and how far a joint may go |
//! | [`controller`], [`motion`] | the logic: rounds on the bus, calls, stops and faults |
//! | [`offer`] | the actions and fields for the broker |
//! | [`driver`] | carries bytes between the controller and a port, or the servos of [`sim`] |

mod bus;
mod calibration;
mod controller;
mod driver;
mod motion;
mod offer;
mod sim;
#[cfg(test)]
mod tests;

use std::convert::Infallible;

use protocol::Home;
use support::bridges::Port;

use self::calibration::Calibration;
use self::sim::Sim;
use super::line::serial::Serial;
use crate::config::Config;
use crate::runtime::Link;

/// As LeRobot names them. Their ids on the bus are 1 to 6.
const JOINTS: [&str; 6] =
    ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"];
const GRIPPER: usize = 5;

/// Serves the arm on `port`, or a simulated one. It fails only on a faulty `--calibration`.
pub async fn serve(
    config: &Config,
    port: Option<&(Port, u32)>,
    home: &Home,
    link: Link,
) -> anyhow::Result<Infallible> {
    let Some((port, baud)) = port else {
        return Ok(driver::serve(config, &Sim, || vec![sim::CALIBRATION], link).await);
    };
    let named = config
        .device
        .calibration
        .as_ref()
        .map(|file| Calibration::read(file.as_ref()))
        .transpose()?;
    let calibrations = || named.map_or_else(Calibration::all_of_lerobot, |named| vec![named]);
    Ok(driver::serve(config, &Serial::new(port, *baud, &config.id, home), calibrations, link).await)
}
