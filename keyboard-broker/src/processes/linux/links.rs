//! Finds the processes at the far end of the bridges' connections.

use std::collections::HashSet;
use std::fs;
use std::os::fd::OwnedFd;

use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketType, netlink};

/// A process with one of these open talks to hardware, as Zigbee2MQTT or a robot's base does.
const SERIAL_PORTS: [&str; 4] = ["/dev/ttyUSB", "/dev/ttyACM", "/dev/ttyAMA", "/dev/ttyS"];

/// The far ends, named as [`open_files`] names them.
#[derive(Debug)]
pub struct Links(HashSet<String>);

impl Links {
    pub fn of(bridges: &[u32]) -> Self {
        let files = Vec::from_iter(bridges.iter().flat_map(|&bridge| open_files(bridge)));
        let terminals = files.iter().filter_map(|file| file.strip_prefix("/dev/pts/"));
        let mut ends = HashSet::from_iter(terminals.map(|number| format!("pty:{number}")));
        let inode = |file: &String| file.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok();
        let (family, kind) = (AddressFamily::NETLINK, SocketType::DGRAM);
        let kernel = net::socket(family, kind, Some(netlink::SOCK_DIAG)).ok();
        let (mut peers, mut others) = (Vec::new(), Vec::new());
        for socket in files.iter().filter_map(inode) {
            match kernel.as_ref().and_then(|kernel| unix_peer(kernel, socket)) {
                Some(peer) => peers.push(peer),
                None => others.push(socket),
            }
        }
        // The table of TCP connections takes milliseconds to read, however few there are.
        if !others.is_empty() {
            peers.extend(tcp_peers(&others));
        }
        ends.extend(peers.iter().map(|peer| format!("socket:[{peer}]")));
        Self(ends)
    }

    pub fn is_carried_by(&self, pid: u32) -> bool {
        let is_port = |file: &str| SERIAL_PORTS.iter().any(|port| file.starts_with(port));
        open_files(pid).any(|file| self.0.contains(&file) || is_port(&file))
    }
}

/// As `/proc` names them, but for the far end of a pseudo-terminal, which is `pty:NUMBER`.
fn open_files(pid: u32) -> impl Iterator<Item = String> {
    let entries = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    entries.filter_map(move |entry| {
        let file = fs::read_link(entry.path()).ok()?.to_string_lossy().into_owned();
        if !file.ends_with("/ptmx") {
            return Some(file);
        }
        let info =
            fs::read_to_string(format!("/proc/{pid}/fdinfo/{}", entry.file_name().display()));
        let number = info.ok()?.split_once("tty-index:")?.1.split_whitespace().next()?.to_owned();
        Some(format!("pty:{number}"))
    })
}

/// The inode at the other end of a Unix socket. `sock_diag(7)` has the layout of both messages.
fn unix_peer(kernel: &OwnedFd, socket: u32) -> Option<u32> {
    const SOCK_DIAG_BY_FAMILY: u16 = 20;
    const NLM_F_REQUEST: u16 = 1;
    const UDIAG_SHOW_PEER: u32 = 4;
    const UNIX_DIAG_PEER: u16 = 2;
    const AF_UNIX: [u8; 4] = [1, 0, 0, 0];

    let kind = [SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST].map(u16::to_ne_bytes);
    let header = [&40_u32.to_ne_bytes(), kind.as_flattened(), &[0; 8]].concat();
    // Any state, this inode, its peer, and no cookie.
    let query = [u32::MAX, socket, UDIAG_SHOW_PEER, u32::MAX, u32::MAX].map(u32::to_ne_bytes);
    let request = [&header[..], &AF_UNIX, query.as_flattened()].concat();
    net::send(kernel, &request, SendFlags::empty()).ok()?;
    let mut reply = [0; 256];
    net::recv(kernel, &mut reply, RecvFlags::DONTWAIT).ok()?;
    let is_at = |at: usize, value: u16| reply[at..at + 2] == value.to_ne_bytes();
    let peer = u32::from_ne_bytes(reply[36..40].try_into().ok()?);
    (is_at(4, SOCK_DIAG_BY_FAMILY) && is_at(34, UNIX_DIAG_PEER)).then_some(peer)
}

/// Ports alone are compared, since a server on IPv6 sees its client's IPv4 address differently.
fn tcp_peers(sockets: &[u32]) -> Vec<u32> {
    let tables = ["tcp", "tcp6"].map(|table| fs::read_to_string(format!("/proc/net/{table}")));
    let rows =
        Vec::from_iter(tables.iter().flatten().flat_map(|table| table.lines()).filter_map(|row| {
            let fields = Vec::from_iter(row.split_whitespace());
            let port = |at: usize| Some(fields.get(at)?.split_once(':')?.1);
            Some((port(1)?, port(2)?, fields.get(9)?.parse::<u32>().ok()?))
        }));
    let ours = rows.iter().filter(|(.., inode)| sockets.contains(inode));
    let mirrored = Vec::from_iter(ours.map(|&(near, far, _)| (far, near)));
    rows.iter()
        .filter(|&&(near, far, _)| mirrored.contains(&(near, far)))
        .map(|row| row.2)
        .collect()
}
