//! Named pipes.
//!
//! interprocess makes the pipe with `FILE_FLAG_FIRST_PIPE_INSTANCE`, which refuses a second
//! listener, and with `PIPE_REJECT_REMOTE_CLIENTS`.
#![allow(unsafe_code)]

use std::io::{self, BufReader, Read, Write};
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, ptr};

use interprocess::ConnectWaitMode;
use interprocess::local_socket::{PeerCreds, Stream, prelude::*};
use interprocess::os::windows::named_pipe::{self, DuplexPipeStream, pipe_mode::Bytes};
use windows_sys::Win32::Foundation::{
    ERROR_BROKEN_PIPE, ERROR_IO_PENDING, ERROR_OPERATION_ABORTED,
};
use windows_sys::Win32::Foundation::{
    ERROR_HANDLES_CLOSED, ERROR_PIPE_NOT_CONNECTED, HANDLE, WAIT_OBJECT_0,
};
use windows_sys::Win32::Storage::FileSystem::{ReadFile, WriteFile};
use windows_sys::Win32::System::IO::{CancelIoEx, GetOverlappedResult, OVERLAPPED};
use windows_sys::Win32::System::Threading::{CreateEventW, WaitForSingleObject};

use super::windows_user::{check, user_of};
use super::{CONNECT_TIMEOUT, pipe_name};
use crate::Home;
use crate::wire::LineBuffer;

/// A frozen broker's one free instance is soon taken, and by default the wait for another is endless.
const WAIT: ConnectWaitMode = ConnectWaitMode::Timeout(CONNECT_TIMEOUT);

pub(super) fn address(home: &Home) -> PathBuf {
    // A folder has many spellings: short names, junctions, mapped drives. It may not exist yet.
    let real = home.path().ancestors().find_map(|existing| {
        let mut real = fs::canonicalize(existing).ok()?;
        real.extend(home.path().strip_prefix(existing).ok()?);
        Some(real)
    });
    pipe_name(real.as_deref().unwrap_or(home.path()))
}

/// Whether `error` is one of this system's rarer ways to say that the other end has just gone.
pub(crate) fn is_hang_up(error: &io::Error) -> bool {
    let code = error.raw_os_error().map(|code| code as u32);
    matches!(code, Some(ERROR_PIPE_NOT_CONNECTED | ERROR_HANDLES_CLOSED))
}

pub(super) fn is_same_user(peer: PeerCreds) -> io::Result<bool> {
    let pid =
        peer.pid().ok_or_else(|| io::Error::other("the pipe has no process at its other end"))?;
    match user_of(pid) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(false),
        // No process has that id any more.
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => {
            Err(io::ErrorKind::BrokenPipe.into())
        }
        user => Ok(user? == user_of(std::process::id())?),
    }
}

/// A client that has exited cannot be looked up, yet it passed the access list and may have sent
/// a stop.
#[cfg(feature = "tokio")]
pub(super) fn admits(client: &super::AsyncStream) -> bool {
    client.peer_creds().and_then(is_same_user).unwrap_or(true)
}

pub(super) fn peer_pid(stream: &Stream) -> io::Result<u32> {
    stream.peer_creds()?.pid().ok_or_else(|| io::ErrorKind::NotFound.into())
}

#[cfg(feature = "tokio")]
pub(super) fn client_pid(stream: &super::AsyncStream) -> Option<u32> {
    stream.peer_creds().ok()?.pid()
}

pub(super) fn connect(pipe: &Path) -> io::Result<Stream> {
    let stream = DuplexPipeStream::<Bytes>::connect_by_path_with_wait_mode(pipe.as_os_str(), WAIT)?;
    Ok(named_pipe::local_socket::Stream::from(stream).into())
}

#[cfg(feature = "tokio")]
pub(super) async fn connect_async(pipe: &Path) -> io::Result<super::AsyncStream> {
    let connect = named_pipe::tokio::DuplexPipeStream::<Bytes>::connect_by_path_with_wait_mode;
    Ok(named_pipe::local_socket::tokio::Stream::from(connect(pipe.as_os_str(), WAIT).await?).into())
}

/// Listening refuses a name that is taken.
#[cfg(feature = "tokio")]
pub(super) fn check_free(pipe: &Path) -> io::Result<()> {
    if pipe.to_string_lossy().to_lowercase().starts_with(r"\\.\pipe\") {
        return Ok(());
    }
    Err(io::Error::other(r"that is not a named pipe; give one such as \\.\pipe\mhs"))
}

