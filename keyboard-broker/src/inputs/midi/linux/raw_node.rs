//! Holds a raw MIDI node, input and output, and reads it.

use std::ffi::c_int;
use std::fs::{self, File};
use std::io::{self, PipeReader, PipeWriter, Read};
use std::thread::{self, JoinHandle};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::ioctl::{Opcode, Setter, ioctl, opcode};

use super::procfs;
use crate::inputs::midi::{Connection, OpenError, Receiver};

/// A USB-MIDI endpoint carries up to 16 ports, which ALSA calls the node's subdevices.
const MAX_STREAMS: u8 = 16;
/// `SNDRV_CTL_IOCTL_RAWMIDI_PREFER_SUBDEVICE`
const PREFER_STREAM: Opcode = opcode::write::<c_int>(b'U', 0x42);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Node {
    pub card: u32,
    device: u32,
}

impl Node {
    /// From a name such as `C1D0`.
    pub fn named(name: &str) -> Option<Self> {
        let (card, device) = name.strip_prefix('C')?.split_once('D')?;
        Some(Self { card: card.parse().ok()?, device: device.parse().ok()? })
    }

    /// The node and the stream of an [`address`](Self::address).
    pub fn at(address: &str) -> Option<(Self, u8)> {
        let (path, stream) = address.split_once(',').unwrap_or((address, "0"));
        Some((Self::named(path.strip_prefix("/dev/snd/midi")?)?, stream.parse().ok()?))
    }

    pub fn address(self, stream: u8) -> String {
        let path = format!("/dev/snd/midiC{}D{}", self.card, self.device);
        if stream == 0 { path } else { format!("{path},{stream}") }
    }

    /// Its name, streams and their owners. Containers often hide this.
    pub fn state(self) -> Option<String> {
        let bytes = fs::read(format!("/proc/asound/card{}/midi{}", self.card, self.device)).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Writes to it wait for the device.
    pub fn open_output(self, stream: u8) -> Result<File, OpenError> {
        let output =
            self.open(stream, OFlags::WRONLY).map_err(|error| self.explain(stream, error))?;
        rustix::fs::fcntl_setfl(&output, OFlags::empty()).map_err(OpenError::other)?;
        Ok(output)
    }

    /// An open takes the first free stream, unless this thread has told the card which it wants.
    #[allow(unsafe_code)]
    fn open(self, stream: u8, access: OFlags) -> Result<File, Errno> {
        let open = |path, access| {
            rustix::fs::open(path, access | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())
        };
        let card = open(format!("/dev/snd/controlC{}", self.card), OFlags::RDONLY)?;
        // SAFETY: this request reads one `int`.
        unsafe { ioctl(&card, Setter::<PREFER_STREAM, c_int>::new(stream.into())) }?;
        open(self.address(0), access).map(File::from)
    }

    fn is_ours(self, output: u8) -> bool {
        let owner =
            self.state().and_then(|state| procfs::owner(&state, &format!("Output {output}")));
        owner == Some(this_thread())
    }

    fn explain(self, stream: u8, error: Errno) -> OpenError {
        match error {
            Errno::BUSY | Errno::AGAIN => {
                let state = self.state().unwrap_or_default();
                let owners = ["Input", "Output"]
                    .map(|way| procfs::owner(&state, &format!("{way} {stream}")));
                OpenError::Busy(
                    owners
                        .into_iter()
                        .flatten()
                        .find(|&owner| owner != this_thread())
                        .and_then(procfs::program_of),
                )
            }
            Errno::ACCESS => OpenError::Other(format!(
                "no permission for {}. Run `sudo usermod -aG audio $USER`, then log in again",
                self.address(0)
            )),
            _ => OpenError::other(error),
        }
    }
}

/// `is_same_device` is asked once the node is open, since a replug may have come in between.
pub(super) fn open(
    node: Node,
    stream: u8,
    lit: &[u8],
    is_same_device: impl Fn() -> bool,
    receiver: impl Receiver,
) -> Result<Connection, OpenError> {
    let input = node.open(stream, OFlags::RDONLY).map_err(|error| node.explain(stream, error))?;
    // A keyboard that echoes would turn another program's output into key presses.
    let mut outputs = Vec::new();
    for output in (0..MAX_STREAMS).filter(|output| !lit.contains(output)) {
        match node.open(output, OFlags::WRONLY) {
            Ok(file) => outputs.push(file),
            // Beside lit pads, their own connection may have it.
            Err(error @ (Errno::BUSY | Errno::AGAIN))
                if output == stream && !node.is_ours(output) =>
            {
                return Err(node.explain(stream, error));
            }
            Err(_) => {}
        }
    }
    if !is_same_device() {
        return Err(OpenError::gone());
    }

    let (closed, closer) = io::pipe().map_err(OpenError::other)?;
    let thread = thread::spawn(move || read_until_closed(&input, &closed, receiver));
    Ok(Connection {
        _keep_open: Box::new(Reader { running: Some((closer, thread)), _outputs: outputs }),
    })
}

fn this_thread() -> u32 {
    rustix::thread::gettid().as_raw_pid() as u32
}

struct Reader {
    running: Option<(PipeWriter, JoinHandle<()>)>,
    _outputs: Vec<File>,
}

impl Drop for Reader {
    fn drop(&mut self) {
        if let Some((closer, thread)) = self.running.take() {
            drop(closer);
            let _ = thread.join();
        }
    }
}

fn read_until_closed(mut input: &File, closed: &PipeReader, mut receiver: impl Receiver) {
    let mut buffer = [0; 256];
    loop {
        let mut waits = [PollFd::new(input, PollFlags::IN), PollFd::new(closed, PollFlags::IN)];
        match poll(&mut waits, None) {
            Err(Errno::INTR) => continue,
            Ok(_) if !waits[1].revents().is_empty() => return,
            Ok(_) if !waits[0].revents().intersects(PollFlags::ERR | PollFlags::HUP) => {}
            _ => return receiver.lost(),
        }
        match input.read(&mut buffer) {
            Ok(count @ 1..) => receiver.bytes(&buffer[..count]),
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted
                ) => {}
            _ => return receiver.lost(),
        }
    }
}
