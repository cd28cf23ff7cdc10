//! Reads a `SPEC`.

use std::path::PathBuf;

use anyhow::{Context, bail};
use protocol::device::name_mistake;
use protocol::text;
use support::bridges::{self, Device, Port, SIMULATOR, Server, Service};
use support::mask;

const USUAL_BAUD: u32 = 115_200;
const LONGEST_ID: usize = 64;

#[derive(Debug)]
pub struct Spec {
    pub id: String,
    pub kind: Kind,
    /// The same device in a form that does not depend on the current folder.
    pub device: Device,
    /// Where the bridge was started, which a bridge in the background leaves.
    pub folder: PathBuf,
    /// Where a simulator notes each line that its board receives.
    pub recording: Option<PathBuf>,
}

#[derive(Debug, PartialEq)]
pub enum Kind {
    Sim,
    Serial {
        port: Port,
        baud: u32,
    },
    Ros(Server),
    Mqtt(Server),
    /// The socket that MHS devices dial.
    Mhs(PathBuf),
    /// A firmware project's folder.
    Project(PathBuf),
}

impl Spec {
    pub fn parse(mut device: Device) -> anyhow::Result<Self> {
        if let Some(mistake) = device.name.as_deref().and_then(name_mistake) {
            bail!("--name {mistake}");
        }
        let (usual_id, kind) = match bridges::project_in_spec(&device.spec) {
            Some(folder) => project(&mut device, folder)?,
            None => connection(&mut device)?,
        };
        let folder = std::env::current_dir().unwrap_or_default();
        Ok(Self {
            id: device.name.clone().unwrap_or(usual_id),
            kind,
            device,
            folder,
            recording: None,
        })
    }
}

/// These give the usual id and the kind, and make `device` independent of the current folder.
fn project(device: &mut Device, folder: PathBuf) -> anyhow::Result<(String, Kind)> {
    device.spec = format!("board:{}", folder.display());
    device.port = device.port.as_deref().map(toolchains::ports::port_name).transpose()?;
    let name = folder.file_name().map_or("board".into(), |name| name.to_string_lossy());
    Ok((as_id(&name), Kind::Project(folder)))
}

fn connection(device: &mut Device) -> anyhow::Result<(String, Kind)> {
    if let Some(socket) = bridges::hub_in_spec(&device.spec) {
        device.spec = format!("mhs:{}", socket.display());
        return Ok(("mhs".into(), Kind::Mhs(socket)));
    }
    let server = Server::in_spec(&device.spec).transpose().map_err(anyhow::Error::msg)?;
    Ok(match (server, Port::in_spec(&device.spec)) {
        (Some(server), _) if server.service == Service::Mqtt => ("mqtt".into(), Kind::Mqtt(server)),
        (Some(server), _) if server.is_loopback() => ("robot".into(), Kind::Ros(server)),
        (Some(server), _) => (as_id(&server.host), Kind::Ros(server)),
        (None, Some(port)) => {
            let baud = port.baud.as_deref().map_or(Ok(USUAL_BAUD), baud)?;
            device.spec = format!("{}@{baud}", port.path.display());
            // From the path as written, so that a symlink keeps its id wherever it leads.
            let name = port.path.file_name().map_or("board".into(), |name| name.to_string_lossy());
            (as_id(&name), Kind::Serial { port, baud })
        }
        (None, None) if device.spec == SIMULATOR => (SIMULATOR.into(), Kind::Sim),
        (None, None) => bail!(
            "\"{}\" is not a device; give sim, a serial port such as COM5 or /dev/ttyUSB0, \
                 ws://HOST:9090#ROBOT, mqtt://HOST, board:PROJECT or mhs:SOCKET",
            // What comes before an `@` may be a password.
            text::line(mask::secrets(&device.spec).rsplit('@').next().unwrap_or_default(), 200)
        ),
    })
}

fn baud(written: &str) -> anyhow::Result<u32> {
    written.parse().ok().filter(|baud| (9600..=4_000_000).contains(baud)).with_context(|| {
        let written = text::line(written, 40);
        format!("\"{written}\" is not a baud rate from 9600 to 4000000; most use @{USUAL_BAUD}")
    })
}

fn as_id(name: &str) -> String {
    let plain = |letter: char| name_mistake(&letter.to_string()).map_or(letter, |_| '_');
    name.chars().map(plain).take(LONGEST_ID).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(spec: &str, name: Option<&str>) -> anyhow::Result<Spec> {
        let mut device = Device::new(spec);
        device.name = name.map(Into::into);
        Spec::parse(device)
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
            ("COM5@0", None, "@115200"),
            ("sim", Some("my car"), "letters, digits"),
        ] {
            let said = parse(spec, name).unwrap_err().to_string();
            assert!(said.contains(fix) && !said.contains('\x1b'), "{said}");
        }
    }
}
