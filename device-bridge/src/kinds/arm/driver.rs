//! Carries bytes between the servos' bus and a [`Controller`].

use std::convert::Infallible;
use std::marker::PhantomData;
use std::{io, mem};

use protocol::device::bridge::Command;

use super::calibration::Calibration;
use super::controller::Controller;
use super::offer;
use crate::config::Config;
use crate::kinds::line::{Board, Wire};
use crate::os::{self, Time};
use crate::runtime::{Driver, Event, Link, drive};

/// `calibrations` is asked at each connection, so a new file needs no new bridge.
pub async fn serve(
    config: &Config,
    bus: &impl Board,
    calibrations: impl Fn() -> Vec<Calibration>,
    link: Link,
) -> Infallible {
    let driver =
        ArmDriver { config, controller: Controller::default(), calibrations, wire: PhantomData };
    drive(driver, link, async || bus.open().await).await
}

struct ArmDriver<'a, Calibrations, W> {
    config: &'a Config,
    controller: Controller,
    calibrations: Calibrations,
    wire: PhantomData<W>,
}

impl<Calibrations: Fn() -> Vec<Calibration>, W: Wire> Driver for ArmDriver<'_, Calibrations, W> {
    type Connection = W;

    fn connected(&mut self, _: Time, _: &W) {
        self.controller.calibrations = (self.calibrations)();
    }

    fn disconnected(&mut self, _: Time, problem: String) {
        self.controller.go_offline(problem);
    }

    fn command(&mut self, now: Time, commands: Vec<(String, Command)>) {
        commands.into_iter().for_each(|(_, command)| self.controller.command(now, command));
    }

    async fn act(&mut self, wire: Option<&mut W>, link: &Link) -> Result<(), String> {
        self.controller.advance(os::now(), wire.is_some());
        let output = mem::take(&mut self.controller.output);
        if let Some(wire) = wire.filter(|_| !output.is_empty()) {
            wire.write(&output).await.map_err(lost)?;
        }
        for event in self.controller.events.drain(..) {
            let calibration =
                if let Event::Online(calibration) = event { calibration } else { None };
            let Config { id, spec, .. } = self.config;
            link.publish(id, event, || {
                offer::description(calibration).with_id(id).with_address(spec.address())
            });
        }
        Ok(())
    }

    async fn receive(&mut self, wire: &mut W) -> Result<(), String> {
        let bytes = wire.read().await.map_err(lost)?;
        self.controller.receive(os::now(), &bytes);
        Ok(())
    }

    fn deadline(&self) -> Time {
        self.controller.deadline()
    }
}

fn lost(error: io::Error) -> String {
    format!("its port was lost: {error}; check the cable")
}
