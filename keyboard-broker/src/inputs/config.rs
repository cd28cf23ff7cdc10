//! The settings in force: flags over `config.toml`, read again when a file is edited.

use std::path::PathBuf;
use std::time::SystemTime;

use profiles::Profile;
use protocol::Home;
use support::home::HomeFiles;
use support::settings::Settings;

use super::midi::Wishes;
use crate::options::Options;

/// Enough to tell that a file has changed. None for one that is missing.
pub(super) type Stamp = Option<(SystemTime, u64)>;

#[derive(Debug)]
pub struct Config {
    home: Home,
    options: Options,
    settings: Settings,
    wishes: Wishes,
    /// The files that the last reading looked at, whether or not it worked.
    watched: Vec<(PathBuf, Stamp)>,
}

impl Config {
    /// A mistake is fatal here: with defaults in its place, a key that means no might say yes.
    pub fn load(home: &Home, options: &Options) -> anyhow::Result<Self> {
        let (home, options) = (home.clone(), options.clone());
        let mut config = Self {
            home,
            options,
            settings: Settings::default(),
            wishes: Wishes::default(),
            watched: Vec::new(),
        };
        config.read()?;
        Ok(config)
    }

    /// None if nothing was edited. After an error the old values stay.
    pub fn reload_if_edited(&mut self) -> Option<anyhow::Result<()>> {
        self.watched.iter().any(|(path, seen)| stamp(path) != *seen).then(|| self.read())
    }

    fn read(&mut self) -> anyhow::Result<()> {
        self.watched.clear();
        self.watch(self.home.settings_file());
        let settings = Settings::load_and_remember(&self.home)?;
        if let Some(chosen) = self.options.profile.as_ref().or(settings.keyboard.profile.as_ref()) {
            self.watch(self.home.path().join(chosen));
        }
        self.wishes =
            Wishes::new(&settings.keyboard, self.options.profile.as_deref(), self.home.path())?;
        self.wishes.any_port |= self.options.any_port;
        self.settings = settings;
        Ok(())
    }

    fn watch(&mut self, path: PathBuf) {
        let stamp = stamp(&path);
        self.watched.push((path, stamp));
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn wishes(&self) -> &Wishes {
        &self.wishes
    }

    /// A raw input has no name to pick a profile by, so it gets the chosen one or the generic one.
    pub fn raw_profile(&self) -> Profile {
        self.wishes.profile.clone().unwrap_or_else(Profile::generic)
    }

    pub fn midi_raw(&self) -> Option<&str> {
        self.options.midi_raw.as_deref()
    }

    pub fn buddy(&self) -> Option<String> {
        self.options.buddy.clone().or_else(|| self.settings.buddy.link.clone())
    }
}

pub(super) fn stamp(path: &std::path::Path) -> Stamp {
    // A dead link has its own, since making one or deleting it is an edit.
    let metadata = path.metadata().or_else(|_| path.symlink_metadata()).ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}
