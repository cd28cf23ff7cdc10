use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::{fs, thread};

use end_to_end::mcp::{Mcp, NEW};
use end_to_end::rigs::mosquitto::Door;
use end_to_end::{Finished, Keys, Program, Watch, wait_until};
use serde_json::json;

use super::house::{House, free};

const PASSWORD: &str = "correct-horse-7f3a";

fn acl_of_the_manual() -> &'static str {
    let manual = include_str!("../../../../docs/hardware/mqtt.md");
    manual[manual.find("\nuser agent").unwrap()..].split("```").next().unwrap()
}

#[test]
fn a_login_over_tls_obeys_the_manuals_acl_and_keeps_its_password_secret() {
    let (login, acl) = (Some(("agent", PASSWORD)), Some(acl_of_the_manual()));
    let mut house =
        House::new(Door { login, acl, tls: true, settings: "" }, json!({"door": free()}));
    house.announce("light", "lamp", json!({}));
    house.announce("lock", "door", json!({}));
    let mut command = house.console.command(Program::Mcp);
    command.args(["--device", &house.server.spec(), "--ca-file"]).arg(house.server.ca_file());
    command.args(["--mqtt-user", "agent", "--mqtt-password-env", "PW"]).env("PW", PASSWORD);
    house.mcp = Mcp::start(&mut command, NEW, json!({}));

    house.adopt("lamp");
    let call = house.set("lamp", "ON");
    house.broker.tap();
    house.answer("lamp", 1, "ON");
    let result = house.mcp.structured(call);
    assert_eq!([&result["confirmed"], &result["state"]["state"]], [&json!(true), &json!("ON")]);

    house.adopt("door");
    let call = house.set("door", "UNLOCK");
    assert_eq!(house.failure(call), "rejected denied");
    assert!(house.commands("door").is_empty());

    let latecomer = house.server.client();
    latecomer.subscribe("home/+/set");
    latecomer.sync();
    assert_eq!(latecomer.messages(), [], "a command was retained");

    let arguments =
        Finished::run(house.console.scrubbed("ps").args(["axww", "-o", "args"])).success();
    assert!(arguments.contains(&house.server.spec()) && !arguments.contains(PASSWORD));
    let files_with = |text: &str| {
        let mut grep = house.console.scrubbed("grep");
        String::from_utf8(
            grep.args(["-rl", text]).arg(house.console.root()).output().unwrap().stdout,
        )
    };
    assert!(files_with("with MQTT 5").unwrap().contains("bridges"));
    assert_eq!(files_with(PASSWORD).unwrap(), "");
    assert!(!house.mcp.process.stderr().contains(PASSWORD));
}

#[test]
fn a_server_that_cannot_be_used_is_listed_with_the_cause_and_the_fix() {
    let door = Door { login: Some(("agent", PASSWORD)), tls: true, ..Door::default() };
    let mut house = House::new(door, json!({}));
    let file = house.console.root().join("password");
    let ca_file = house.server.ca_file().to_str().unwrap().to_owned();
    let login = ["--mqtt-user", "agent", "--mqtt-password-file", file.to_str().unwrap()];
    let options = [&login[..], &["--ca-file", &ca_file]].concat();
    let wait_for_advice = |house: &House, advice: &str| {
        house.wait_for("mqtt", advice, |it| it.problem.iter().any(|it| it.contains(advice)));
    };

    assert!(house.bridge(&options).finish().failure().contains("--mqtt-password-file"));
    let unset = ["--mqtt-user", "agent", "--mqtt-password-env", "UNSET"];
    assert!(house.bridge(&unset).finish().failure().contains("export it"));
    fs::write(&file, "wrong\n").unwrap();
    for (options, advice) in [(&login[..], "give --ca-file"), (&options, "refused the login")] {
        let _bridge = house.bridge(options);
        wait_for_advice(&house, advice);
    }

    fs::write(&file, format!("{PASSWORD}\r\n")).unwrap();
    house.server.stop();
    let _bridge = house.bridge(&options);
    wait_for_advice(&house, "cannot be reached");
    house.start_server_again();
    house.broker.wait_for("the placeholder to go", |it| it.devices.is_empty());
}

