//! Holds a raw MIDI node, input and output, and reads it.

use std::fs::{self, File};
use std::io::{self, PipeReader, PipeWriter, Read};
use std::thread::{self, JoinHandle};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use super::procfs;
use crate::inputs::midi::{Connection, OpenError, Receiver};

/// A USB-MIDI endpoint carries up to 16 ports, and each open takes the first free one.
const MAX_STREAMS: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Node {
    pub card: u32,
    device: u32,
}

impl Node {
    pub fn named(name: &str) -> Option<Self> {
        let (card, device) = name.strip_prefix("midiC")?.split_once('D')?;
        Some(Self { card: card.parse().ok()?, device: device.parse().ok()? })
    }

    pub fn at(path: &str) -> Option<Self> {
        Self::named(path.strip_prefix("/dev/snd/")?)
    }

    pub fn path(self) -> String {
        format!("/dev/snd/midiC{}D{}", self.card, self.device)
    }

    /// Its name, streams and their owners. Containers often hide this.
    pub fn state(self) -> Option<String> {
        let bytes = fs::read(format!("/proc/asound/card{}/midi{}", self.card, self.device)).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn open(self, access: OFlags) -> Result<File, Errno> {
        rustix::fs::open(self.path(), access | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())
            .map(File::from)
    }

    /// Whoever else has the keys' own input or output.
    fn other_owner(self) -> Option<u32> {
        let (state, own) = (self.state()?, rustix::thread::gettid().as_raw_pid() as u32);
        ["Input 0", "Output 0"]
            .into_iter()
            .filter_map(|stream| procfs::owner(&state, stream))
            .find(|&pid| pid != own)
    }

    fn busy(self) -> OpenError {
        OpenError::Busy(self.other_owner().and_then(procfs::program_of))
    }
}

/// `is_same_device` is asked once the node is open, since a replug may have come in between.
pub(super) fn open(
    node: Node,
    is_same_device: impl Fn() -> bool,
    receiver: impl Receiver,
) -> Result<Connection, OpenError> {
    let opened = match node.open(OFlags::RDWR) {
        Err(Errno::NXIO) => node.open(OFlags::RDONLY),
        opened => opened,
    };
    let input = opened.map_err(|error| match error {
        Errno::BUSY | Errno::AGAIN => node.busy(),
        Errno::ACCESS => OpenError::Other(format!(
            "no permission for {}. Run `sudo usermod -aG audio $USER`, then log in again",
            node.path()
        )),
        _ => OpenError::Other(error.to_string()),
    })?;
    // With the first port taken, the open succeeds on the second, which is not the keys.
    if node.other_owner().is_some() {
        return Err(node.busy());
    }
    if !is_same_device() {
        return Err(OpenError::Other("it was unplugged".into()));
    }
    // A keyboard that echoes would turn another program's output into key presses.
    let outputs = (0..MAX_STREAMS).map_while(|_| node.open(OFlags::WRONLY).ok()).collect();

    let (closed, closer) = io::pipe().map_err(|error| OpenError::Other(error.to_string()))?;
    let thread = thread::spawn(move || read_until_closed(&input, &closed, receiver));
    Ok(Connection {
        _keep_open: Box::new(Reader { running: Some((closer, thread)), _outputs: outputs }),
    })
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
