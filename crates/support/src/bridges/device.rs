//! A device to connect, as `config.toml` and the command lines name it.

use std::ffi::OsString;
use std::path::Path;

use protocol::device::name_mistake;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::text_file::path;

#[cfg(feature = "clap")]
const FOR_SERVERS: &str = "Options for MQTT and ROS devices";
#[cfg(feature = "clap")]
const FOR_PROJECTS: &str = "Options for a firmware project";
#[cfg(feature = "clap")]
const FOR_CAMERAS: &str = "Options for a camera";

/// A `SPEC` and its options. As arguments it is the options alone, to go beside a `SPEC`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Device {
    /// What `device-bridge` takes, such as `sim` or `/dev/ttyUSB0@115200`.
    #[serde(deserialize_with = "spec")]
    #[cfg_attr(feature = "clap", arg(skip))]
    pub spec: String,
    /// Its id, if not the one that comes from `spec`.
    #[serde(default, deserialize_with = "name")]
    #[cfg_attr(feature = "clap", arg(skip))]
    pub name: Option<String>,
    /// Log in to the MQTT server as this user
    #[serde(default)]
    #[cfg_attr(feature = "clap", arg(long, value_name = "USER"))]
    #[cfg_attr(feature = "clap", arg(help_heading = FOR_SERVERS, hide_short_help = true))]
    pub mqtt_user: Option<String>,
    /// The environment variable that holds that user's password
    #[serde(default)]
    #[cfg_attr(feature = "clap", arg(long, value_name = "VARIABLE"))]
    #[cfg_attr(feature = "clap", arg(help_heading = FOR_SERVERS, hide_short_help = true))]
    pub mqtt_password_env: Option<String>,
    /// A file that holds the password instead
    #[serde(default, deserialize_with = "path")]
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE", value_parser = absolute))]
    #[cfg_attr(feature = "clap", arg(help_heading = FOR_SERVERS, hide_short_help = true))]
    pub mqtt_password_file: Option<String>,
    /// Also show configuration and diagnostic entities
    #[serde(default)]
    #[cfg_attr(feature = "clap", arg(long))]
    #[cfg_attr(feature = "clap", arg(help_heading = FOR_SERVERS, hide_short_help = true))]
    pub mqtt_all_entities: bool,
    /// Home Assistant's discovery prefix, if it is not homeassistant
    #[serde(default)]
    #[cfg_attr(feature = "clap", arg(long, value_name = "TOPIC"))]
    #[cfg_attr(feature = "clap", arg(help_heading = FOR_SERVERS, hide_short_help = true))]
    pub mqtt_discovery_prefix: Option<String>,
    /// Zigbee2MQTT's base topic, if it is not zigbee2mqtt
    #[serde(default)]
    #[cfg_attr(feature = "clap", arg(long, value_name = "TOPIC"))]
    #[cfg_attr(feature = "clap", arg(help_heading = FOR_SERVERS, hide_short_help = true))]
    pub mqtt_zigbee_topic: Option<String>,
    /// Trust the certificates in this PEM file for mqtts:// and wss://, in place of the system's
    #[serde(default, deserialize_with = "path")]
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE", value_parser = absolute))]
    #[cfg_attr(feature = "clap", arg(help_heading = FOR_SERVERS, hide_short_help = true))]
    pub ca_file: Option<String>,
    /// The project's board, such as uno [default: the one that the project names]
    #[serde(default)]
    #[cfg_attr(feature = "clap", arg(long, value_name = "ID"))]
    #[cfg_attr(feature = "clap", arg(help_heading = FOR_PROJECTS, hide_short_help = true))]
    pub board: Option<String>,
    /// That board's serial port [default: the one that the project names, or that fits the board]
    #[serde(default, deserialize_with = "path")]
    #[cfg_attr(feature = "clap", arg(long, value_name = "PORT"))]
    #[cfg_attr(feature = "clap", arg(help_heading = FOR_PROJECTS, hide_short_help = true))]
    pub port: Option<String>,
    /// platformio, esp-idf, arduino-cli or arduino-builder [default: found from the project's files]
    #[serde(default)]
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    #[cfg_attr(feature = "clap", arg(help_heading = FOR_PROJECTS, hide_short_help = true))]
    pub toolchain: Option<String>,
    /// LeRobot's calibration file [default: the one in LeRobot's folder that fits the servos]
    #[serde(default, deserialize_with = "path")]
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE", value_parser = absolute))]
    #[cfg_attr(feature = "clap", arg(help_heading = "Options for an arm", hide_short_help = true))]
    pub calibration: Option<String>,
    /// The environment variable that holds the {password} in a stream's URL
    #[serde(default)]
    #[cfg_attr(feature = "clap", arg(long, value_name = "VARIABLE"))]
    #[cfg_attr(feature = "clap", arg(help_heading = FOR_CAMERAS, hide_short_help = true))]
    pub camera_password_env: Option<String>,
    /// A file that holds the password instead
    #[serde(default, deserialize_with = "path")]
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE", value_parser = absolute))]
    #[cfg_attr(feature = "clap", arg(help_heading = FOR_CAMERAS, hide_short_help = true))]
    pub camera_password_file: Option<String>,
}