/// Stands before the server at `port`, refuses version 5 as an old server does, and gives its SPEC.
fn old_server(port: u16) -> String {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let spec = format!("mqtt://{}", listener.local_addr().unwrap());
    thread::spawn(move || -> io::Result<()> {
        loop {
            let (mut client, mut up_to_version) = (listener.accept()?.0, [0; 9]);
            client.read_exact(&mut up_to_version)?;
            if up_to_version[8] == 5 {
                client.write_all(&[0x20, 2, 0, 1])?;
                let _ = io::copy(&mut client, &mut io::sink());
                continue;
            }
            let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
            server.write_all(&up_to_version)?;
            let (mut from, mut to) = (server.try_clone()?, client.try_clone()?);
            thread::spawn(move || io::copy(&mut from, &mut to));
            io::copy(&mut client, &mut server)?;
        }
    });
    spec
}

#[test]
fn an_old_server_is_spoken_to_in_its_own_version() {
    let mut house = House::new(Door::default(), json!({"plug": free()}));
    house.announce("switch", "plug", json!({}));
    let bridge = house.bridge_to(&old_server(house.server.port()), &[]);
    house.adopt("plug");
    let call = house.set("plug", "ON");
    house.answer("plug", 1, "ON");
    assert_eq!(house.mcp.structured(call)["confirmed"], true);
    assert!(bridge.stderr().contains("with MQTT 3.1.1"), "{}", bridge.stderr());
}

#[test]
fn each_hostile_message_costs_one_log_line_and_a_sensor_can_still_be_watched() {
    let mut house = House::new(Door::default(), json!({}));
    house.announce("sensor", "heat", json!({"unit_of_meas": "C"}));
    house.devices.retain("home/heat", "20");
    let bridge = house.bridge(&[]);
    let sensor = house.wait_for("heat", "read", |it| it.state.values().any(|it| it == 20));
    let until = json!({"state": sensor.state.keys().next(), "gt": 25});
    let watch = house.mcp.begin("watch_device", json!({"device": "heat", "until": until}));

    let hostile = [
        b"{\"name\": \x1b[2J".into(),
        vec![0xff; 100],
        vec![b'['; 100_000],
        br##"{"cmd_t": "#"}"##.into(),
        vec![b' '; 1 << 20],
        vec![b' '; 20 << 20],
    ];
    for (number, payload) in hostile.iter().enumerate() {
        house.devices.publish(&format!("homeassistant/switch/bad{number}/config"), payload);
    }
    house.devices.publish("home/heat", "26");
    assert_eq!(house.mcp.structured(watch)["status"], "done");

    let lines_with = |text: &str| bridge.stderr().lines().filter(|it| it.contains(text)).count();
    wait_until("the complaints", || lines_with("WARN") >= hostile.len());
    let counts = Vec::from_iter((0..hostile.len()).map(|it| lines_with(&format!("/bad{it}/"))));
    assert_eq!((counts, lines_with("with MQTT 5")), (vec![1; 6], 1), "{}", bridge.stderr());
    assert_eq!(lines_with("\x1b[2J"), 0);
}

#[test]
fn a_large_home_arrives_whole_also_at_a_new_broker() {
    const PLUGS: usize = 3000;
    let mut house = House::new(Door::default(), json!({}));
    for id in (0..PLUGS).map(|number| format!("plug{number}")) {
        house.announce("switch", &id, json!({"avty_t": format!("online/{id}")}));
        house.devices.retain(&format!("online/{id}"), "online");
    }
    house.devices.sync();
    let _bridge = house.bridge(&[]);
    let mut count = || house.mcp.call("list_devices", json!({"filter": "plug"}))["total"].clone();
    wait_until("every plug", || count() == PLUGS);

    house.broker.process.kill();
    house.broker = house.console.broker();
    wait_until("every plug again", || count() == PLUGS);
}
