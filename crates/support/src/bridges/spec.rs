//! Reads a `SPEC`, and gives the address by which all our programs know that device.

use std::path::{self, Path, PathBuf};

use protocol::text;

use super::camera::Camera;
use super::device::Device;
use super::server::{Server, Service};
use crate::mask;

/// The `SPEC` of the simulated car.
pub const SIMULATOR: &str = "sim";
const PROJECT: &str = "board:";
const HUB: &str = "mhs:";
const ARM: &str = "arm:";
const CAMERA: &str = "camera:";
const USUAL_BAUD: u32 = 115_200;
const SERVO_BAUD: u32 = 1_000_000;

/// What a `SPEC` names. Its paths are absolute, so it outlives a change of the current folder.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Spec {
    /// The simulated car. Each name is another car.
    Sim(Option<String>),
    /// A board on a serial port, with its baud rate.
    Serial(Port, u32),
    /// A ROS 2 robot, through rosbridge.
    Ros(Server),
    /// Every device on an MQTT server.
    Mqtt(Server),
    /// The socket or named pipe that MHS devices dial.
    Mhs(PathBuf),
    /// A firmware project's folder.
    Project(PathBuf),
    /// An SO-101 arm on this port and at this baud rate, or a simulated one.
    Arm(Option<(Port, u32)>),
    /// A webcam or a stream.
    Camera(Camera),
}

impl Spec {
    /// Reads the `SPEC` of `device`. A mistake names the fix, and never repeats a password.
    pub fn of(device: &Device) -> Result<Self, String> {
        let spec = device.spec.as_str();
        if spec == SIMULATOR {
            Ok(Self::Sim(device.name.clone()))
        } else if let Some(source) = spec.strip_prefix(CAMERA) {
            Camera::of(source).map(Self::Camera)
        } else if spec.strip_prefix(ARM) == Some(SIMULATOR) {
            Ok(Self::Arm(None))
        } else if let Some(port) = spec.strip_prefix(ARM).and_then(Port::in_spec) {
            let baud = port.baud.as_deref().map_or(Ok(SERVO_BAUD), baud)?;
            Ok(Self::Arm(Some((port, baud))))
        } else if let Some(folder) = path_after(PROJECT, spec) {
            Ok(Self::Project(folder))
        } else if spec.strip_prefix(HUB).is_some_and(is_network_address) {
            Err("the hub listens on no network port; give mhs:SOCKET, as in mhs:~/mhs.sock, and \
                 forward a port to that with ssh or socat"
                .into())
        } else if let Some(socket) = path_after(HUB, spec) {
            Ok(Self::Mhs(socket))
        } else if let Some(server) = Server::in_spec(spec).transpose()? {
            Ok(match server.service {
                Service::Rosbridge => Self::Ros(server),
                Service::Mqtt => Self::Mqtt(server),
            })
        } else if let Some(port) = Port::in_spec(spec) {
            let baud = port.baud.as_deref().map_or(Ok(USUAL_BAUD), baud)?;
            Ok(Self::Serial(port, baud))
        } else {
            Err(format!(
                "\"{}\" is not a device; give sim, a serial port such as COM5 or /dev/ttyUSB0, \
                 ws://HOST:9090#ROBOT, mqtt://HOST, arm:PORT, arm:sim, camera:SOURCE, \
                 board:PROJECT or mhs:SOCKET",
                // What comes before an `@` may be a password.
                text::line(mask::secrets(spec).rsplit('@').next().unwrap_or_default(), 200)
            ))
        }
    }

    /// The [`Description::address`](protocol::device::Description::address) that the device has
    /// now. For a port or a folder that is its real path, so it changes when a symlink does.
    pub fn address(&self) -> String {
        match self {
            Self::Serial(port, _) => port.address(),
            Self::Arm(Some((port, _))) => format!("{ARM}{}", port.address()),
            Self::Project(folder) => Self::Project(real(folder)).address_as_written(),
            _ => self.address_as_written(),
        }
    }

    /// Like [`address`](Self::address), but it follows no symlink, and so never changes.
    pub fn address_as_written(&self) -> String {
        match self {
            Self::Sim(None) => SIMULATOR.into(),
            Self::Sim(Some(name)) => format!("{SIMULATOR}:{name}"),
            Self::Serial(port, _) => port.path.to_string_lossy().into_owned(),
            Self::Ros(server) | Self::Mqtt(server) => server.address(),
            Self::Arm(None) => format!("{ARM}{SIMULATOR}"),
            Self::Arm(Some((port, _))) => format!("{ARM}{}", port.path.display()),
            Self::Camera(camera) => format!("{CAMERA}{}", camera.address()),
            Self::Mhs(socket) => format!("{HUB}{}", socket.display()),
            Self::Project(folder) => format!("{PROJECT}{}", folder.display()),
        }
    }
}

/// The [address](Spec::address) of `device`, or words to show in its place if its `SPEC` is faulty.
pub fn address(device: &Device) -> String {
    match Spec::of(device) {
        Ok(spec) => spec.address(),
        // A URL that cannot be read may hold a password anywhere.
        Err(_) if device.spec.contains("://") => "a faulty address".into(),
        Err(_) => mask::secrets(&device.spec),
    }
}

fn baud(written: &str) -> Result<u32, String> {
    written.parse().ok().filter(|baud| (9600..=4_000_000).contains(baud)).ok_or_else(|| {
        let written = text::line(written, 40);
        format!("\"{written}\" is not a baud rate from 9600 to 4000000; most use @{USUAL_BAUD}")
    })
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

/// The absolute path after `scheme`. A `~` is expanded here, since no shell does so after a colon.
fn path_after(scheme: &str, spec: &str) -> Option<PathBuf> {
    let written = Path::new(spec.strip_prefix(scheme)?);
    let in_home = written.strip_prefix("~").ok().zip(std::env::home_dir());
    let path = in_home.map_or_else(|| written.to_owned(), |(rest, home)| home.join(rest));
    Some(path::absolute(path).ok()?.components().collect())
}

/// As in `127.0.0.1:4180`, `:4180`, `4180` or `ws://host`.
fn is_network_address(text: &str) -> bool {
    let last = text.rsplit(':').next().unwrap_or_default();
    text.contains("://") || (last.parse::<u16>().is_ok() && !text.contains(path::is_separator))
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
            ("arm:com5", None, "arm:COM5"),
            ("camera:rtsp://me:{password}@door/live", None, "camera:rtsp://me:***@door/live"),
            (
                "camera:http://door/a?password={password}&n=1",
                None,
                "camera:http://door/a?password=***&n=1",
            ),
            ("camera:rtsp://me:hunter2@door/live", None, "a faulty address"),
            ("camera:http://door/a?password=hunter2", None, "a faulty address"),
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
