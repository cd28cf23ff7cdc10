//! A board on a serial port.

use std::io;
use std::time::Duration;

use protocol::device::Description;
use protocol::{Home, text};
use support::bridges::Port;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{Instant, sleep_until, timeout};
use tokio_serial::{ClearBuffer, ErrorKind, SerialPort, SerialStream};
use toolchains::ports::{self, PortLock};

use super::{Board, Wire};
use crate::os;

/// A frame fits in any driver's buffer, so a port that takes this long is stuck.
const WRITE_LIMIT: Duration = Duration::from_millis(500);
const SYMLINK_POLL: Duration = Duration::from_secs(1);
const BORROWER_POLL: Duration = Duration::from_millis(200);

#[derive(Debug, Clone)]
pub struct Serial {
    port: Port,
    baud: u32,
    /// How others who want the port are told of us.
    holder: String,
    home: Home,
}

impl Serial {
    pub fn new(port: &Port, baud: u32, id: &str, home: &Home) -> Self {
        Self { port: port.clone(), baud, holder: format!("the bridge of {id}"), home: home.clone() }
    }

    fn open_blocking(self) -> Result<OpenPort, String> {
        let address = self.port.address();
        let lock = PortLock::take_to_lend(&self.home, &address, &self.holder)
            .map_err(|error| format!("{error:#}"))?;
        let mut stream = SerialStream::open(&tokio_serial::new(&address, self.baud))
            .map_err(|error| self.explain(&error))?;
        ports::announce_host(&mut stream);
        // What is there was meant for, or came from, an earlier host.
        let _ = stream.clear(ClearBuffer::All);
        let now = Instant::now();
        let (next_look, next_look_for_borrower) = (now + SYMLINK_POLL, now);
        Ok(OpenPort { stream, lock, port: self.port, address, next_look, next_look_for_borrower })
    }

    fn explain(&self, error: &tokio_serial::Error) -> String {
        let path = &self.port.path;
        let name = text::line(&path.to_string_lossy(), 300);
        match error.kind {
            _ if !os::port_exists(path) => {
                format!("there is no port {name}; plug the board in, or check the port's name")
            }
            ErrorKind::NoDevice => {
                let holder = os::port_holder(path).map_or_else(
                    || "another program, such as a serial monitor".into(),
                    |(program, pid)| format!("{} (process {pid})", text::line(&program, 100)),
                );
                format!("{name} is in use by {holder}; close that")
            }
            ErrorKind::Io(io::ErrorKind::PermissionDenied) => {
                format!("you may not open {name}; {}", os::PORT_ACCESS_FIX)
            }
            _ => format!("cannot open {name}: {error}; check that it is a serial port"),
        }
    }
}

impl Board for Serial {
    type Wire = OpenPort;

    fn description(&self) -> Description {
        Description::default().with_kind("serial").with_address(self.port.address())
    }

    async fn open(&self) -> Result<OpenPort, String> {
        let serial = self.clone();
        let opened = tokio::task::spawn_blocking(|| serial.open_blocking()).await;
        opened.map_err(|error| error.to_string())?
    }
}

#[derive(Debug)]
pub struct OpenPort {
    stream: SerialStream,
    /// After the stream, so that it is let go only once that is closed.
    lock: PortLock,
    port: Port,
    address: String,
    next_look: Instant,
    next_look_for_borrower: Instant,
}

impl Wire for OpenPort {
    async fn read(&mut self) -> io::Result<Vec<u8>> {
        let mut buffer = [0; 512];
        loop {
            tokio::select! {
                biased;
                length = self.stream.read(&mut buffer) => return match length? {
                    0 => Err(io::Error::other("it was unplugged")),
                    length => Ok(buffer[..length].to_vec()),
                },
                () = sleep_until(self.next_look) => self.next_look = Instant::now() + SYMLINK_POLL,
            }
            if self.port.address() != self.address {
                return Err(io::Error::other("its path leads elsewhere now"));
            }
        }
    }

    async fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let written = timeout(WRITE_LIMIT, self.stream.write_all(bytes)).await;
        written.unwrap_or_else(|_| Err(io::Error::other("it takes no more bytes")))
    }

    fn is_asked_for(&mut self) -> bool {
        let now = Instant::now();
        if now < self.next_look_for_borrower {
            return false;
        }
        self.next_look_for_borrower = now + BORROWER_POLL;
        self.lock.is_asked_for()
    }
}

impl Drop for OpenPort {
    /// Closing would wait for unsent bytes, and a motion among them could arrive much later.
    fn drop(&mut self) {
        if self.stream.bytes_to_write().is_ok_and(|unsent| unsent > 0) {
            let _ = self.stream.clear(ClearBuffer::Output);
        }
    }
}
