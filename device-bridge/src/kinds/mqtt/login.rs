//! Finds the user and the password.

use anyhow::ensure;
use support::bridges::Device;

use crate::password;

/// Has no `Debug`, so that the password cannot reach a log.
pub struct Login {
    pub user: Option<String>,
    pub password: Option<String>,
}

impl Login {
    pub fn of(device: &Device) -> anyhow::Result<Self> {
        let (variable, file) = (&device.mqtt_password_env, &device.mqtt_password_file);
        let password = password::find("mqtt", variable.as_deref(), file.as_deref())?;
        let user = device.mqtt_user.clone();
        ensure!(user.is_some() || password.is_none(), "a password needs --mqtt-user too");
        let fits = user.iter().chain(&password).all(|field| u16::try_from(field.len()).is_ok());
        ensure!(fits, "the MQTT user or password is over 65,535 bytes; check the options");
        Ok(Self { user, password })
    }
}
