//! The `SOURCE` in `camera:SOURCE`.

use std::path::Path;

use crate::mask;

const SCHEMES: [&str; 4] = ["rtsp://", "rtsps://", "http://", "https://"];
const NAME_ONE: &str = "name the camera, since none is picked for you: camera:/dev/video2 on Linux, \
    camera:NAME on Windows and macOS, camera:rtsp://HOST/PATH or camera:http://HOST/PATH for a stream, \
    or camera:test";

const NO_SECRET: &str = "a password or a key in a camera's SPEC would show in `ps`; write {password} \
    in its place, and give --camera-password-file or --camera-password-env";

/// Where pictures come from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Camera {
    /// ffmpeg's test pattern.
    Test,
    /// A URL, which may hold [`Self::PASSWORD`].
    Stream(String),
    /// A device's path on Linux, and elsewhere its name.
    Local(String),
}

impl Camera {
    /// Stands for the password in a stream's URL.
    pub const PASSWORD: &str = "{password}";

    /// There is no default and no number, since the first camera is usually the built-in one, which
    /// faces the person.
    pub(super) fn of(source: &str) -> Result<Self, String> {
        let is_name =
            !source.contains(':') && source != "default" && source.contains(char::is_alphabetic);
        match source {
            "test" => Ok(Self::Test),
            _ if SCHEMES.iter().any(|scheme| source.starts_with(scheme)) => {
                let url = source.replace(Self::PASSWORD, mask::MASK);
                let is_clean = mask::secrets(&url) == url;
                is_clean.then(|| Self::Stream(source.into())).ok_or_else(|| NO_SECRET.into())
            }
            _ if cfg!(target_os = "linux") && Path::new(source).is_absolute() => {
                Ok(Self::Local(source.into()))
            }
            _ if !cfg!(target_os = "linux") && is_name => Ok(Self::Local(source.into())),
            _ => Err(NAME_ONE.into()),
        }
    }

    /// The source, with no secret in it.
    pub(super) fn address(&self) -> String {
        match self {
            Self::Test => "test".into(),
            Self::Stream(url) => url.replace(Self::PASSWORD, mask::MASK),
            Self::Local(name) => name.clone(),
        }
    }
}
