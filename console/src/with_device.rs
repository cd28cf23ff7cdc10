//! Gives a command what it needs to work a device: a broker, keys, and the device itself.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use protocol::device::{DeviceRequest, JobStatus, Order, Picture};
use protocol::{ClientMessage, Origin, Request, Status};
use support::bridges::{self, Wanted};
use support::settings::{self, Settings};
use support::{launch, wait};

use crate::broker::Console;
use crate::os;
use crate::output::{plain, say};
use crate::screen::{self, KeyOptions, Progress};

/// Enough for a board that reboots when its port is opened.
const APPEARING: Duration = Duration::from_secs(8);
/// What is no `SPEC` may be the id of a device that starts with the broker.
const APPEARING_BY_ID: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(50);

/// The device that a command works, and the keys that approve it.
#[derive(Debug, clap::Args)]
pub struct OnDevice {
    /// A device to connect, such as sim, or the id of one that is connected [default: the only one]
    #[arg(long, value_name = "SPEC|ID")]
    pub device: Option<String>,
    #[command(flatten)]
    pub device_options: settings::Device,
    #[command(flatten)]
    pub keys: KeyOptions,
}

/// Does `work` beside the screen, where there can be one. It is given the device's id.
pub fn run<T: Send>(
    console: &Console,
    command: &str,
    OnDevice { device, device_options, keys }: &OnDevice,
    work: impl FnOnce(Option<String>, &dyn Progress) -> Result<T> + Send,
) -> Result<T> {
    let target = device.as_ref().map(|name| Target::new(console, &device_options.for_spec(name)));
    let work = |progress: &dyn Progress| {
        progress.tell("Waiting for the device to connect.");
        work(wait_for_device(console, command, target.as_ref(), progress)?, progress)
    };
    if keys.shows_screen() {
        return screen::run_during(console, keys, work)?;
    }
    if console.forwarded().is_none() {
        launch::ensure_broker(&console.home, &keys.broker.to_args())?;
    }
    work(&Printed(os::watch_for_ending().context("cannot handle signals")?))
}

/// Connects the camera `name`, and has the person adopt it unless they have. It gives the camera's
/// id, and what keeps it connected.
pub fn adopted_camera(
    console: &Console,
    name: &str,
    progress: &dyn Progress,
) -> Result<(String, Target)> {
    let target = Target::new(console, &settings::Device::new(name));
    let id = wait_for_device(console, "brain", Some(&target), progress)?.unwrap_or_default();
    let camera = console
        .connect()?
        .call(&ClientMessage::Describe { device: Some(id.clone()) })?
        .into_device()?;
    ensure!(
        camera.description.action(Picture::TAKE).is_some(),
        "{id} is no camera; give --camera camera:SOURCE"
    );
    if camera.status.adopted == Some(false) {
        progress.tell("Hold a yes key to adopt the camera.");
        ask_to_adopt(console, DeviceRequest::new(Order::Adopt).with_device(id.clone()))?;
    }
    Ok((id, target))
}

pub fn ask_to_adopt(console: &Console, request: DeviceRequest) -> Result<()> {
    let origin = Origin::default().with_agent("midi-console");
    let report = wait::for_result(
        console.connect()?,
        request.with_origin(origin).with_timeout(Request::DEFAULT_TIMEOUT),
    )?;
    ensure!(report.status == JobStatus::Done, "not adopted. {}", report.message);
    Ok(())
}

/// What `--device` or `--camera` names.
pub struct Target {
    name: String,
    /// Its bridge and its address, unless the name is known as a device's id.
    bridge: Option<(Wanted, String)>,
}

impl Target {
    fn new(console: &Console, device: &settings::Device) -> Self {
        let name = device.spec.clone();
        let live = console.status().unwrap_or_default().devices;
        let configured = Settings::load(&console.home).unwrap_or_default().devices;
        let is_id = live.iter().any(|live| live.id == name && live.address != name)
            || configured.iter().any(|known| known.name.as_ref() == Some(&name));
        let address = bridges::address(device);
        // It may be shown, and a server's `SPEC` may hold a token.
        let name = if name.contains("://") { address.clone() } else { name };
        Self { bridge: (!is_id).then(|| (console.want(device), address)), name }
    }

    fn find<'a>(&self, status: &'a Status) -> Option<&'a protocol::status::Device> {
        let address = self.bridge.as_ref().map(|(_, address)| address);
        let named = status.devices.iter().find(|device| device.id == self.name);
        named.or_else(|| status.devices.iter().find(|device| Some(&device.address) == address))
    }

    fn problem(&self) -> Option<String> {
        self.bridge.as_ref()?.0.problem()
    }
}

/// Stands in for the screen where there is no terminal. It holds the watch for Ctrl-C.
struct Printed<Watch>(Watch);

impl<Watch: Fn() -> bool> Progress for Printed<Watch> {
    fn tell(&self, news: &str) {
        say!("{}", plain(news));
    }

    fn is_called_off(&self) -> bool {
        self.0()
    }
}

/// Gives the id to ask for. If time runs out, the broker will say what is missing.
fn wait_for_device(
    console: &Console,
    command: &str,
    target: Option<&Target>,
    progress: &dyn Progress,
) -> Result<Option<String>> {
    let started = Instant::now();
    loop {
        let status = console.status()?;
        let found = target.map_or(status.devices.first(), |target| target.find(&status));
        let waited = started.elapsed();
        let is_new_broker = waited < APPEARING_BY_ID;
        if let Some(problem) = target.and_then(Target::problem) {
            ensure!(found.is_some() || is_new_broker, problem);
        }
        ensure!(
            found.is_some() || target.is_some() || is_new_broker,
            "no device is connected; name one, as in `midi-console {command} --device sim`"
        );
        ensure!(!progress.is_called_off(), "{command} did not start: you ended it");
        let has_keys = status.input.is_some() || !is_new_broker;
        if (found.is_some_and(|device| device.online) && has_keys) || waited > APPEARING {
            return Ok(target.map(|target| found.map_or(&target.name, |device| &device.id).clone()));
        }
        thread::sleep(POLL);
    }
}
