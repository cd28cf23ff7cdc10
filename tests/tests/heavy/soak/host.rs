//! The computer that the programs see: a disk and a wall clock that can be spoiled for them alone.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, fs, thread};

use end_to_end::rigs::installed;
use end_to_end::{Console, Finished, Program, wait_until};
use support::home::HomeFiles;

const IN_NAMESPACES: &str = "MIDI_CONSOLE_SOAK_IN_NAMESPACES";
const ROOMY: &str = "size=2g";

pub fn is_in_namespaces() -> bool {
    env::var_os(IN_NAMESPACES).is_some()
}

/// Runs the calling test again, where it may mount, has ptys and a loopback of its own, and can
/// leave no process behind.
pub fn run_this_test_in_namespaces() -> ExitStatus {
    let mut sandbox = Command::new("bwrap");
    sandbox.args(["--unshare-user", "--uid", "0", "--gid", "0", "--cap-add", "ALL"]);
    sandbox.args(["--unshare-pid", "--unshare-net", "--die-with-parent"]);
    // The kernel hangs up on a whole process group that is orphaned while a member is frozen.
    sandbox.arg("--new-session");
    sandbox.args(["--bind", "/", "/", "--proc", "/proc", "--dev", "/dev"]);
    // Or libfaketime would leave two files there for each program that is killed.
    sandbox.args(["--tmpfs", "/dev/shm", "--remount-ro", "/dev/shm"]);
    sandbox.env(IN_NAMESPACES, "1");
    sandbox.env("MIDI_CONSOLE_PROGRAMS", Program::Broker.path().parent().unwrap());
    let thread = thread::current();
    let test = thread.name().expect("a test's thread has its name");
    sandbox.arg(env::current_exe().unwrap()).args([test, "--exact", "--nocapture", "--quiet"]);
    sandbox.status().expect("tests/run installs bubblewrap")
}

pub struct Host {
    pub console: Console,
    /// How many seconds the programs' wall clock is ahead of the true one.
    clock_offset: i64,
}

impl Host {
    pub fn new() -> Self {
        let mut host = Self { console: Console::new(), clock_offset: 0 };
        host.console.home().create().unwrap();
        fs::create_dir(host.read_only_view()).unwrap();
        mount(&["-t", "tmpfs", "-o", "mode=700", "-o", ROOMY, "home"], host.home()).success();
        let home = host.home().to_str().unwrap();
        mount(&["--bind", "-o", "ro", home], &host.read_only_view()).success();
        host.set_clock(0);
        host
    }

    /// `PROGRAM --home HOME`, on this host's clock.
    pub fn command(&self, program: Program) -> Command {
        let mut command = self.console.command(program);
        command.env("LD_PRELOAD", installed("MIDI_CONSOLE_RIG_FAKETIME"));
        command.env("FAKETIME_TIMESTAMP_FILE", self.clock_file());
        command.env("FAKETIME_NO_CACHE", "1").env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
        command
    }

    pub fn move_clock(&mut self, seconds: i64) {
        self.set_clock(self.clock_offset + seconds);
    }

    pub fn set_clock(&mut self, offset: i64) {
        self.clock_offset = offset;
        let draft = self.clock_file().with_extension("new");
        fs::write(&draft, format!("{:+}\n", self.clock_offset)).unwrap();
        fs::rename(draft, self.clock_file()).unwrap();
    }

    /// Shrinks it to what is in use. The log can still fill its last page, which tears a line.
    pub fn fill_disk(&self) {
        wait_until("the disk to shrink before more is written", || {
            let disk = rustix::fs::statvfs(self.home()).unwrap();
            let used = (disk.f_blocks - disk.f_bfree) * disk.f_frsize;
            mount(&["-o", &format!("remount,size={used}")], self.home()).status.success()
        });
    }

    pub fn free_disk(&self) {
        mount(&["-o", "remount", "-o", ROOMY], self.home()).success();
    }

    /// By covering it, since a mount with a file open for writing cannot be made read-only.
    pub fn make_home_read_only(&self) {
        mount(&["--bind", self.read_only_view().to_str().unwrap()], self.home()).success();
    }

    pub fn make_home_writable(&self) {
        unmount(self.home()).success();
    }

    fn home(&self) -> &Path {
        self.console.home().path()
    }

    fn read_only_view(&self) -> PathBuf {
        self.console.root().join("read-only")
    }

    fn clock_file(&self) -> PathBuf {
        self.console.root().join("clock")
    }
}

impl Drop for Host {
    /// So that the console's folder can be removed.
    fn drop(&mut self) {
        unmount(&self.read_only_view());
        while unmount(self.home()).status.success() {}
    }
}

fn mount(options: &[&str], folder: &Path) -> Finished {
    let mut mount = Command::new("mount");
    // A remount would repeat the old options, with user ids from outside the namespace.
    Finished::run(mount.args(["--no-mtab", "--options-mode", "ignore"]).args(options).arg(folder))
}

fn unmount(folder: &Path) -> Finished {
    Finished::run(Command::new("umount").args(["--no-mtab", "--lazy"]).arg(folder))
}
