//! What a stop freezes and what it spares, with a stand-in for the agent.

use end_to_end::freezing::{Counters, StandIn, isolated};
use end_to_end::{Console, Keys, Watch};

fn count(agent: &mut StandIn, file: &str) {
    agent.run(&[StandIn::program().to_str().unwrap(), "count", file]);
}

#[test]
fn a_slap_freezes_a_command_and_a_new_broker_resumes_or_ends_it() {
    isolated(|| {
        let console = Console::new();
        let (mut broker, counters) = (console.broker(), Counters::in_project(&console));
        let mut agent = StandIn::start(&console, "claude");
        count(&mut agent, "first");
        counters.wait_for_growth(&["first"]);
        broker.slap();
        counters.wait_for_stillness(&["first"]);
        let status = console.run(&["status"]).success();
        assert!(status.contains("Frozen    C4 project: stand-in count first ("), "{status}");

        broker.process.kill();
        std::fs::remove_file(support::latch::file(console.home())).ok();
        for command in [&["quit"][..], &["hooks", "uninstall"]] {
            let said = console.run(command).success();
            assert!(
                said.contains("Still frozen: project: stand-in") && said.contains("Hold a yes")
            );
        }
        let mut broker = console.broker();
        broker.wait_for("the list", |status| status.estop && status.frozen.len() == 1);
        broker.hold();
        counters.wait_for_growth(&["first"]);

        // This broker has never heard from the session, and the agent itself still runs.
        count(&mut agent, "second");
        counters.wait_for_growth(&["second"]);
        assert!(console.run(&["stop"]).success().contains("stand-in count second"));
        broker.end_frozen();
        assert!(broker.status().estop);
        broker.hold();
        counters.wait_for_stillness(&["first", "second"]);
        assert!(
            console.run(&["audit", "list"]).success().contains("2 processes that the stop had")
        );
    });
}

#[test]
fn below_an_unknown_program_or_with_freezing_off_nothing_is_frozen_and_the_status_says_so() {
    isolated(|| {
        for (name, settings, why) in [
            ("editor", "", "not a known one"),
            ("claude", "[stop]\nfreeze = false", "freeze = false"),
        ] {
            let console = Console::new();
            console.write_settings(settings);
            let (mut broker, counters) = (console.broker(), Counters::in_project(&console));
            let mut agent = StandIn::start(&console, name);
            count(&mut agent, "file");
            counters.wait_for_growth(&["file"]);
            broker.slap();
            let status = broker.status();
            assert!(
                status.frozen.is_empty() && status.not_frozen[0].what.contains(why),
                "{status:?}"
            );
            counters.wait_for_growth(&["file"]);
        }
    });
}

#[cfg(target_os = "linux")]
mod linux {
    use std::fs;

    use end_to_end::freezing::copy_program;
    use end_to_end::wait_for;

    use super::*;

    #[test]
    fn strays_and_forks_are_frozen_and_what_the_person_stopped_or_works_in_is_left() {
        isolated(|| {
            let console = Console::new();
            let (mut broker, counters) = (console.broker(), Counters::in_project(&console));
            let mut agent = StandIn::start(&console, "claude");
            for name in ["vim", "docker"] {
                copy_program(&StandIn::program(), &console.bin().join(name));
            }
            agent.shell("$0 count background & (setsid $0 count stray &); wait");
            agent.shell("while :; do (echo >>forks; sleep 0.05; echo >>forks) & sleep 0.01; done");
            agent.shell("walk() { echo >>walker; sleep 0.02; walk & exit; }; walk");
            agent.shell("$0 count stopped & echo $! >pid; wait");
            agent.shell("docker count client");
            agent.run(&["vim", "count", "editor"]);
            let frozen = ["background", "stray", "forks", "walker", "client"];
            counters.wait_for_growth(&frozen);
            counters.wait_for_growth(&["stopped"]);
            let pid = wait_for("the id", || fs::read_to_string(console.project().join("pid")));
            support::process::freeze(pid.trim().parse().unwrap()).unwrap();
            counters.wait_for_stillness(&["stopped"]);

            broker.slap();
            counters.wait_for_stillness(&frozen);
            counters.wait_for_growth(&["editor"]);
            let status = console.run(&["status"]).success();
            assert!(
                status.contains("in use by you") && status.contains("docker runs in a container")
            );
            broker.hold();
            counters.wait_for_growth(&frozen);
            counters.wait_for_stillness(&["stopped"]);
        });
    }

    #[test]
    #[cfg(feature = "rigs")]
    fn a_hook_and_its_shell_are_spared_and_so_is_the_far_end_of_a_devices_link() {
        use end_to_end::{Program, Running, wait_until};

        isolated(|| {
            let console = Console::new();
            let (mut broker, counters) = (console.broker(), Counters::in_project(&console));
            let mut agent = StandIn::start(&console, "claude");
            let [project, home] = [console.project(), console.home().path().into()];
            let over_tcp = "tcp = socket.create_server(('127.0.0.1', 0))
open('tcp', 'w').write('mqtt://127.0.0.1:%d' % tcp.getsockname()[1])
link = tcp.accept()";
            let over_pty = "pty, port = os.openpty()
open('pty', 'w').write(os.ttyname(port))
os.read(pty, 1)";
            for (open, file) in [(over_tcp, "by-tcp"), (over_pty, "by-pty")] {
                let grow = format!("while open('{file}', 'a').write('.'): time.sleep(0.005)");
                agent.run(&["python3", "-c", &format!("import os, socket, time\n{open}\n{grow}")]);
            }
            let _bridges = ["tcp", "pty"].map(|file| {
                wait_until("the address", || {
                    fs::read(project.join(file)).is_ok_and(|spec| !spec.is_empty())
                });
                let spec = fs::read_to_string(project.join(file)).unwrap();
                Running::start(console.command(Program::Bridge).arg(spec), "")
            });
            counters.wait_for_growth(&["by-tcp", "by-pty"]);
            fs::write(project.join("call"), console.call("git push -f").pre_tool_use().to_string())
                .unwrap();
            let relay = Program::Relay.path();
            agent.shell(&format!(
                "{relay:?} claude --home {home:?} <call | cat >draft; mv draft reply"
            ));
            agent.shell("$0 count command");
            counters.wait_for_growth(&["command"]);
            broker.wait_for_queue(1);

            broker.slap();
            counters.wait_for_stillness(&["command"]);
            counters.wait_for_growth(&["by-tcp", "by-pty"]);
            let reply = wait_for("the hook's reply", || fs::read_to_string(project.join("reply")));
            assert!(reply.contains("emergency stop"), "{reply}");
        });
    }
}
