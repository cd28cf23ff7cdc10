//! Where a console keeps its files, and where its broker is found.

use std::path::{Path, PathBuf};
use std::{env, io};

/// The folder with one console's settings, state, socket and audit log.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Home(PathBuf);

impl Home {
    /// The variable that names the folder when `--home` does not.
    pub const VARIABLE: &str = "MIDI_CONSOLE_HOME";

    /// The folder given by `--home`, else by [`Home::VARIABLE`], else the platform's usual one.
    pub fn locate(flag: Option<&Path>) -> io::Result<Self> {
        if let Some(folder) = flag {
            return Self::at(folder);
        }
        if let Some(folder) = env::var_os(Self::VARIABLE).filter(|value| !value.is_empty()) {
            return Self::at(folder);
        }
        Self::usual()
    }

    /// The platform's usual folder.
    pub fn usual() -> io::Result<Self> {
        // Agents strip or freeze `XDG_*` and the like, so only the user's folder may count.
        match env::home_dir() {
            Some(user) => Self::at(usual_place(env::consts::OS, &user)),
            None => Err(io::Error::other("cannot find your home folder; pass --home DIR")),
        }
    }

    /// The home in `folder`, which need not exist yet.
    pub fn at(folder: impl AsRef<Path>) -> io::Result<Self> {
        std::path::absolute(folder).map(|path| Self(path.components().collect()))
    }

    /// The folder's absolute path.
    pub fn path(&self) -> &Path {
        &self.0
    }
}

fn usual_place(os: &str, user: &Path) -> PathBuf {
    let data = match os {
        "windows" => ["AppData", "Local"],
        "macos" => ["Library", "Application Support"],
        _ => [".local", "share"],
    };
    user.join(data[0]).join(data[1]).join("midi-console")
}

/// The broker that a client talks to.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Endpoint {
    /// The broker of a home on this machine, which must run as the same user.
    Local(Home),
    /// A socket forwarded from elsewhere. Its owner is not checked, and no broker is started.
    Forwarded(PathBuf),
}

impl Endpoint {
    /// The socket given by `--socket`, else that of `home`.
    pub fn new(home: &Home, socket: Option<&Path>) -> Self {
        socket.map_or_else(|| Self::Local(home.clone()), |path| Self::Forwarded(path.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_platform_has_its_usual_place() {
        let place = |os| usual_place(os, Path::new("u"));
        assert_eq!(place("linux"), Path::new("u/.local/share/midi-console"));
        assert_eq!(place("macos"), Path::new("u/Library/Application Support/midi-console"));
        assert_eq!(place("windows"), Path::new("u/AppData/Local/midi-console"));
    }
}
