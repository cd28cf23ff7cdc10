//! The console itself: settings, broker, keyboard, stop, sound and audit log.

use std::io::{self, IsTerminal, Write};
use std::{env, fs};

use agents::doctor::Finding;
use keyboard_broker::midi::{self, Wishes};
use protocol::client::Error;
use protocol::status::Input;
use protocol::{Home, RELEASE, Status};
use support::home::HomeFiles;
use support::launch;
use support::settings::Settings;

use crate::broker::{Console, in_time, parse_options};
use crate::learn::which;
use crate::output::say;
use crate::words;

/// The defaults stand in for settings that cannot be read.
pub fn settings(console: &Console) -> (Settings, Finding) {
    let settings = match Settings::load(&console.home) {
        Ok(settings) => settings,
        Err(error) => return (Settings::default(), Finding::failed(error)),
    };
    let file = console.home.settings_file();
    if let Some(name) = settings.agents.keys().find(|name| agents::named(name).is_none()) {
        let mut names = agents::names();
        let last = names.pop().unwrap_or_default();
        let fix = format!("write {} or {last}", names.join(", "));
        let mistake = format!("{}: [agents.{name}] names no agent; {fix}", file.display());
        return (settings, Finding::failed(mistake));
    }
    let finding = match Wishes::new(&settings.keyboard, None, console.home.path()) {
        Err(error) => Finding::failed(error),
        _ if file.exists() => Finding::good(file.to_string_lossy()),
        _ => Finding::good("the defaults"),
    };
    (settings, finding)
}

/// Starts a broker if none runs, as an agent's next session would.
pub fn broker(console: &Console) -> (Option<Status>, Finding) {
    let (status, how) = match (console.status(), console.forwarded()) {
        (Err(Error::NoBroker(_) | Error::Closed), Some(socket)) => {
            let fix = "run `midi-console` at the desk, and connect again with `ssh -R`";
            let cause = format!("nothing answers at {}", socket.display());
            return (None, Finding::failed(format!("{cause}; {fix}")));
        }
        (Err(Error::NoBroker(_)), None) => (start_broker(console), "started just now"),
        (status, _) => (status.map_err(Into::into), "running"),
    };
    match status {
        Ok(status) => {
            let finding = release(&status.broker.release, how);
            (Some(status), finding)
        }
        Err(error) => (None, Finding::failed(error)),
    }
}

fn start_broker(console: &Console) -> anyhow::Result<Status> {
    launch::ensure_broker(&console.home, &[] as &[&str])?;
    // It answers before it has opened the keyboard.
    if midi::list_ports().iter().any(|port| port.usb.is_some()) {
        in_time(|| {
            console
                .status()
                .is_ok_and(|status| status.input.is_some() || !status.problems.is_empty())
        });
    }
    Ok(console.status()?)
}

fn release(release: &str, how: &str) -> Finding {
    if release == RELEASE {
        return Finding::good(format!("{how}, release {release}"));
    }
    Finding::failed(format!(
        "it is release {release}, and this is {RELEASE}; install one release throughout, then \
         run `midi-console restart` on its machine"
    ))
}

/// Nothing is found unless the person was asked for a key, and none came.
pub fn which_keyboard(console: &Console) -> Option<Finding> {
    let settled = which::settle(console);
    if !matches!(settled, Ok(false)) {
        // A running broker takes its ports back in a moment.
        in_time(|| !console.status().is_ok_and(|status| status.paused || status.input.is_none()));
    }
    settled.err().map(Finding::failed)
}

/// macOS drops notifications without a word until they have permission, so only the person can tell.
pub fn notifications(settings: &Settings) -> Option<Finding> {
    let fix =
        "in Script Editor, run `display notification \"hello\"` once, and allow its notifications";
    if !cfg!(target_os = "macos") || !settings.notifications.enabled || !has_desktop() {
        return None;
    }
    if let Err(error) = keyboard_broker::try_notification() {
        return Some(Finding::warning(format!("none can be shown: {error}")));
    }
    if !io::stdin().is_terminal() {
        return Some(Finding::warning(format!("one was sent just now. If you saw none: {fix}")));
    }
    say!("Did a notification from Script Editor appear just now? [y/N]");
    let answer = io::stdin().lines().next()?.ok()?;
    Some(match answer.trim().to_lowercase().starts_with('y') {
        true => Finding::good("notifications appear"),
        false => Finding::warning(format!("macOS drops them, or a Focus is on; {fix}")),
    })
}

