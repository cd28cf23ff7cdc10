//! Runs the `ffmpeg` program for one picture. It ends with that, and so lets go of any camera.

use std::io::ErrorKind;
use std::process::Stdio;
use std::time::Duration;

use protocol::text;
use support::mask;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Bytes;

pub const PATIENCE: Duration = Duration::from_secs(15);
const INSTALL: &str = "ffmpeg is not on the PATH; install it with `sudo apt install ffmpeg`, \
    `brew install ffmpeg` or `winget install ffmpeg`";
/// Models shrink anything larger themselves.
const SHRINK: &str = "scale='min(1280,iw)':'min(1280,ih)':force_original_aspect_ratio=decrease";

/// The picture in an H.264 keyframe.
pub async fn decode(keyframe: Bytes) -> Result<Bytes, String> {
    picture(&["-f", "h264", "-max_pixels", "36000000", "-i", "pipe:0"], &keyframe).await
}

/// The first picture that ffmpeg's `options` for an input lead to, as a JPEG. Dropping the future
/// ends ffmpeg.
pub async fn picture(options: &[&str], input: &[u8]) -> Result<Bytes, String> {
    let mut ffmpeg = Command::new("ffmpeg");
    ffmpeg.args(["-nostdin", "-loglevel", "error"]).args(options);
    ffmpeg.args(["-an", "-frames:v", "1", "-vf", SHRINK, "-q:v", "4", "-f", "mjpeg", "pipe:1"]);
    ffmpeg.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let mut child = ffmpeg.spawn().map_err(|error| match error.kind() {
        ErrorKind::NotFound => INSTALL.to_owned(),
        _ => format!("cannot run ffmpeg: {error}"),
    })?;
    let stdin = child.stdin.take();
    let feeding = async {
        if let Some(mut stdin) = stdin {
            // It may have its picture before it has read everything.
            let _ = stdin.write_all(input).await;
        }
    };
    let running = async { tokio::join!(feeding, child.wait_with_output()).1 };
    match timeout(PATIENCE, running).await {
        Ok(Ok(output)) if output.status.success() && !output.stdout.is_empty() => {
            Ok(output.stdout.into())
        }
        Ok(Ok(output)) => {
            let said = mask::secrets(&String::from_utf8_lossy(&output.stderr));
            Err(format!(
                "ffmpeg gave no picture: {}",
                text::line(said.trim().lines().last().unwrap_or_default(), 300)
            ))
        }
        Ok(Err(error)) => Err(format!("ffmpeg was lost: {error}")),
        Err(_) => Err(format!("ffmpeg gave no picture in {} s", PATIENCE.as_secs())),
    }
}
