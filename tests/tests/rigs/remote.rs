//! Agents elsewhere: behind a real `ssh -R`, and in a container.

use std::path::PathBuf;
use std::process::Command;

use end_to_end::keys::YES;
use end_to_end::rigs::ssh::{Link, Sshd};
use end_to_end::{Console, Finished, Hook, Keys, Program, Watch};
use protocol::Outcome;
use protocol::status::Phase;
use serde_json::Value;

const MACHINE: &str = "build-box";
const PUSH: &str = "git push origin main";

fn sshd_config_of_the_manual() -> &'static str {
    let manual = include_str!("../../../docs/everyday/remote.md");
    manual.split("```").find_map(|block| block.strip_prefix("text sshd_config\n")).unwrap()
}

fn forwarded(server: &Console) -> PathBuf {
    server.root().join("desk.sock")
}

fn dial(sshd: &Sshd, server: &Console, desk: &Console, settings: &str) -> Link {
    sshd.forward(&forwarded(server), &desk.home().path().join("broker.sock"), settings)
}

/// A machine with a name and processes of its own, which can write nowhere.
fn elsewhere(console: &Console) -> Command {
    let mut bwrap = console.scrubbed("bwrap");
    bwrap.args(["--unshare-net", "--unshare-pid", "--unshare-uts", "--hostname", MACHINE]);
    bwrap.args(["--die-with-parent", "--ro-bind", "/", "/"]);
    bwrap
}

fn relay(server: &Console, payload: &Value) -> Hook {
    let mut relay = elsewhere(server);
    relay.arg("--bind").args([server.user_folder(), server.user_folder()]);
    relay.arg(Program::Relay.path()).args(["claude", "--socket"]).arg(forwarded(server));
    Hook::start(&mut relay, payload.to_string())
}

#[test]
fn a_cut_link_withdraws_its_request_and_a_new_link_works() {
    let (desk, server) = (Console::new(), Console::new());
    let (mut broker, sshd) = (desk.broker(), Sshd::new(&server));
    let link = dial(&sshd, &server, &desk, sshd_config_of_the_manual());
    assert!(link.is_granted());

    let hook = relay(&server, &server.call("touch first").permission_request());
    assert_eq!(broker.wait_for_queue(1)[0].origin.machine, MACHINE);
    broker.tap();
    assert_eq!(hook.reply().decision(), Some("allow"));

    // The link goes when only the release of the key is missing for a yes.
    let held = relay(&server, &server.call(PUSH).pre_tool_use());
    broker.wait_for_queue(1);
    let behind = relay(&server, &server.call("touch second").permission_request());
    broker.wait_for_queue(2);
    broker.wait_for_phase(Phase::Ready);
    broker.down(YES);
    broker.wait_for_phase(Phase::Release);
    drop(link);
    broker.wait_for_queue(0);
    broker.up(YES);
    assert_eq!(held.reply().decision(), Some("ask"));
    assert_eq!(behind.reply().decision(), None);

    assert!(forwarded(&server).exists(), "sshd leaves its socket behind");
    assert!(!dial(&sshd, &server, &desk, "").is_granted());
    let link = dial(&sshd, &server, &desk, sshd_config_of_the_manual());
    assert!(link.is_granted());
    let hook = relay(&server, &server.call("touch third").permission_request());
    broker.tap();
    assert_eq!(hook.reply().decision(), Some("allow"));

    let outcomes: Vec<_> = broker.status().recent.iter().map(|it| it.answer.outcome).collect();
    assert_eq!(outcomes, [Outcome::Yes, Outcome::Withdrawn, Outcome::Withdrawn, Outcome::Yes]);
    assert_eq!(desk.audit()[0]["machine"], MACHINE);
}

#[test]
fn a_stop_that_was_heard_outlasts_the_link_until_it_is_heard_cleared() {
    let (desk, server) = (Console::new(), Console::new());
    let (mut broker, sshd) = (desk.broker(), Sshd::new(&server));
    let on_server = |args: &[&str]| {
        let mut console = server.command(Program::Console);
        console.env("PATH", server.bin()).arg("--socket").arg(forwarded(&server));
        Finished::run(console.args(args))
    };
    let link = dial(&sshd, &server, &desk, sshd_config_of_the_manual());
    assert!(link.is_granted());
    on_server(&["hooks", "install", "claude"]).success();
    assert!(on_server(&["doctor"]).success().contains("came back denied"));

    desk.run(&["stop"]).success();
    let is_stopped = || relay(&server, &server.call("ls").pre_tool_use()).reply().ends_turn();
    assert!(is_stopped());
    drop(link);
    assert!(is_stopped());
    broker.hold();
    assert!(is_stopped());
    let link = dial(&sshd, &server, &desk, sshd_config_of_the_manual());
    assert!(link.is_granted() && !is_stopped());

    drop(link);
    assert_eq!(relay(&server, &server.call("ls").pre_tool_use()).reply().decision(), None);
    assert_eq!(relay(&server, &server.call(PUSH).pre_tool_use()).reply().decision(), Some("ask"));
    assert!(on_server(&["stop"]).failure().contains("NOT stopped"));
    assert!(on_server(&["doctor"]).failure().contains("connect again with `ssh -R`"));
}

#[test]
fn a_home_mounted_read_only_outlasts_the_broker_and_carries_the_stop() {
    let desk = Console::new();
    desk.write_settings("");
    let contained = || {
        let mut container = elsewhere(&desk);
        container.args(["--tmpfs", "/mnt", "--ro-bind"]).arg(desk.home().path()).arg("/mnt/desk");
        container
    };
    let relay = |payload: Value| {
        let mut relay = contained();
        relay.arg(Program::Relay.path());
        relay.args(["claude", "--home", "/mnt/desk", "--socket", "/mnt/desk/broker.sock"]);
        Hook::start(&mut relay, payload.to_string())
    };
    for command in ["touch before", "touch after"] {
        let mut broker = desk.broker();
        let hook = relay(desk.call(command).permission_request());
        assert_eq!(broker.wait_for_queue(1)[0].origin.machine, MACHINE);
        broker.tap();
        assert_eq!(hook.reply().decision(), Some("allow"));
        desk.run(&["quit"]).success();
    }
    desk.run(&["stop"]).success();
    assert!(relay(desk.call("ls").pre_tool_use()).reply().ends_turn());
}

#[test]
fn a_tunnel_over_ssh_carries_several_calls_and_takes_its_requests_with_it() {
    let (desk, server) = (Console::new(), Console::new());
    let (mut broker, sshd) = (desk.broker(), Sshd::new(&server));
    let socket = server.root().join("desk.sock");
    let mut far = server.command(Program::Console);
    far.arg("--socket").arg(&socket).arg("tunnel");
    let link = sshd.run_under(desk.command(Program::Console).args(["tunnel", "--"]), &far);
    end_to_end::wait_until("the far end to listen", || socket.exists());

    let ask = |command| {
        server.relay_with(
            &["--socket", socket.to_str().unwrap()],
            server.call(command).pre_tool_use().to_string(),
        )
    };
    let first = ask("git push");
    broker.wait_for_queue(1);
    let second = ask("git push --force");
    broker.wait_for_queue(2);
    broker.hold();
    assert_eq!(first.reply().decision(), Some("allow"));
    drop(link);
    assert_eq!(second.reply().decision(), Some("ask"));
    broker.wait_for_queue(0);
}
