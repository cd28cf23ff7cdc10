//! `midi-console ask`, as the manual uses it: in a git hook, and for a key in a real `ssh-agent`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use end_to_end::rigs::ssh::Sshd;
use end_to_end::{Console, Finished, Keys, Program, Running, Watch, wait_until};
use protocol::Risk;

#[test]
fn the_manuals_pre_push_hook_takes_a_hold() {
    let console = Console::with_a_commit_on("main");
    let mut broker = console.broker();
    let page = include_str!("../../../docs/everyday/ask.md");
    let script = page.split("```sh pre-push\n").nth(1).and_then(|rest| rest.split("```").next());
    let hook = console.project().join(".git/hooks/pre-push");
    fs::create_dir_all(hook.parent().unwrap()).unwrap();
    fs::write(&hook, script.unwrap()).unwrap();
    fs::set_permissions(&hook, PermissionsExt::from_mode(0o755)).unwrap();
    std::os::unix::fs::symlink(Program::Console.path(), console.bin().join("midi-console"))
        .unwrap();

    for is_held in [false, true] {
        let mut git = console.scrubbed("git");
        git.env("MIDI_CONSOLE_HOME", console.home().path()).args(["push", "origin", "main"]);
        let mut push = Running::start(&mut git, "");
        let asked = broker.wait_for_queue(1).remove(0);
        assert_eq!(
            (&*asked.summary, asked.risk),
            ("Push refs/heads/main to origin?", Risk::Dangerous)
        );
        if is_held {
            broker.hold()
        } else {
            broker.no()
        }
        assert_eq!(push.finish().status.success(), is_held);
        assert_eq!(console.git("ls-remote origin").contains("main"), is_held);
    }
}

#[test]
fn each_use_of_a_confirmed_key_takes_a_hold() {
    let console = Console::new();
    let (mut broker, server) = (console.broker(), Sshd::new(&console));
    let socket = console.root().join("agent");
    let askpass = Program::Console.path().with_file_name("midi-console-askpass");
    let mut agent = console.scrubbed("ssh-agent");
    agent.env("SSH_ASKPASS", &askpass).env("SSH_ASKPASS_REQUIRE", "force");
    let _agent = Running::start(
        agent.env("MIDI_CONSOLE_HOME", console.home().path()).arg("-Da").arg(&socket),
        "",
    );
    wait_until("ssh-agent to listen", || socket.exists());
    server.hand_key_to(&socket);

    for is_held in [true, false, true] {
        let mut login = server.run_with_agent(&socket, "echo in-$((6 * 7))");
        assert!(broker.wait_for_queue(1)[0].summary.contains("Allow use of key"));
        if is_held {
            broker.hold()
        } else {
            broker.no()
        }
        assert_eq!(login.finish().stdout.contains("in-42"), is_held);
    }
    let for_a_passphrase = Finished::run(console.scrubbed(askpass).arg("Enter passphrase:"));
    assert!(
        for_a_passphrase.stdout.is_empty() && for_a_passphrase.failure().contains("only confirms")
    );
}
