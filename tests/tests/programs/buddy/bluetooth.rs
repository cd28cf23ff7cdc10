//! Over real BlueZ, in the guest. The Buddy's script and Claude Code run out here.

use std::os::unix::net::{UnixListener, UnixStream};
use std::{fs, thread};

use end_to_end::buddy::Buddy;
use end_to_end::rigs::agent::{Claude, Script};
use end_to_end::rigs::usb::{Job, Machine, User};
use end_to_end::{Console, Watch, wait_until};
use protocol::{Outcome, Request, Status, transport};
use support::home::HomeFiles;

use super::{NAME, wait_for_buddy, wait_for_problem};

const HOME: &str = "/home/person/console";

struct GuestBroker(User);

impl Watch for GuestBroker {
    fn try_status(&self) -> Result<Status, String> {
        self.0.status(HOME)
    }
}

/// Puts `buddy` on the air. `security` is `open` or `paired`.
fn radio(person: &User, buddy: &Buddy, security: &str) -> Job {
    let socket = format!("/tmp/radio-{security}");
    let radio = person.start(&["/rig/guest-agent", &socket, security], "");
    let (ours, theirs) = UnixStream::pair().unwrap();
    person.tunnel(&socket, theirs);
    buddy.attach(ours);
    radio
}

/// Makes the guest's broker that of `console`.
fn forward(person: &User, console: &Console) {
    console.home().create().unwrap();
    let listener = UnixListener::bind(transport::address(console.home())).unwrap();
    let person = person.clone();
    thread::spawn(move || {
        for client in listener.incoming() {
            person.tunnel(&format!("{HOME}/broker.sock"), client.unwrap());
        }
    });
}

/// Has the Buddy's adapter drop the connection.
fn cut_link(person: &User) {
    let send = ["dbus-send", "--system", "--print-reply", "--dest=org.bluez"];
    let list = ["/", "org.freedesktop.DBus.ObjectManager.GetManagedObjects"];
    let objects = person.run(&[&send[..], &list].concat()).success();
    let is_peer =
        |it: &&str| it.starts_with("/org/bluez/hci1/dev_") && it.matches('/').count() == 4;
    let peer = objects.split('"').find(is_peer).expect("the Buddy's adapter has a peer");
    person.run(&[&send[..], &[peer, "org.bluez.Device1.Disconnect"]].concat()).success();
}

/// One test, since the guest takes a while to boot.
#[test]
fn once_paired_it_answers_claude_code_and_outlasts_a_lost_link() {
    let machine = Machine::boot();
    machine.start_bluetooth();
    let person = &machine.person;
    let broker = GuestBroker(person.clone());
    let _process = person.start(&["keyboard-broker", "--home", HOME, "--buddy", "ble"], "");

    // It says that its link is encrypted, and BlueZ knows better.
    let buddy = Buddy::new(NAME, true);
    let open = radio(person, &buddy, "open");
    assert_eq!(wait_for_problem(&broker, "not encrypted").buddy, None);
    let pin = || person.run(&["cat", &format!("{HOME}/buddy.json")]).stdout;
    assert_eq!((buddy.heartbeats(), pin()), (0, String::new()));
    drop(open);

    let paired = radio(person, &buddy, "paired");
    let input = wait_for_buddy(&broker);
    assert!(input.bluetooth && input.verified && input.name == NAME, "{input:?}");
    paired.wait_for_text("RequestConfirmation");
    assert!(pin().contains(r#""bluetooth": "00:AA:01:"#), "{}", pin());

    let console = Console::new();
    let claude = Claude::set_up(&console);
    forward(person, &console);
    let mut session = claude.headless("manual", Script::bash(["touch allowed", "touch denied"]));
    buddy.wait_for_prompt(&broker, "touch allowed");
    buddy.press_a();
    buddy.wait_for_prompt(&broker, "touch denied");
    buddy.press_b();
    session.complete();
    let made = fs::read_dir(console.project()).unwrap().map(|it| it.unwrap().file_name());
    assert_eq!(Vec::from_iter(made), ["allowed"]);

    let first = console.ask(Request::new("test", "first"));
    let old = buddy.wait_for_prompt(&broker, "first");
    cut_link(person);
    assert_eq!(first.answer().outcome, Outcome::NoInput);
    wait_for_buddy(&broker);
    wait_until("the old prompt to go", || buddy.prompt().is_none());
    let second = console.ask(Request::new("test", "second"));
    buddy.wait_for_prompt(&broker, "second");
    buddy.answer_late(&old);
    buddy.press_b();
    assert_eq!(second.answer().outcome, Outcome::No);
}
