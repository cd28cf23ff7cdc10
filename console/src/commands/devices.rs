//! `devices`: lists, adopts and forgets devices, with no agent.

use anyhow::{Result, anyhow, bail};
use keyboard_broker::Adoptions;
use protocol::ClientMessage;
use protocol::device::{Description, DeviceRequest, Order, Search, Step};
use protocol::status::Device;
use serde_json::json;

use crate::broker::Console;
use crate::output::{plain, say};
use crate::with_device::ask_to_adopt;

#[derive(Debug, clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Options {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Let agents ask to change these devices
    ///
    /// Lights, fans and plugs share one hold. Any other device takes its own.
    Adopt {
        /// Each device's id or name
        #[arg(required = true, value_name = "ID")]
        devices: Vec<String>,
    },
    /// Make these devices read-only again
    Forget {
        /// Each device's id or name
        #[arg(required = true, value_name = "ID")]
        devices: Vec<String>,
    },
}

pub fn run(console: &Console, options: Options) -> Result<()> {
    match options.action {
        None => list(console, options.json),
        Some(Action::Adopt { devices }) => adopt(console, devices),
        Some(Action::Forget { devices }) => forget(console, &devices),
    }
}

fn list(console: &Console, as_json: bool) -> Result<()> {
    let (mut broker, mut devices) = (console.connect()?, Vec::<Device>::new());
    loop {
        let search = ClientMessage::Devices(Search::default().with_skip(devices.len()));
        let page = broker.call(&search)?.into_page()?;
        let is_last = page.devices.is_empty() || devices.len() + page.devices.len() >= page.total;
        devices.extend(page.devices);
        if is_last {
            break;
        }
    }
    if as_json {
        say!("{}", json!(devices));
        return Ok(());
    }
    for device in &devices {
        let known = device.state.iter().filter(|(_, value)| !value.is_null());
        let state = Vec::from_iter(known.map(|(name, value)| format!("{name}={value}"))).join(" ");
        say!("{}", plain(format!("{}  {state}", crate::words::device(device)).trim_end()));
    }
    match devices.iter().find(|device| device.adopted == Some(false)) {
        _ if devices.is_empty() => {
            say!("No device is connected. To try one, run `midi-console --device sim`.")
        }
        Some(new) => say!("\nTo let agents change one: midi-console devices adopt {}", new.id),
        None => {}
    }
    Ok(())
}

fn adopt(console: &Console, names: Vec<String>) -> Result<()> {
    let (mut together, mut orders) = (Vec::new(), Vec::new());
    for name in names {
        let describe = ClientMessage::Describe { device: Some(name) };
        let device = console.connect()?.call(&describe)?.into_device()?.description;
        match device.is_adopted_with_others() {
            true => together.push(Step::new(Some(device.id), Order::Adopt)),
            false => orders.push(DeviceRequest::new(Order::Adopt).with_device(device.id)),
        }
    }
    let batches = together.chunks(Step::MOST).map(|steps| Order::Steps { steps: steps.to_vec() });
    for request in batches.map(DeviceRequest::new).chain(orders) {
        say!("Check the wiring on the console's screen, and hold a yes key.");
        ask_to_adopt(console, request)?;
    }
    say!("Adopted.");
    Ok(())
}

fn forget(console: &Console, names: &[String]) -> Result<()> {
    if console.forwarded().is_some() {
        bail!("adoptions are kept on the broker's machine; run this there");
    }
    // A device that has gone is known only by its id.
    let described = |name: &String| {
        let describe = ClientMessage::Describe { device: Some(name.clone()) };
        let found = console.connect().and_then(|mut broker| broker.call(&describe)?.into_device());
        found.map_or_else(|_| Description::default().with_id(name), |detail| detail.description)
    };
    let devices = Vec::from_iter(names.iter().map(described));
    let ids = Vec::from_iter(devices.iter().map(|device| &*device.id));
    let edited = Adoptions::edit(&console.home, |adoptions| {
        match devices.iter().find(|device| !adoptions.remove(device)) {
            Some(Description { id, .. }) => Err(format!(
                "{id} is not adopted, so nothing was changed; see `midi-console devices`"
            )),
            None => Ok(()),
        }
    });
    edited.map_err(|why| anyhow!(why))?;
    say!("Read-only again, and left alone by a stop: {}.", plain(&ids.join(", ")));
    Ok(())
}
