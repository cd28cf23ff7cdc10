//! No program of ours listens on a TCP or UDP port, while each is at its work.

use std::fs;
use std::net::{TcpListener, UdpSocket};

use end_to_end::mcp::{Mcp, NEW};
use end_to_end::rosbridge::Rosbridge;
use end_to_end::{ChatReply, ChatServer, Console, Program, PtyBoard, Running, Watch, wait_until};
use serde_json::json;

const LISTEN: &str = "0A";

/// The inode and the address of each open port in the network namespace of `pid`.
fn ports_seen_by(pid: u32) -> Vec<(String, String)> {
    let mut ports = Vec::new();
    for table in ["tcp", "tcp6", "udp", "udp6"] {
        // A kernel may lack IPv6.
        let rows = fs::read_to_string(format!("/proc/{pid}/net/{table}")).unwrap_or_default();
        let rows = rows.lines().skip(1).map(|row| Vec::from_iter(row.split_whitespace()));
        let open = rows.filter(|row| table.starts_with("udp") || row[3] == LISTEN);
        ports.extend(open.map(|row| (row[9].to_owned(), format!("{table} {}", row[1]))));
    }
    ports
}

fn ports_of(pid: u32) -> Vec<String> {
    let files = fs::read_dir(format!("/proc/{pid}/fd")).unwrap().flatten();
    let files = Vec::from_iter(files.filter_map(|file| fs::read_link(file.path()).ok()));
    let is_its = |inode: &str| files.contains(&format!("socket:[{inode}]").into());
    ports_seen_by(pid).into_iter().filter(|(inode, _)| is_its(inode)).map(|it| it.1).collect()
}

#[test]
fn the_check_sees_a_port_of_either_kind() {
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let ports = ports_of(std::process::id());
    for (table, address) in [("tcp", tcp.local_addr()), ("udp", udp.local_addr())] {
        let port = format!("{table} 0100007F:{:04X}", address.unwrap().port());
        assert!(ports.contains(&port), "{ports:?}");
    }
}

/// Only root may look into the broker's files, so it gets a network to itself.
#[test]
fn the_broker_has_none() {
    let console = Console::new();
    let mut command = console.scrubbed("unshare");
    command.args(["--user", "--map-current-user", "--net"]).arg(Program::Broker.path());
    command.arg("--home").arg(console.home().path()).args(["--midi-raw", "-"]);
    let (mut broker, _keys) = Running::start_with_pipe(&mut command);
    wait_until("the broker", || console.run(&["status"]).status.success());
    assert_eq!(ports_seen_by(broker.pid()), []);
    assert!(broker.is_running());
}

#[test]
fn nor_has_any_of_its_clients() {
    let console = Console::new();
    let broker = console.broker();
    let (board, robot) = (PtyBoard::at(console.root().join("car")), Rosbridge::start());
    board.plug();
    let home = TcpListener::bind("127.0.0.1:0").unwrap();
    fs::write(console.project().join("blink.ino"), "").unwrap();
    let specs = [
        "sim".to_owned(),
        board.port().display().to_string(),
        robot.spec("turtlesim"),
        format!("mqtt://{}", home.local_addr().unwrap()),
        "board:.".to_owned(),
        "mhs:hub".to_owned(),
    ];
    let bridges = specs.map(|spec| {
        Running::start(console.command(Program::Bridge).args([&spec, "--board", "uno"]), "")
    });
    let _dialled = home.accept().unwrap();
    broker.wait_for("each kind of device", |status| {
        let is_there = |kind| status.devices.iter().any(|device| device.kind == kind);
        ["sim", "serial", "ros", "board", "mhs"].into_iter().all(is_there)
    });

    let model = ChatServer::play([ChatReply::stall()]);
    let mut brain = console.command(Program::Console);
    brain.args(["brain", "--task", "wait", "--device", "sim", "--base-url", &model.base_url()]);
    let brain = Running::start(&mut brain, "");
    model.wait_for_request(0);
    let mut mcp = Mcp::start(&mut console.command(Program::Mcp), NEW, json!({}));
    mcp.call("list_devices", json!({}));
    let relay = console.relay(&console.call("git push").pre_tool_use());
    broker.wait_for_queue(1);

    for program in bridges.iter().chain([&brain, &mcp.process, &relay.process]) {
        assert_eq!(ports_of(program.pid()), [""; 0]);
    }
}
