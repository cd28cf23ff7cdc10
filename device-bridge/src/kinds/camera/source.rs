//! How ffmpeg opens each sort of camera.

use std::fs;
use std::path::Path;

use anyhow::ensure;
use protocol::text;
use support::bridges::{Camera, Device};
use support::mask::MASK;
use tokio_tungstenite::tungstenite::Bytes;

use crate::password;
use crate::pictures::ffmpeg;

/// A stream may name other addresses, and must not lead to a file or open a port.
const PROTOCOLS: &str = "tcp,tls,http,https,rtsp,rtsps,crypto";

/// The password that the camera's URL has a place for, encoded for that place.
pub fn password(camera: &Camera, options: &Device) -> anyhow::Result<Option<String>> {
    let (variable, file) = (&options.camera_password_env, &options.camera_password_file);
    if !matches!(camera, Camera::Stream(url) if url.contains(Camera::PASSWORD)) {
        return Ok(None);
    }
    let password = password::find("camera", variable.as_deref(), file.as_deref())?;
    ensure!(
        password.is_some(),
        "its URL has {}; give --camera-password-file or --camera-password-env",
        Camera::PASSWORD
    );
    let encode = |byte: u8| match byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    Ok(password.map(|password| password.bytes().map(encode).collect()))
}

pub async fn picture(camera: &Camera, password: Option<String>) -> Result<Bytes, String> {
    if let (Camera::Stream(url), Some(password)) = (camera, password) {
        return picture_with_login(url, &password).await;
    }
    let (options, input): (&[&str], _) = match camera {
        Camera::Test => (&["-f", "lavfi"], "testsrc=size=640x480".to_owned()),
        Camera::Stream(url) if url.starts_with("rtsp") => {
            (&["-protocol_whitelist", PROTOCOLS, "-rtsp_transport", "tcp"], url.clone())
        }
        Camera::Stream(url) => (&["-protocol_whitelist", PROTOCOLS], url.clone()),
        Camera::Local(name) if cfg!(windows) => (&["-f", "dshow"], format!("video={name}")),
        // Its default of 29.97 pictures a second is one that few cameras offer.
        Camera::Local(name) if cfg!(target_os = "macos") => {
            (&["-f", "avfoundation", "-framerate", "30"], format!("{name}:none"))
        }
        Camera::Local(path) => (&["-f", "v4l2"], path.clone()),
    };
    // A webcam's first pictures are dark, until it has set its exposure.
    let skip = if matches!(camera, Camera::Local(_)) { "0.5" } else { "0" };
    ffmpeg::picture(&[options, &["-i", &input, "-ss", skip]].concat(), &[]).await
}

/// ffmpeg gets the URL in a playlist on its standard input, which keeps it out of `ps`.
async fn picture_with_login(url: &str, password: &str) -> Result<Bytes, String> {
    let quoted = url.replace(Camera::PASSWORD, password).replace('\'', r"'\''");
    let transport = if url.starts_with("rtsp") { "option rtsp_transport tcp\n" } else { "" };
    let (playlist, protocols) =
        (format!("file '{quoted}'\n{transport}"), format!("{PROTOCOLS},pipe"));
    let options = ["-protocol_whitelist", &protocols, "-f", "concat", "-safe", "0", "-i", "pipe:0"];
    let picture = ffmpeg::picture(&options, playlist.as_bytes()).await;
    picture.map_err(|problem| problem.replace(password, MASK))
}

/// What Linux calls the camera at that path now, which takes no opening. Elsewhere a camera is
/// given by its name.
pub fn model(camera: &Camera) -> String {
    let Camera::Local(path) = camera else { return String::new() };
    let name = || {
        let node = fs::canonicalize(path).ok()?;
        fs::read_to_string(Path::new("/sys/class/video4linux").join(node.file_name()?).join("name"))
            .ok()
    };
    text::line(name().unwrap_or_default().trim(), 100)
}
