//! How ffmpeg opens each sort of camera.

use std::fs;
use std::path::Path;

use protocol::text;
use support::bridges::Camera;
use tokio_tungstenite::tungstenite::Bytes;

use crate::pictures::ffmpeg;

/// A stream may name other addresses, and must not lead to a file or open a port.
const PROTOCOLS: &str = "tcp,tls,http,https,rtsp,rtsps,crypto";

pub async fn picture(camera: &Camera) -> Result<Bytes, String> {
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
