//! Finds the user and the password.

use std::env;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use protocol::text;
use support::bridges::Device;
use support::text_file;

/// Has no `Debug`, so that the password cannot reach a log.
pub struct Login {
    pub user: Option<String>,
    pub password: Option<String>,
}

impl Login {
    pub fn of(device: &Device) -> anyhow::Result<Self> {
        let password = match (&device.mqtt_password_env, &device.mqtt_password_file) {
            (Some(_), Some(_)) => {
                bail!("give --mqtt-password-env or --mqtt-password-file, not both")
            }
            (Some(variable), None) => Some(from_variable(variable)?),
            (None, Some(file)) => Some(from_file(file)?),
            (None, None) => None,
        };
        let user = device.mqtt_user.clone();
        ensure!(user.is_some() || password.is_none(), "a password needs --mqtt-user too");
        let fits = user.iter().chain(&password).all(|field| u16::try_from(field.len()).is_ok());
        ensure!(fits, "the MQTT user or password is over 65,535 bytes; check the options");
        Ok(Self { user, password })
    }
}

/// The name is not repeated, since it may be the password itself, given by mistake.
fn from_variable(name: &str) -> anyhow::Result<String> {
    env::var(name).ok().filter(|password| !password.is_empty()).context(
        "the variable that --mqtt-password-env names is not set; export it, or use \
         --mqtt-password-file where the bridge is started in the background",
    )
}

fn from_file(file: &str) -> anyhow::Result<String> {
    let option = format!("--mqtt-password-file {}", text::line(file, 300));
    let content =
        text_file::read(Path::new(file)).with_context(|| format!("cannot read {option}"))?;
    let password = content.lines().next().filter(|line| !line.is_empty());
    password.map(Into::into).with_context(|| format!("{option} needs the password on line 1"))
}