impl Device {
    /// What a `SPEC` can be, for a program's help.
    pub const SPECS: &str = "\
A device's SPEC is one of:
  sim                       the simulated car
  COM5, /dev/ttyUSB0        a serial board; add @BAUD if that is not 115200
  ws[s]://HOST:9090#ROBOT   a ROS 2 robot, through rosbridge
  mqtt[s]://HOST[:PORT]     every device of an MQTT home
  arm:PORT, arm:sim         an SO-101 arm, or a simulated one
  camera:SOURCE             a webcam, or an rtsp:// or http:// stream
  board:PROJECT             a firmware project's folder, to compile and flash
  mhs:SOCKET                every MHS device that dials this socket";

    /// The device that `--device SPEC` names, with no options.
    pub fn new(spec: &str) -> Self {
        Self::default().for_spec(spec)
    }

    /// These options, for the device that `spec` names.
    #[must_use]
    pub fn for_spec(&self, spec: &str) -> Self {
        Self { spec: spec.to_owned(), ..self.clone() }
    }

    /// Its bridge's arguments. Files that are not absolute are in `folder`.
    pub(super) fn to_args(&self, folder: &Path) -> Vec<OsString> {
        let words = |value: &Option<String>| value.as_ref().map(OsString::from);
        let file = |value: &Option<String>| value.as_ref().map(|path| folder.join(path).into());
        let valued = [
            ("--name=", words(&self.name)),
            ("--mqtt-user=", words(&self.mqtt_user)),
            ("--mqtt-password-env=", words(&self.mqtt_password_env)),
            ("--mqtt-password-file=", file(&self.mqtt_password_file)),
            ("--mqtt-discovery-prefix=", words(&self.mqtt_discovery_prefix)),
            ("--mqtt-zigbee-topic=", words(&self.mqtt_zigbee_topic)),
            ("--ca-file=", file(&self.ca_file)),
            ("--calibration=", file(&self.calibration)),
            ("--camera-password-env=", words(&self.camera_password_env)),
            ("--camera-password-file=", file(&self.camera_password_file)),
            ("--board=", words(&self.board)),
            ("--port=", words(&self.port)),
            ("--toolchain=", words(&self.toolchain)),
        ];
        let valued = valued.into_iter().filter_map(|(flag, value)| Some([flag.into(), value?]));
        let valued = valued.map(|parts: [OsString; 2]| parts.into_iter().collect());
        let switch = self.mqtt_all_entities.then(|| "--mqtt-all-entities".into());
        valued.chain(switch).chain(["--".into(), self.spec.as_str().into()]).collect()
    }
}

/// The bridge may have another working folder.
#[cfg(feature = "clap")]
fn absolute(path: &str) -> std::io::Result<String> {
    Ok(std::path::absolute(path)?.to_string_lossy().into_owned())
}

fn spec<'de, D: Deserializer<'de>>(source: D) -> Result<String, D::Error> {
    let spec = path(source)?.filter(|spec| !spec.trim().is_empty());
    spec.ok_or_else(|| D::Error::custom("the spec is empty; name a port, or write \"sim\""))
}

fn name<'de, D: Deserializer<'de>>(source: D) -> Result<Option<String>, D::Error> {
    let name = String::deserialize(source)?;
    name_mistake(&name).map_or(Ok(Some(name)), |mistake| Err(D::Error::custom(mistake)))
}
