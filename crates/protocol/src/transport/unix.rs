//! Unix sockets.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use interprocess::ConnectWaitMode;
use interprocess::local_socket::{
    ConnectOptions, GenericFilePath, Name, PeerCreds, Stream, prelude::*,
};

use super::CONNECT_TIMEOUT;
use crate::Home;
use crate::wire::LineBuffer;

/// `sun_path` holds 104 bytes on macOS and 108 on Linux, with the final NUL.
const LONGEST_PATH: usize = 103;

pub(super) fn address(home: &Home) -> PathBuf {
    home.path().join("broker.sock")
}

/// Whether `error` is one of this system's rarer ways to say that the other end has just gone.
pub(crate) fn is_hang_up(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::NotConnected
}

pub(super) fn is_same_user(peer: PeerCreds) -> io::Result<bool> {
    Ok(peer.euid() == Some(rustix::process::geteuid().as_raw()))
}

/// It asks tokio, since interprocess fails for a client whose process is outside this container.
#[cfg(feature = "tokio")]
pub(super) fn admits(super::AsyncStream::UdSocket(client): &super::AsyncStream) -> bool {
    client.inner().peer_cred().is_ok_and(|peer| peer.uid() == rustix::process::geteuid().as_raw())
}

pub(super) fn peer_pid(stream: &Stream) -> io::Result<u32> {
    #[cfg(not(target_os = "macos"))]
    let pid = stream.peer_creds()?.pid();
    // Its credentials have no process id.
    #[cfg(target_os = "macos")]
    let pid = {
        let Stream::UdSocket(socket) = stream;
        Some(nix::sys::socket::getsockopt(socket.inner(), nix::sys::socket::sockopt::LocalPeerPid)?)
    };
    let pid = pid.and_then(|pid| u32::try_from(pid).ok()).filter(|&pid| pid != 0);
    pid.ok_or_else(|| io::Error::other("it runs in another container"))
}

#[cfg(feature = "tokio")]
pub(super) fn client_pid(stream: &super::AsyncStream) -> Option<u32> {
    let super::AsyncStream::UdSocket(socket) = stream;
    u32::try_from(socket.inner().peer_cred().ok()?.pid()?).ok().filter(|&pid| pid != 0)
}

pub(super) fn connect(socket: &Path) -> io::Result<Stream> {
    Route::to(socket)?.options()?.connect_sync()
}

#[cfg(feature = "tokio")]
pub(super) async fn connect_async(socket: &Path) -> io::Result<super::AsyncStream> {
    Route::to(socket)?.options()?.connect_tokio().await
}

/// A path to a socket that is short enough for the OS, valid while this lives.
struct Route {
    path: PathBuf,
    _shortcut: Option<Box<dyn Send + Sync>>,
}

impl Route {
    fn to(socket: &Path) -> io::Result<Self> {
        match socket.parent().zip(socket.file_name()) {
            Some((folder, name)) if socket.as_os_str().len() > LONGEST_PATH => {
                let shortcut =
                    if cfg!(target_os = "linux") { Self::by_descriptor } else { Self::by_link };
                let mut route = shortcut(folder)?;
                route.path.push(name);
                Ok(route)
            }
            _ => Ok(Self { path: socket.to_owned(), _shortcut: None }),
        }
    }

    /// Needs no disk space, but only Linux has it.
    fn by_descriptor(folder: &Path) -> io::Result<Self> {
        let folder = std::fs::File::open(folder)?;
        let path = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&folder));
        Ok(Self { path: path.into(), _shortcut: Some(Box::new(folder)) })
    }

    fn by_link(folder: &Path) -> io::Result<Self> {
        let link = Link::to(&std::path::absolute(folder)?)?;
        Ok(Self { path: link.0.clone(), _shortcut: Some(Box::new(link)) })
    }

    fn options(&self) -> io::Result<ConnectOptions<'_>> {
        Ok(ConnectOptions::new()
            .name(self.name()?)
            .wait_mode(ConnectWaitMode::Timeout(CONNECT_TIMEOUT)))
    }

    fn name(&self) -> io::Result<Name<'_>> {
        self.path.as_path().to_fs_name::<GenericFilePath>()
    }
}

/// A symbolic link with a short name, removed when this is dropped.
struct Link(PathBuf);

impl Link {
    fn to(folder: &Path) -> io::Result<Self> {
        // Not `$TMPDIR`, which may be long itself. Making a link fails if the name is taken, and
        // in `/tmp` only its owner can replace it.
        let path = format!("/tmp/midi-console-{:016x}", RandomState::new().hash_one(folder));
        std::os::unix::fs::symlink(folder, &path).map(|()| Self(path.into()))
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}

#[cfg(feature = "tokio")]
pub(super) fn check_free(socket: &Path) -> io::Result<()> {
    use std::os::unix::fs::FileTypeExt;

    let refusal = |why| Err(io::Error::other(why));
    match std::fs::symlink_metadata(socket) {
        Ok(file) if !file.file_type().is_socket() => {
            refusal("that is not a socket, and is left as it is; give a new file's name")
        }
        Ok(_) => match connect(socket) {
            Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => Ok(()),
            _ => refusal("another program is using it; end that, or give another name"),
        },
        Err(_) if !socket.parent().is_some_and(Path::is_dir) => {
            refusal("its folder does not exist; make that first")
        }
        Err(_) => Ok(()),
    }
}

#[cfg(feature = "tokio")]
pub(super) fn listen(socket: &Path) -> io::Result<interprocess::local_socket::tokio::Listener> {
    let route = Route::to(socket)?;
    let options = interprocess::local_socket::ListenerOptions::new().name(route.name()?);
    // The route does not outlive this call, so it cannot be used to remove the socket later.
    let listener = options.try_overwrite(true).reclaim_name(false).create_tokio()?;
    std::fs::set_permissions(socket, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    Ok(listener)
}

/// A blocking stream whose reads and writes give up after a time.
#[derive(Debug)]
pub(crate) struct TimedStream {
    stream: BufReader<Stream>,
    lines: LineBuffer,
}

impl TimedStream {
    pub(crate) fn new(stream: Stream) -> Self {
        Self { stream: BufReader::new(stream), lines: LineBuffer::default() }
    }

    pub(crate) fn write(&mut self, bytes: Vec<u8>, patience: Duration) -> io::Result<()> {
        // macOS refuses a timeout once the peer has hung up, and then nothing blocks anyway.
        let _ = self.stream.get_ref().set_send_timeout(Some(patience));
        self.stream.get_mut().write_all(&bytes)
    }

    /// The next line, or `None` after a hang-up.
    pub(crate) fn read(&mut self, patience: Duration) -> io::Result<Option<Vec<u8>>> {
        let _ =
            self.stream.get_ref().set_recv_timeout(Some(patience.max(Duration::from_millis(1))));
        self.lines.read(&mut self.stream)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_leads_to_a_deep_folder_and_is_removed_after_use() {
        let top = tempfile::tempdir().unwrap();
        let deep = top.path().join("long name ".repeat(20));
        std::fs::create_dir(&deep).unwrap();
        let route = Route::by_link(&deep).unwrap();
        let link = route.path.clone();
        std::os::unix::net::UnixListener::bind(link.join("broker.sock")).unwrap();
        drop(route);
        assert!(deep.join("broker.sock").exists() && !link.exists());
    }
}
