//! A real OpenSSH server and client, with throw-away keys, joined over loopback.

use std::fs;
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use super::installed;
use crate::{Console, Finished, Running, wait_for};

/// The only account that the server knows. It is the test's own user under another name.
const ACCOUNT: &str = "agent:x:1000:1000::/nonexistent:/bin/sh\n";

/// The SSH server of a machine that agents run on.
#[derive(Debug)]
pub struct Sshd<'a> {
    machine: &'a Console,
}

impl<'a> Sshd<'a> {
    #[track_caller]
    pub fn new(machine: &'a Console) -> Self {
        let sshd = Self { machine };
        for key in ["host_key", "user_key"] {
            let mut keygen = machine.scrubbed("ssh-keygen");
            keygen.args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(sshd.file(key));
            Finished::run(&mut keygen).success();
        }
        let host_key = fs::read_to_string(sshd.file("host_key.pub")).unwrap();
        fs::write(sshd.file("known_hosts"), format!("server {host_key}")).unwrap();
        fs::write(sshd.file("passwd"), ACCOUNT).unwrap();
        sshd
    }

    /// Starts `ssh -R THERE:HERE` against a server with `settings` added to its configuration.
    #[track_caller]
    pub fn forward(&self, there: &Path, here: &Path, settings: &str) -> Link {
        self.dial(&format!("{}:{}", there.display(), here.display()), None, settings)
    }

    /// Starts `ssh -R PORT:HERE server COMMAND`. The server has a network of its own, so the port
    /// is free and only `command` can reach it. The command ends with the link.
    #[track_caller]
    pub fn run_behind_port(&self, port: u16, here: &Path, command: &str) -> Link {
        self.dial(&format!("{port}:{}", here.display()), Some(command), "")
    }

    /// Adds the user's key to the `ssh-agent` at `socket`, to be confirmed at each use. Only its
    /// public half stays on disk.
    #[track_caller]
    pub fn hand_key_to(&self, socket: &Path) {
        let mut add = self.machine.scrubbed("ssh-add");
        Finished::run(add.env("SSH_AUTH_SOCK", socket).arg("-c").arg(self.file("user_key")))
            .success();
        fs::copy(self.file("user_key.pub"), self.file("user_key")).unwrap();
    }

    /// Starts `ssh server COMMAND`, with the `ssh-agent` at `socket`.
    #[track_caller]
    pub fn run_with_agent(&self, socket: &Path, command: &str) -> Link {
        self.connect("", |mut ssh| {
            Running::start(ssh.env("SSH_AUTH_SOCK", socket).arg(command), "")
        })
    }

    /// Starts `desk`, with the words of `ssh server` and then `far` as more arguments.
    #[track_caller]
    pub fn run_under(&self, desk: &mut Command, far: &Command) -> Link {
        self.connect("", |ssh| {
            for command in [&ssh, far] {
                desk.arg(command.get_program()).args(command.get_args());
            }
            Running::start(desk, "")
        })
    }

    #[track_caller]
    fn dial(&self, forwarding: &str, command: Option<&str>, settings: &str) -> Link {
        self.connect(settings, |mut ssh| {
            ssh.args(["-oExitOnForwardFailure=yes", "-R", forwarding]);
            Running::start(ssh.arg(command.unwrap_or("-N")), "")
        })
    }

    /// `start` gets an `ssh` that lacks only its last arguments.
    #[track_caller]
    fn connect(&self, settings: &str, start: impl FnOnce(Command) -> Running) -> Link {
        // The test accepts the connection, as inetd would, so it has a free port and a wire to cut.
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        listener.set_nonblocking(true).unwrap();
        let mut ssh = self.machine.scrubbed("ssh");
        ssh.args(["-F", "none", "-v", "-i"]).arg(self.file("user_key"));
        ssh.arg(format!("-oUserKnownHostsFile={}", self.file("known_hosts").display()));
        ssh.args(["-oHostKeyAlias=server", "-oBatchMode=yes", "-oIdentitiesOnly=yes"]);
        ssh.arg(format!("-p{}", listener.local_addr().unwrap().port())).arg("agent@127.0.0.1");
        let client = start(ssh);
        let (wire, _) = wait_for("ssh to dial", || listener.accept().map_err(|_| client.stderr()));
        Link { server: self.serve(&wire, settings), client, wire }
    }

    fn serve(&self, wire: &TcpStream, settings: &str) -> Child {
        let (unpacked, root) = (installed("MIDI_CONSOLE_RIG_SSHD"), self.machine.root());
        let mut config = format!(
            "HostKey {0}/host_key\nAuthorizedKeysFile {0}/user_key.pub\nStrictModes no\n\
             AuthenticationMethods publickey\nLogLevel ERROR\n{settings}\n",
            root.display()
        );
        // Later releases are split into several programs.
        for (setting, name) in [("SshdSessionPath", "sshd-session"), ("SshdAuthPath", "sshd-auth")]
        {
            let program = unpacked.join("usr/lib/openssh").join(name);
            if program.exists() {
                config += &format!("{setting} {}\n", program.display());
            }
        }
        fs::write(self.file("sshd_config"), config).unwrap();

        // As root, sshd would want an account and a folder of its own on this machine.
        let mut sshd = self.machine.scrubbed("bwrap");
        sshd.args(["--unshare-user", "--uid", "1000", "--gid", "1000", "--die-with-parent"]);
        sshd.args(["--unshare-net", "--unshare-pid", "--ro-bind", "/", "/", "--dev", "/dev"]);
        sshd.arg("--bind").args([root, root]);
        sshd.arg("--ro-bind").arg(self.file("passwd")).arg("/etc/passwd");
        sshd.arg(unpacked.join("usr/sbin/sshd")).args(["-i", "-e", "-f"]);
        let end = || OwnedFd::from(wire.try_clone().unwrap());
        sshd.arg(self.file("sshd_config")).stdin(end()).stdout(end()).spawn().expect("bubblewrap")
    }

    fn file(&self, name: &str) -> PathBuf {
        self.machine.root().join(name)
    }
}

/// One SSH connection. Dropping it cuts the wire, with no farewell from either end.
#[derive(Debug)]
pub struct Link {
    client: Running,
    server: Child,
    wire: TcpStream,
}

impl Link {
    /// What its command has printed.
    pub fn output(&self) -> String {
        self.client.stdout()
    }

    /// Waits for `ssh` to exit.
    #[track_caller]
    pub fn finish(&mut self) -> Finished {
        self.client.finish()
    }

    /// Waits for the server's word on the forwarding, and says whether it was granted.
    #[track_caller]
    pub fn is_granted(&self) -> bool {
        wait_for("the server's reply", || match self.client.stderr() {
            log if log.contains("remote forward success") => Ok(true),
            log if log.contains("remote forward failure") => Ok(false),
            log => Err(log),
        })
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let _ = self.wire.shutdown(Shutdown::Both);
        let _ = self.server.wait();
    }
}
