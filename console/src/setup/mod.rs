//! `setup` and `hooks`: they ask no questions and start nothing.

pub mod agents;
pub mod change;
mod diff;
pub mod file;
mod hook_table;
pub mod inspect;
mod json;
mod mcp_table;
mod patch_list;
pub mod programs;
pub mod service;
pub mod shell_line;

use std::io::Write;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use protocol::Home;
use support::home::HomeFiles;
use support::settings::Settings;

use self::agents::Agent;
use self::change::{install, uninstall};
use crate::broker::Console;
use crate::output::{self, say, warn};
use crate::ports;

#[derive(Debug, clap::Args)]
pub struct HookTarget {
    /// The agent [default: every agent found]
    pub agent: Option<Agent>,
    #[command(flatten)]
    pub mode: Mode,
}

/// Whether a command changes files.
#[derive(Debug, Clone, Copy, clap::Args)]
pub struct Mode {
    /// Show what would change, and change nothing
    #[arg(long)]
    pub dry_run: bool,
}

pub const FIRST_SETTINGS: &str = include_str!("config.toml");

pub fn run(console: &Console, mode: Mode) -> Result<()> {
    let found = agents_found()?;
    if found.is_empty() {
        say!("{}", no_agent_found());
    }
    for agent in &found {
        install(console, agent.integration(), mode)?;
    }
    write_first_settings(&console.home, mode)?;
    match console.forwarded() {
        Some(socket) => say!("Keyboard: the one behind {}.", output::path(socket)),
        None => say!("Keyboard: {}", ports::summary()),
    }
    console.warn_if_stopped();
    if mode.dry_run {
        say!("\nNothing was changed. Run this again without --dry-run to set up.");
        return Ok(());
    }
    say!("\nNext:");
    say!("  - Run `midi-console` for the screen, where `s` raises a sample request.");
    for agent in found.iter().map(|agent| agent.integration()) {
        if agent.step_for_the_person().is_none() {
            say!("  - Start a new {} session; its prompts come to the keys.", agent.title());
        }
    }
    say!("  - Tap a white key on the right for yes, or any black key for no. Slap three to stop.");
    say!("  - If something does not work, run `midi-console doctor`.");
    say_what_is_left(&found);
    Ok(())
}

pub fn install_hooks(console: &Console, target: &HookTarget) -> Result<()> {
    let agents = target.agent.map_or_else(agents_found, |agent| Ok(vec![agent]))?;
    ensure!(!agents.is_empty(), no_agent_found());
    agents.iter().try_for_each(|agent| install(console, agent.integration(), target.mode))?;
    if !target.mode.dry_run {
        say_what_is_left(&agents);
    }
    Ok(())
}

/// Said last and apart, since an agent is unguarded until the person has done it.
fn say_what_is_left(agents: &[Agent]) {
    for step in agents.iter().filter_map(|agent| agent.integration().step_for_the_person()) {
        say!("\n{step}");
    }
}

pub fn uninstall_hooks(target: &HookTarget) -> Result<()> {
    let agents = target.agent.as_ref().map_or(Agent::value_variants(), std::slice::from_ref);
    let mut was_installed = false;
    for agent in agents {
        let agent = agent.integration();
        was_installed |= uninstall(agent, target.mode)?;
        if agent.has_plugin() {
            was_installed = true;
            say!("{}: our plugin stays; remove it with `{} plugin`.", agent.title(), agent.name());
        }
    }
    if !was_installed {
        let agent = target.agent.map_or("any agent", |agent| agent.integration().title());
        say!("Nothing of ours is installed for {agent}.");
    }
    Ok(())
}

fn agents_found() -> Result<Vec<Agent>> {
    let mut found = Vec::new();
    for &agent in Agent::value_variants() {
        let integration = agent.integration();
        if integration.folder()?.is_dir() || programs::on_path(integration.name()).is_some() {
            found.push(agent);
        }
    }
    Ok(found)
}

fn no_agent_found() -> String {
    let names: Vec<_> = Agent::value_variants().iter().map(|it| it.integration().name()).collect();
    format!("No agent was found. Name one: `midi-console hooks install {}`.", names.join("|"))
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
            .and_then(|()| {
                file::write_atomically(&file, |new| new.write_all(FIRST_SETTINGS.as_bytes()))
            })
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
        assert_eq!(settings.keyboard, defaults.keyboard);
        assert_eq!(settings.agents["claude"], defaults.agent("claude"));
        assert_eq!(settings.devices[0].name.as_deref(), Some("car"));
    }
}
