//! The guest machine. `tests/rigs/guest/init` is its other half.

use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use super::{UsbKeyboard, User};
use crate::rigs::{helper_folder, installed};
use crate::{Program, Running, wait_for};

/// Without `no_timer_check`, a busy host can panic the guest as it boots.
const KERNEL_OPTIONS: &str =
    "console=ttyS0 quiet panic=-1 no_timer_check mitigations=off cryptomgr.notests";

/// A running guest with two ordinary users. It powers off when the test process ends.
#[derive(Debug)]
pub struct Machine {
    /// Two USB sockets, with nothing plugged in at first.
    pub keyboard: UsbKeyboard,
    pub second: UsbKeyboard,
    pub person: User,
    pub other: User,
    qemu: Running,
}

impl Machine {
    #[track_caller]
    pub fn boot() -> Self {
        let guest = installed("MIDI_CONSOLE_RIG_GUEST");
        let mut qemu = Command::new("qemu-system-x86_64");
        qemu.args(["-accel", "tcg", "-m", "512", "-nodefaults", "-no-reboot"]);
        qemu.args(["-nic", "none", "-display", "none", "-serial", "stdio"]);
        // The guest's clock counts instructions, so a busy host cannot make its programs time out.
        qemu.args(["-icount", "shift=2"]);
        qemu.arg("-kernel").arg(guest.join("vmlinuz")).arg("-initrd").arg(guest.join("initrd"));
        qemu.args(["-append", KERNEL_OPTIONS]);

        let console = Program::Console.path();
        share(&mut qemu, "programs", console.parent().expect("a program is in a folder"));
        share(&mut qemu, "rig", &helper_folder());
        share(&mut qemu, "usr", Path::new("/usr"));

        // Not `$TMPDIR`, which may be too long for a socket's path.
        let sockets = TempDir::with_prefix_in("qemu-", "/tmp").unwrap();
        let listeners = ["usb", "usb2", "person", "other"].map(|name| {
            let path = sockets.path().join(name);
            qemu.arg("-chardev").arg(format!("socket,id={name},path={}", path.display()));
            UnixListener::bind(path).unwrap()
        });
        qemu.args(["-device", "qemu-xhci", "-device", "usb-redir,chardev=usb"]);
        qemu.args(["-device", "usb-redir,chardev=usb2"]);
        qemu.args(["-device", "virtio-serial-pci"]);
        for name in ["person", "other"] {
            qemu.arg("-device").arg(format!("virtserialport,chardev={name},name={name}"));
        }

        let mut qemu = Running::start(&mut qemu, "");
        let [usb, usb2, person, other] = listeners.map(|listener| accept(&listener, &mut qemu));
        let [keyboard, second] =
            [usb, usb2].map(|usb| UsbKeyboard::attach(usb).expect("QEMU speaks usbredir"));
        Self { keyboard, second, person: User::greet(person), other: User::greet(other), qemu }
    }

    /// Starts BlueZ, with the adapters `hci0` and `hci1` in range of each other.
    #[track_caller]
    pub fn start_bluetooth(&self) {
        self.person.run(&["sh", "-c", "echo >/start-bluetooth"]).success();
        let wait =
            self.person.start(&["sh", "-c", "until [ -e /run/bluetooth ]; do sleep 0.2; done"], "");
        wait_for("BlueZ", || wait.progress().exit.ok_or_else(|| self.log()));
    }

    /// What the kernel and the first process have printed.
    pub fn log(&self) -> String {
        self.qemu.stdout() + &self.qemu.stderr()
    }
}

fn share(qemu: &mut Command, tag: &str, folder: &Path) {
    let path = folder.to_string_lossy().replace(',', ",,");
    let options = "security_model=none,readonly=on,multidevs=remap";
    qemu.arg("-virtfs").arg(format!("local,path={path},mount_tag={tag},{options}"));
}

fn accept(listener: &UnixListener, qemu: &mut Running) -> UnixStream {
    listener.set_nonblocking(true).unwrap();
    wait_for("QEMU to connect", || {
        assert!(qemu.is_running(), "QEMU exited: {}", qemu.finish());
        listener.accept().map(|(stream, _)| stream)
    })
}
