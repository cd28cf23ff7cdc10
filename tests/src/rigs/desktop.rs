//! A private desktop: a D-Bus, an X server and the notification server dunst.

use std::fs;
use std::process::Command;

use crate::{Broker, Console, Finished, Program, Running, wait_for};

/// It knows no services, so it starts none.
const BUS: &str = r#"<busconfig><type>session</type><listen>ADDRESS</listen>
<policy context="default"><allow send_destination="*" eavesdrop="true"/>
<allow eavesdrop="true"/><allow own="*"/></policy></busconfig>"#;
const SERVICE: &str = "org.freedesktop.Notifications";

#[derive(Debug)]
pub struct Desktop<'a> {
    console: &'a Console,
    monitor: Running,
    _servers: [Running; 3],
}

impl<'a> Desktop<'a> {
    pub fn start(console: &'a Console) -> Self {
        let start = |program, args: &[&str]| {
            let running = Running::start(on_bus(console, program).args(args), "");
            let first_line = wait_for(program, || {
                let output = running.stdout();
                output.split_once('\n').map(|it| it.0.to_owned()).ok_or_else(|| running.stderr())
            });
            (running, first_line)
        };
        let project = console.project();
        fs::write(project.join("bus.xml"), BUS.replace("ADDRESS", &address(console))).unwrap();
        fs::write(project.join("dunstrc"), "[global]\nmarkup = full\n").unwrap();
        let (bus, _) = start("dbus-daemon", &["--config-file=bus.xml", "--print-address"]);
        let (monitor, _) = start("dbus-monitor", &["--session", &format!("interface={SERVICE}")]);
        let (x, display) = start("Xvfb", &["-displayfd", "1", "-nolisten", "tcp"]);
        let mut dunst = on_bus(console, "dunst");
        dunst.args(["-config", "dunstrc"]).env("DISPLAY", format!(":{display}"));
        let desktop = Self { console, monitor, _servers: [Running::start(&mut dunst, ""), x, bus] };
        desktop.wait_until_showing(0);
        desktop
    }

    /// Starts a silent broker that notifies here.
    pub fn broker(&self) -> Broker {
        let mut command = self.console.command(Program::Broker);
        command.env_remove(support::environment::NO_DESKTOP).arg("--quiet");
        command.env("DBUS_SESSION_BUS_ADDRESS", address(self.console));
        Broker::start(&mut command, self.console.home())
    }

    /// Waits until dunst says that it has this many notifications on the screen.
    #[track_caller]
    pub fn wait_until_showing(&self, count: usize) {
        wait_for(&format!("{count} notifications"), || {
            let mut ask = on_bus(self.console, "dbus-send");
            ask.args(["--print-reply", &format!("--dest={SERVICE}")]);
            ask.args(["/org/freedesktop/Notifications", "org.freedesktop.DBus.Properties.Get"]);
            ask.args(["string:org.dunstproject.cmd0", "string:displayedLength"]);
            let reply = Finished::run(&mut ask);
            reply.stdout.ends_with(&format!("uint32 {count}\n")).then_some(()).ok_or(reply)
        });
    }

    /// Waits for the `Notify` call with this number, from 1, and gives its arguments as text.
    #[track_caller]
    pub fn notification(&self, number: usize) -> String {
        wait_for(&format!("notification {number}"), || {
            let calls = self.monitor.stdout();
            let call = calls.split("member=Notify\n").nth(number);
            let arguments = call.and_then(|call| call.split_once("\n   int32 "));
            arguments.map(|it| it.0.to_owned()).ok_or(calls.clone())
        })
    }
}

fn address(console: &Console) -> String {
    format!("unix:path={}", console.root().join("bus").display())
}

fn on_bus(console: &Console, program: &str) -> Command {
    let mut command = console.scrubbed(program);
    command.env("DBUS_SESSION_BUS_ADDRESS", address(console));
    command
}
