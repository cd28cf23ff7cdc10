//! Which device a `SPEC` means.

use std::path::{self, Path, PathBuf};

use super::{Device, Server};
use crate::mask;

/// The `SPEC` of the simulated car.
pub const SIMULATOR: &str = "sim";
const PROJECT: &str = "board:";
const HUB: &str = "mhs:";

/// The [`Description::address`](protocol::device::Description::address) that `device` has now.
///
/// For a port that is its real path, so it changes when a symlink does.
pub fn address(device: &Device) -> String {
    match (Port::in_spec(&device.spec), project_in_spec(&device.spec)) {
        (Some(port), _) => port.address(),
        (None, Some(folder)) => format!("{PROJECT}{}", real(&folder).display()),
        (None, None) => address_as_written(device),
    }
}

/// Like [`address`], but it follows no symlink, and so never changes.
pub fn address_as_written(device: &Device) -> String {
    if let Some(socket) = hub_in_spec(&device.spec) {
        return format!("{HUB}{}", socket.display());
    }
    if let Some(folder) = project_in_spec(&device.spec) {
        return format!("{PROJECT}{}", folder.display());
    }
    match (Port::in_spec(&device.spec), &device.name) {
        (Some(port), _) => port.path.to_string_lossy().into_owned(),
        (None, Some(name)) if device.spec == SIMULATOR => format!("{SIMULATOR}:{name}"),
        (None, _) => match Server::in_spec(&device.spec) {
            Some(Ok(server)) => server.address(),
            // It may hold a password.
            Some(Err(_)) => "a faulty address".to_owned(),
            None => mask::secrets(&device.spec),
        },
    }
}

/// A `SPEC` that names a serial port.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Port {
    /// An absolute path, or a name like `COM5`.
    pub path: PathBuf,
    /// What follows the `@`, unchecked.
    pub baud: Option<String>,
}

impl Port {
    /// The port in `spec`, if that is a name like `COM5` or a path.
    pub fn in_spec(spec: &str) -> Option<Self> {
        let (name, baud) = match spec.rsplit_once('@') {
            Some((name, baud)) if !baud.contains(path::is_separator) => (name, Some(baud.into())),
            _ => (spec, None),
        };
        let is_path = name.contains(path::is_separator) && !has_scheme(name);
        let path = com_name(name).or_else(|| path::absolute(name).ok().filter(|_| is_path))?;
        Some(Self { path, baud })
    }

    /// Its real path, or the path as written while that leads nowhere.
    pub fn address(&self) -> String {
        real(&self.path).to_string_lossy().into_owned()
    }
}

/// The folder in a `SPEC` such as `board:blink`, as an absolute path.
pub fn project_in_spec(spec: &str) -> Option<PathBuf> {
    path_after(PROJECT, spec)
}

/// The socket in a `SPEC` such as `mhs:hub.sock`, as an absolute path or a pipe's name.
pub fn hub_in_spec(spec: &str) -> Option<PathBuf> {
    path_after(HUB, spec)
}

/// No shell expands a `~` that follows a colon.
fn path_after(scheme: &str, spec: &str) -> Option<PathBuf> {
    let written = Path::new(spec.strip_prefix(scheme)?);
    let in_home = written.strip_prefix("~").ok().zip(std::env::home_dir());
    let path = in_home.map_or_else(|| written.to_owned(), |(rest, home)| home.join(rest));
    Some(path::absolute(path).ok()?.components().collect())
}

/// Windows resolves a path by opening it, which would reset a board.
fn real(path: &Path) -> PathBuf {
    cfg!(unix).then(|| path.canonicalize().ok()).flatten().unwrap_or_else(|| path.to_owned())
}

/// `com5` and `\\.\COM5` are both `COM5`.
fn com_name(name: &str) -> Option<PathBuf> {
    let number: u16 =
        name.trim_start_matches(r"\\.\").to_uppercase().strip_prefix("COM")?.parse().ok()?;
    Some(format!("COM{number}").into())
}

/// One letter before a colon is a drive.
fn has_scheme(name: &str) -> bool {
    name.split_once(':')
        .is_some_and(|(head, _)| head.len() > 1 && head.chars().all(char::is_alphanumeric))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_write_a_device_gives_one_address() {
        for (spec, name, expected) in [
            ("sim", None, "sim"),
            ("sim", Some("red"), "sim:red"),
            ("COM5", Some("car"), "COM5"),
            ("com5@9600", None, "COM5"),
            (r"\\.\COM12", None, "COM12"),
            ("ws://robot:9090/x", None, "ws://robot:9090/x"),
        ] {
            let device = Device { name: name.map(Into::into), ..Device::new(spec) };
            assert_eq!(address(&device), expected);
        }
    }

    #[cfg(unix)]
    #[test]
    fn a_symlink_has_its_targets_address_once_that_exists() {
        let folder = tempfile::tempdir().unwrap();
        let [link, target] =
            ["a@b", "tty"].map(|name| folder.path().canonicalize().unwrap().join(name));
        std::os::unix::fs::symlink(&target, &link).unwrap();
        let device = Device::new(&format!("{}@9600", link.display()));
        assert_eq!(PathBuf::from(address(&device)), link);
        std::fs::write(&target, "").unwrap();
        assert_eq!(PathBuf::from(address(&device)), target);
    }
}
