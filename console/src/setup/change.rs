//! Installs and removes an agent's edits. All are worked out before any file is touched.

use std::fs;
use std::path::Path;

use agents::Agent;
use agents::install::{Commands, Edit};
use anyhow::{Context, Result};

use super::Mode;
use super::diff;
use super::programs::Programs;
use crate::broker::Console;
use crate::output::{self, say, warn};
use crate::settings_file::SettingsFile;

pub(super) fn install(console: &Console, agent: &dyn Agent, mode: Mode) -> Result<()> {
    let programs = Programs::locate(&console.home)?;
    let commands = programs.commands(console)?;
    let changes = plan(agent, |edit, text| (edit.add)(text, &commands))?;
    programs.copy_out_of_build_folder(mode)?;

    for Change { edit, file, text } in changes {
        let (title, subject, path) = (agent.title(), edit.subject, output::path(file.path()));
        if text == file.text() {
            say!("{title}: {subject} in {path}: up to date.");
        } else {
            apply(&edit, &file, Some(&text), mode, title, &format!("{subject} installed in"))?;
        }
        (edit.warnings)(&text).iter().for_each(|warning| warn(&format!("{path}: {warning}")));
    }
    for (file, warning) in agent.off_switches() {
        warn(&format!("{}: {warning}", output::path(&file)));
    }
    Ok(())
}

/// Says whether there was anything of ours to remove.
pub(super) fn uninstall(agent: &dyn Agent, mode: Mode) -> Result<bool> {
    let mut changes = plan(agent, |edit, text| (edit.remove)(text))?;
    changes.retain(|change| change.text != change.file.text());
    let was_installed = !changes.is_empty();
    // Last in, first out: a later file may name an earlier one.
    for Change { edit, file, text } in changes.into_iter().rev() {
        let (wanted, done) =
            (original(&edit, &file, text), format!("{} removed from", edit.subject));
        apply(&edit, &file, wanted.as_deref(), mode, agent.title(), &done)?;
        if !mode.dry_run {
            remove_our_folders(file.path(), &agent.folder()?);
        }
    }
    Ok(was_installed)
}

/// Removes the empty folders of our name around `file`. Gemini CLI takes one for a broken extension.
fn remove_our_folders(file: &Path, agents_folder: &Path) {
    let is_ours = |folder: &&Path| {
        folder
            .strip_prefix(agents_folder)
            .is_ok_and(|rest| rest.iter().any(|name| name == "midi-console"))
    };
    for folder in file.ancestors().skip(1).take_while(is_ours) {
        let _ = fs::remove_dir(folder);
    }
}

struct Change {
    edit: Edit,
    file: SettingsFile,
    /// What the file should hold.
    text: String,
}

fn plan(agent: &dyn Agent, rewrite: impl Fn(&Edit, &str) -> Result<String>) -> Result<Vec<Change>> {
    let change = |edit: Edit| {
        let file = SettingsFile::open(edit.path.clone())?;
        let text = rewrite(&edit, file.text()).with_context(|| file.left_alone())?;
        Ok(Change { edit, file, text })
    };
    agent.edits()?.into_iter().map(change).collect()
}

fn apply(
    edit: &Edit,
    file: &SettingsFile,
    text: Option<&str>,
    mode: Mode,
    title: &str,
    done: &str,
) -> Result<()> {
    let path = output::path(file.path());
    if mode.dry_run {
        say!(
            "{title}: would change {path}:\n{}",
            diff::show(file.text(), text.unwrap_or_default())
        );
        return Ok(());
    }
    let is_all_ours =
        (edit.remove)(file.text()).is_ok_and(|rest| rest.is_empty() && !file.text().is_empty());
    let backup = file.replace(text, !is_all_ours)?;
    say!("{title}: {done} {path}.");
    if let Some(backup) = backup {
        say!("  Backup: {}", output::path(&backup));
    }
    Ok(())
}

/// What the file goes back to: `None` if we made it and it holds nothing else.
///
/// Adding our part can reflow a line or fill an empty table, which removing it cannot know. So if
/// the person has changed nothing since a backup, that backup is the better answer.
fn original(edit: &Edit, file: &SettingsFile, stripped: String) -> Option<String> {
    let leads_here = |earlier: &str| {
        let is_clean = (edit.remove)(earlier).is_ok_and(|text| text == earlier);
        let round_trip = || (edit.remove)(&(edit.add)(earlier, &Commands::default())?);
        is_clean && round_trip().is_ok_and(|text| text == stripped)
    };
    match file.backups().find(|backup| leads_here(backup)) {
        None if leads_here("") && !file.path().is_symlink() => None,
        backup => Some(backup.unwrap_or(stripped)),
    }
}
