//! Writes a profile, and names it in `config.toml`.

use std::path::Path;

use anyhow::{Context, Result};
use profiles::Profile;
use support::home::HomeFiles;
use toml_edit::{DocumentMut, Value};

use crate::broker::Console;
use crate::output::{self, say, warn};
use crate::settings_file::{FIRST_SETTINGS, SettingsFile};

pub fn write(file: &SettingsFile, profile: &Profile) -> Result<()> {
    let text = serde_json::to_string_pretty(profile)? + "\n";
    // The person's answers are not lost with the file.
    replace(file, &text).inspect_err(|_| say!("{text}"))
}

pub fn put_in_use(console: &Console, profile: &Path) -> Result<()> {
    let home = &console.home;
    let name = match profile.strip_prefix(home.path()).ok().and_then(Path::to_str) {
        Some(inside) if !Profile::is_built_in(inside) => inside,
        _ => profile.to_str().context("give --out a UTF-8 path")?,
    };
    set(console, "profile", name)?;
    if console
        .status()
        .is_ok_and(|status| status.broker.options.iter().any(|flag| flag == "--profile"))
    {
        warn("the running broker was given --profile, which wins; run `midi-console quit`");
    } else {
        say!("It is now the profile in use.");
    }
    Ok(())
}

/// Sets one text under `[keyboard]`.
pub fn set(console: &Console, key: &str, value: &str) -> Result<()> {
    console.home.create()?;
    let file = SettingsFile::open(console.home.settings_file())?;
    let old = if file.text().is_empty() { FIRST_SETTINGS } else { file.text() };
    replace(&file, &with_value(old, key, value).with_context(|| file.left_alone())?)
}

fn replace(file: &SettingsFile, text: &str) -> Result<()> {
    let backup = if file.text() == text { None } else { file.replace(Some(text), true)? };
    say!("Wrote {}.", output::path(file.path()));
    if let Some(backup) = backup {
        say!("The old one is kept as {}.", output::path(&backup));
    }
    Ok(())
}

fn with_value(settings: &str, key: &str, value: &str) -> Result<String> {
    let mut document: DocumentMut = settings.parse()?;
    let keyboard = document.entry("keyboard").or_insert_with(toml_edit::table);
    let keyboard = keyboard.as_table_like_mut().context("`keyboard` is not a table; remove it")?;
    let (item, mut new) = (keyboard.entry(key).or_insert(value.into()), Value::from(value));
    if let Some(old) = item.as_value() {
        *new.decor_mut() = old.decor().clone();
    }
    *item = new.into();
    let text = document.to_string().replace("\r\n", "\n");
    Ok(if settings.contains("\r\n") { text.replace('\n', "\r\n") } else { text })
}
