//! The real bridge behind the real broker.

mod check;
#[cfg(target_os = "linux")]
mod freeze;
mod lifetime;
#[cfg(target_os = "linux")]
mod serial;
#[cfg(all(feature = "rigs", target_os = "linux"))]
mod uno;

use std::ffi::OsStr;

use end_to_end::{Broker, Console, Keys, Program, Running, Watch, orders};
use protocol::client::Client;
use protocol::device::{JobStatus, Report};
use protocol::status::Device;

fn start_bridge(console: &Console, spec: impl AsRef<OsStr>) -> Running {
    Running::start(console.command(Program::Bridge).arg(spec), "")
}

/// Waits until there is exactly one device, and it is `so`.
#[track_caller]
fn device(broker: &Broker, what: &str, so: impl Fn(&Device) -> bool) -> Device {
    broker.wait_for(what, |status| matches!(&status.devices[..], [it] if so(it))).devices.remove(0)
}

#[track_caller]
fn online(broker: &Broker) -> Device {
    device(broker, "the device to be online", |it| it.online && !it.state.is_empty())
}

/// A protocol line on its way to the only device.
struct Call(Client);

impl Call {
    fn send(console: &Console, line: &str) -> Self {
        Self(orders::send(console, line))
    }

    #[track_caller]
    fn approved(console: &Console, broker: &mut Broker, line: &str) -> Self {
        let call = Self::send(console, line);
        broker.hold();
        call
    }

    #[track_caller]
    fn result(self) -> Report {
        orders::result(self.0)
    }
}

/// Whatever was sent before this has reached the board once it returns.
#[track_caller]
fn ping(console: &Console) {
    let report = Call::send(console, "PING").result();
    assert_eq!(report.status, JobStatus::Done, "{report:?}");
}