fn has_desktop() -> bool {
    env::var_os(support::environment::NO_DESKTOP).is_none_or(|value| value.is_empty())
}

pub fn keyboard(status: &Status) -> Vec<Finding> {
    if status.paused {
        vec![Finding::failed("paused; run `midi-console resume`")]
    } else if let Some(buddy) = status.buddy.as_ref().filter(|_| status.inputs.is_empty()) {
        vec![Finding::warning(format!(
            "only a Buddy, {}; plug in a keyboard for the stop, motion, choices and numbers",
            words::buddy(buddy)
        ))]
    } else if status.inputs.is_empty() {
        vec![Finding::failed(
            "none is in use; plug one in (`midi-console ports` lists them), or keep \
             `midi-console` open for on-screen keys",
        )]
    } else {
        status.inputs.iter().map(input).collect()
    }
}

fn input(input: &Input) -> Finding {
    let name = words::input(input);
    if input.needs_c {
        Finding::warning(format!("{name} takes no yes since the pause; tap any C on it"))
    } else if input.verified {
        Finding::good(format!("{name}, as {}", input.profile))
    } else {
        Finding::warning(format!(
            "{name}: another program could press these keys; use a USB keyboard, without --any-port or --midi-raw"
        ))
    }
}

pub fn stop(console: &Console, status: Option<&Status>) -> Finding {
    match status.map_or_else(|| console.is_latched_on_disk(), |status| status.estop) {
        true => Finding::failed(
            "latched, so every call is denied; open `midi-console` and hold a yes key",
        ),
        false if status.is_none() && console.forwarded().is_some() => {
            Finding::warning("a stop at the desk does not reach this machine until the link is up")
        }
        false => Finding::good("clear"),
    }
}

/// Opens the output and plays nothing. The keys work without it.
pub fn sound(settings: &Settings, status: Option<&Status>) -> Finding {
    let options = parse_options(status.map_or(&[], |status| &status.broker.options));
    if options.quiet || settings.sound.volume == 0 || !has_desktop() {
        return Finding::good("turned off");
    }
    match keyboard_broker::try_sound(&settings.sound, options.feedback) {
        Ok(()) => Finding::good("the output opens"),
        Err(error) => Finding::warning(format!(
            "requests will be silent: {}. Connect an output, or change [sound] in config.toml",
            error.to_string().trim_end_matches('.')
        )),
    }
}

pub fn undo(home: &Home) -> Finding {
    let store = crate::losses::store(home);
    match store.check(0) {
        Ok(()) => Finding::good(format!("files are saved in {}", store.folder().display())),
        Err(error) => {
            Finding::failed(format!("deleting or overwriting a file needs a hold, because {error}"))
        }
    }
}

pub fn audit_log(home: &Home) -> Finding {
    let file = home.audit_file();
    match try_writing(home) {
        Ok(()) => Finding::good(format!("{} can be written", file.display())),
        Err(error) => Finding::failed(format!(
            "{} cannot be written, so no yes will count: {error}; make it and its folder \
             writable, or free some disk space",
            file.display()
        )),
    }
}

/// Only the broker may add to the log, so a file beside it shows whether there is room.
fn try_writing(home: &Home) -> io::Result<()> {
    home.create()?;
    match fs::OpenOptions::new().append(true).open(home.audit_file()) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => tempfile::tempfile_in(home.path())?.write_all(b"\n"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broker_of_another_release_fails() {
        assert!(matches!(release(RELEASE, "running"), Finding::Good(_)));
        assert!(
            matches!(release("0.0.0", "running"), Finding::Failed(text) if text.contains("0.0.0"))
        );
    }

    #[test]
    fn only_a_verified_keyboard_that_can_say_yes_is_good() {
        let verified = || Input::default().with_verified(true);
        assert!(matches!(input(&verified()), Finding::Good(_)));
        assert!(matches!(input(&verified().with_needs_c(true)), Finding::Warning(_)));
        assert!(matches!(input(&Input::default()), Finding::Warning(_)));
    }
}
