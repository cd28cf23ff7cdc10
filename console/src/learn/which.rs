//! Finds out which MIDI device is the keyboard, by a key press, for `setup` and `doctor`.

use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::{Result, bail};
use keyboard_broker::midi::{self, Choices, Wishes};
use protocol::Status;
use support::settings::Settings;
use support::wait;

use super::{save, source};
use crate::broker::{Console, parse_options};
use crate::output::say;

const PATIENCE: Duration = Duration::from_secs(30);

/// Asks only if there is a doubt, and says whether a keyboard has been remembered.
pub fn settle(console: &Console) -> Result<bool> {
    let options =
        parse_options(&console.status().map(|status| status.broker.options).unwrap_or_default());
    let wishes = Settings::load(&console.home).ok().and_then(|settings| {
        Wishes::new(&settings.keyboard, options.profile.as_deref(), console.home.path()).ok()
    });
    let is_by_port = console.forwarded().is_none() && !options.any_port;
    let Some(wishes) = wishes.filter(|wishes| is_by_port && !wishes.any_port) else {
        return Ok(false);
    };
    let Choices { doubtful, trouble, .. } = midi::choose(&midi::list_ports(), &wishes);
    // One unknown device is in use already, so a script is not kept waiting to confirm it.
    if doubtful.is_empty() || (trouble.is_none() && !io::stdin().is_terminal()) {
        return Ok(false);
    }
    let names = Vec::from_iter(doubtful.iter().map(|port| port.name.as_str())).join(", ");
    let prompt =
        || say!("Press one key on your keyboard, to tell it from other MIDI devices ({names}).");
    let Some((port, id)) = source::first_to_play(console, &doubtful, prompt, PATIENCE)?
        .and_then(|port| Some((port, port.usb?)))
    else {
        bail!("no key was heard on {names}; plug the keyboard in, and run `midi-console doctor`");
    };
    save::set(console, "usb_id", &id.to_string())?;
    // A running broker takes a moment to read that, and would tell `doctor` of the doubt meanwhile.
    if let Ok(broker) = console.connect() {
        let has_read = |status: &Status| {
            let is_other =
                |name: &str| name != port.name && doubtful.iter().any(|port| port.name == name);
            !status.inputs.is_empty() && !status.inputs.iter().any(|input| is_other(&input.name))
        };
        let _ = wait::for_status(broker, has_read);
    }
    say!("{} is your keyboard.", port.name);
    Ok(true)
}