#[cfg(feature = "tokio")]
pub(super) fn listen(pipe: &Path) -> io::Result<interprocess::local_socket::tokio::Listener> {
    use interprocess::local_socket::{GenericFilePath, ListenerOptions};
    use interprocess::os::windows::local_socket::ListenerOptionsExt;

    let options = ListenerOptions::new().name(pipe.to_fs_name::<GenericFilePath>()?);
    options.security_descriptor(super::windows_user::only_this_user()?).create_tokio()
}

/// A blocking stream whose reads and writes give up after a time.
#[derive(Debug)]
pub(crate) struct TimedStream {
    pipe: BufReader<Pipe>,
    lines: LineBuffer,
}

impl TimedStream {
    pub(crate) fn new(stream: Stream) -> Self {
        let Stream::NamedPipe(stream) = stream;
        let pipe = Pipe { handle: stream.into(), patience: Duration::ZERO };
        Self { pipe: BufReader::new(pipe), lines: LineBuffer::default() }
    }

    pub(crate) fn write(&mut self, bytes: Vec<u8>, patience: Duration) -> io::Result<()> {
        self.pipe.get_mut().patience = patience;
        self.pipe.get_mut().write_all(&bytes)
    }

    /// The next line, or `None` after a hang-up.
    pub(crate) fn read(&mut self, patience: Duration) -> io::Result<Option<Vec<u8>>> {
        self.pipe.get_mut().patience = patience;
        self.lines.read(&mut self.pipe)
    }
}

/// Pipes have no timeouts, but interprocess opens them for overlapped I/O, which can be cancelled.
#[derive(Debug)]
struct Pipe {
    handle: OwnedHandle,
    patience: Duration,
}

impl Pipe {
    /// Starts a transfer, and returns only when the OS is done with it and with its buffer.
    fn transfer(&self, start: impl FnOnce(HANDLE, *mut OVERLAPPED) -> i32) -> io::Result<usize> {
        let pipe = self.handle.as_raw_handle();
        let millis = self.patience.as_millis().min(i32::MAX as u128) as u32;
        let mut moved = 0;
        // SAFETY: the event is owned once it exists. `overlapped` outlives the transfer, because
        // the last call waits for it to complete or for its cancellation to.
        let result = unsafe {
            let event = CreateEventW(ptr::null(), 1, 0, ptr::null());
            check((!event.is_null()).into())?;
            let event = OwnedHandle::from_raw_handle(event);
            let mut overlapped =
                OVERLAPPED { hEvent: event.as_raw_handle(), ..OVERLAPPED::default() };
            let overlapped = &raw mut overlapped;
            match check(start(pipe, overlapped)) {
                Err(error) if error.raw_os_error() != Some(ERROR_IO_PENDING as i32) => Err(error),
                _ => {
                    if WaitForSingleObject(event.as_raw_handle(), millis) != WAIT_OBJECT_0 {
                        CancelIoEx(pipe, overlapped);
                    }
                    check(GetOverlappedResult(pipe, overlapped, &mut moved, 1))
                }
            }
        };
        result.map(|()| moved as usize).map_err(|error| {
            match error.raw_os_error().map(|code| code as u32) {
                Some(ERROR_OPERATION_ABORTED) => io::ErrorKind::TimedOut.into(),
                Some(ERROR_BROKEN_PIPE | ERROR_PIPE_NOT_CONNECTED) => {
                    io::ErrorKind::BrokenPipe.into()
                }
                _ => error,
            }
        })
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = buffer.len().try_into().unwrap_or(u32::MAX);
        // SAFETY: `buffer` has room for `length` bytes, and is borrowed until the transfer is over.
        self.transfer(|pipe, state| unsafe {
            ReadFile(pipe, buffer.as_mut_ptr(), length, ptr::null_mut(), state)
        })
    }
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = bytes.len().try_into().unwrap_or(u32::MAX);
        // SAFETY: `bytes` has `length` bytes, and is borrowed until the transfer is over.
        self.transfer(|pipe, state| unsafe {
            WriteFile(pipe, bytes.as_ptr(), length, ptr::null_mut(), state)
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
