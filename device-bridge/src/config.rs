//! What this bridge serves, worked out from its command line before it leaves the current folder.

use std::path::{Path, PathBuf};

use anyhow::bail;
use protocol::device::name_mistake;
use support::bridges::{Device, SIMULATOR, Spec};
use toolchains::ports::port_name;

const LONGEST_ID: usize = 64;

#[derive(Debug)]
pub struct Config {
    /// What agents call the device: `--name`, or else a name that comes from the `SPEC`.
    pub id: String,
    pub spec: Spec,
    /// The options that go with the `SPEC`.
    pub device: Device,
    /// Where the bridge was started.
    pub folder: PathBuf,
    /// Where a simulator notes each line that its board receives.
    pub recording: Option<PathBuf>,
}

impl Config {
    pub fn new(mut device: Device, recording: Option<PathBuf>) -> anyhow::Result<Self> {
        if let Some(mistake) = device.name.as_deref().and_then(name_mistake) {
            bail!("--name {mistake}");
        }
        let spec = Spec::of(&device).map_err(anyhow::Error::msg)?;
        if let Spec::Project(_) = spec {
            device.port = device.port.as_deref().map(port_name).transpose()?;
        }
        if spec == Spec::Arm(None) && device.calibration.is_some() {
            bail!("arm:sim has a calibration of its own; leave out --calibration");
        }
        let id = device.name.clone().unwrap_or_else(|| usual_id(&spec));
        let folder = std::env::current_dir().unwrap_or_default();
        Ok(Self { id, spec, device, folder, recording })
    }
}

fn usual_id(spec: &Spec) -> String {
    let last_part = |path: &Path| {
        path.file_name().map_or("board".into(), |name| as_id(&name.to_string_lossy()))
    };
    match spec {
        Spec::Sim(_) => SIMULATOR.into(),
        // From the path as written, so that a symlink keeps its id wherever it leads.
        Spec::Serial(port, _) => last_part(&port.path),
        Spec::Ros(server) if server.is_loopback() => "robot".into(),
        Spec::Ros(server) => as_id(&server.host),
        Spec::Mqtt(_) => "mqtt".into(),
        Spec::Mhs(_) => "mhs".into(),
        Spec::Arm(_) => "arm".into(),
        Spec::Camera(_) => "camera".into(),
        Spec::Project(folder) => last_part(folder),
    }
}

fn as_id(name: &str) -> String {
    let plain = |letter: char| name_mistake(&letter.to_string()).map_or(letter, |_| '_');
    name.chars().map(plain).take(LONGEST_ID).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(spec: &str, name: Option<&str>) -> anyhow::Result<Config> {
        let mut device = Device::new(spec);
        device.name = name.map(Into::into);
        Config::new(device, None)
    }

    #[test]
    fn a_device_is_called_after_its_port_unless_it_has_a_name() {
        for (spec, name, id) in [
            ("sim", None, "sim"),
            ("board:/work/blink/", None, "blink"),
            ("com5", None, "COM5"),
            ("ws://TB3.local#tb3-jazzy", None, "tb3.local"),
            ("ws://127.0.0.1:9090#turtlesim", None, "robot"),
            ("/dev/ttyUSB0@9600", None, "ttyUSB0"),
            ("/dev/ttyUSB0", Some("car"), "car"),
            ("/dev/Zoë's car", None, "Zo__s_car"),
            (&format!("/dev/{}", "x".repeat(99)), None, &"x".repeat(64)),
        ] {
            assert_eq!(parse(spec, name).unwrap().id, id);
        }
    }

    #[test]
    fn a_mistake_is_named_with_the_fix() {
        for (spec, name, fix) in [
            ("ttyUSB0", None, "/dev/ttyUSB0"),
            ("\x1b[2J", None, "give sim"),
            ("COM5@fast", None, "@115200"),
            ("mhs:127.0.0.1:4180", None, "no network port"),
            ("arm:", None, "arm:sim"),
            ("camera:", None, "none is picked for you"),
            ("camera:0", None, "none is picked for you"),
            ("camera:udp://0.0.0.0:5000", None, "rtsp://"),
            ("COM5@0", None, "@115200"),
            ("sim", Some("my car"), "letters, digits"),
        ] {
            let said = parse(spec, name).unwrap_err().to_string();
            assert!(said.contains(fix) && !said.contains('\x1b'), "{said}");
        }
    }

    #[test]
    fn the_simulated_arm_takes_no_calibration() {
        let mut device = Device::new("arm:sim");
        device.calibration = Some("nope.json".into());
        assert!(Config::new(device, None).unwrap_err().to_string().contains("leave out"));
    }
}
