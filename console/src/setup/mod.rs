//! `setup` and `hooks`: they start nothing, and ask only which of several MIDI devices is the keyboard.
//!
//! The `agents` crate says what each agent's files should hold. `change` applies that, with a
//! backup, or shows it with `diff`. `programs` finds the paths that go into
//! those files, and `inspect` compares the files with what they should hold, for `doctor`.

pub mod change;
mod diff;
pub mod inspect;
pub mod programs;
pub mod service;
mod wsl;

use std::io::Write;

use agents::Agent;
use agents::install::on_path;
use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser};
use protocol::Home;
use support::home::HomeFiles;
use support::settings::Settings;

use self::change::{install, uninstall};
use crate::broker::Console;
use crate::output::{self, say, warn};
use crate::ports;
use crate::settings_file::{FIRST_SETTINGS, write_atomically};

#[derive(Debug, clap::Args)]
pub struct HookTarget {
    /// The agent [default: every agent found]
    #[arg(value_parser = agent_names())]
    pub agent: Option<String>,
    #[command(flatten)]
    pub mode: Mode,
}

impl HookTarget {
    fn agent(&self) -> Option<&'static dyn Agent> {
        self.agent.as_deref().and_then(agents::named)
    }
}

fn agent_names() -> PossibleValuesParser {
    agents::ALL.iter().map(|agent| PossibleValue::new(agent.name()).help(agent.full_title())).into()
}

/// Whether a command changes files.
#[derive(Debug, Clone, Copy, clap::Args)]
pub struct Mode {
    /// Show what would change, and change nothing
    #[arg(long)]
    pub dry_run: bool,
}

pub fn run(console: &Console, mode: Mode) -> Result<()> {
    let console = &wsl::connect(console, mode)?;
    let found = agents_found()?;
    if found.is_empty() {
        say!("{}", no_agent_found());
    }
    for agent in &found {
        install(console, *agent, mode)?;
    }
    write_first_settings(&console.home, mode)?;
    match console.forwarded() {
        Some(socket) => say!("Keyboard: the one behind {}.", output::path(socket)),
        None => say!("Keyboard: {}", ports::summary()),
    }
    if !mode.dry_run
        && let Err(error) = crate::learn::which::settle(console)
    {
        warn(&format!("{error:#}"));
    }
    console.warn_if_stopped();
    if mode.dry_run {
        say!("\nNothing was changed. Run this again without --dry-run to set up.");
        return Ok(());
    }
    say!("\nNext:");
    say!("  - Run `midi-console` for the screen, where `s` raises a sample request.");
    for agent in &found {
        if agent.step_for_the_person().is_none() {
            say!("  - Start a new {} session, which the keys then guard.", agent.title());
        }
    }
    say!("  - Tap a white key on the right for yes, or any black key for no. Slap three to stop.");
    say!("  - If something does not work, run `midi-console doctor`.");
    say_what_is_left(&found);
    Ok(())
}

pub fn install_hooks(console: &Console, target: &HookTarget) -> Result<()> {
    let agents = target.agent().map_or_else(agents_found, |agent| Ok(vec![agent]))?;
    ensure!(!agents.is_empty(), no_agent_found());
    let console = &wsl::connect(console, target.mode)?;
    agents.iter().try_for_each(|agent| install(console, *agent, target.mode))?;
    if !target.mode.dry_run {
        say_what_is_left(&agents);
    }
    Ok(())
}

/// Said last and apart, since an agent is unguarded until the person has done it.
fn say_what_is_left(agents: &[&dyn Agent]) {
    for step in agents.iter().filter_map(|agent| agent.step_for_the_person()) {
        say!("\n{step}");
    }
}

pub fn uninstall_hooks(console: &Console, target: &HookTarget) -> Result<()> {
    let agents = target.agent().map_or(agents::ALL.to_vec(), |agent| vec![agent]);
    let mut was_installed = false;
    for agent in agents {
        was_installed |= uninstall(agent, target.mode)?;
        if agent.has_plugin() {
            was_installed = true;
            say!("{}: our plugin stays; remove it with `{} plugin`.", agent.title(), agent.name());
        }
    }
    if !was_installed {
        let agent = target.agent().map_or("any agent", |agent| agent.title());
        say!("Nothing of ours is installed for {agent}.");
    }
    if target.agent.is_none() && !target.mode.dry_run {
        wsl::disconnect(console);
    }
    console.frozen_in_words().inspect(|frozen| say!("{frozen}"));
    Ok(())
}

/// The agents that have run on this machine, or could.
fn agents_found() -> Result<Vec<&'static dyn Agent>> {
    let mut found = Vec::new();
    for &agent in agents::ALL {
        if agent.folder()?.is_dir() || on_path(agent.name()).is_some() {
            found.push(agent);
        }
    }
    Ok(found)
}

fn no_agent_found() -> String {
    let names = agents::names().join("|");
    format!("No agent was found. Name one: `midi-console hooks install {names}`.")
}

fn write_first_settings(home: &Home, mode: Mode) -> Result<()> {
    let file = home.settings_file();
    let path = output::path(&file);
    if file.symlink_metadata().is_ok() {
        say!("Settings: keeping {path}.");
        if let Err(error) = Settings::load(home) {
            warn(&error.to_string());
        }
    } else if mode.dry_run {
        say!("Settings: would write {path}.");
    } else {
        home.create()
            .and_then(|()| write_atomically(&file, |new| new.write_all(FIRST_SETTINGS.as_bytes())))
            .with_context(|| format!("cannot write {path}"))?;
        say!("Settings: wrote {path}.");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(text: &str) -> Settings {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path()).unwrap();
        std::fs::write(home.settings_file(), text).unwrap();
        Settings::load(&home).unwrap()
    }

    #[test]
    fn the_first_settings_are_the_defaults_and_so_are_their_comments() {
        let defaults = Settings::default();
        assert_eq!(load(FIRST_SETTINGS).keyboard, defaults.keyboard);

        let uncommented = FIRST_SETTINGS.replace("\n# ", "\n## ").replace("\n#", "\n");
        let mut settings = load(&uncommented);
        assert_eq!(settings.keyboard.profile.take().as_deref(), Some("microlab_mk3"));
        assert_eq!(settings.keyboard.usb_id.take().as_deref(), Some("1c75:020c"));
        assert_eq!(settings.keyboard, defaults.keyboard);
        assert_eq!(settings.agents.get_mut("claude").unwrap().wait_seconds.take(), Some(300));
        assert_eq!(settings.agents["claude"], defaults.agent("claude"));
        assert_eq!(settings.devices[0].name.as_deref(), Some("car"));
    }
}
