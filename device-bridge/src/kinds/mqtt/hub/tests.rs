//! Timelines in virtual time: what happens, and all that the server and the broker then hear.

use std::time::Duration;

use protocol::RequestId;
use protocol::device::Values;
use protocol::device::bridge::Command;
use serde_json::json;

use super::*;
use crate::kinds::mqtt::decoder::Decoder;
use crate::kinds::mqtt::packet::Version;

/// Each device's id, component, and what it has besides a command topic.
const DEVICES: [(&str, &str, &str); 8] = [
    ("plug", "switch", r#""stat_t": "plug""#),
    ("echo", "switch", r#""stat_t": "echo", "opt": true"#),
    ("mute", "switch", r#""qos": 0"#),
    ("blind", "cover", r#""stat_t": "blind""#),
    ("door", "cover", r#""stat_t": "door", "avty_t": "link""#),
    ("shade", "cover", r#""stat_t": "shade", "pos_t": "at", "opt": true"#),
    ("tap", "valve", r#""stat_t": "tap""#),
    ("bolt", "lock", r#""stat_t": "bolt""#),
];

/// One packet for discovery, and one for the states.
const SUBSCRIPTIONS: u16 = 2;

struct Rig {
    hub: Hub,
    negotiated: Negotiated,
    now: Time,
    /// The id of the last packet that was acknowledged. They are numbered in order.
    last_id: u16,
    commands: Vec<(String, Command)>,
    trace: Vec<String>,
}

impl Rig {
    fn new(version: Version, window: u16) -> Self {
        let [address, discovery_prefix, zigbee_topic] = ["mqtt://a", "ha", "z"].map(String::from);
        let options = Options { address, discovery_prefix, zigbee_topic, all_entities: false };
        let (hub, negotiated) = (Hub::new("mqtt", options), Negotiated { version, window });
        let (now, commands, trace) = Default::default();
        let mut rig = Self { hub, negotiated, now, last_id: SUBSCRIPTIONS, commands, trace };
        rig.play("connect announce pong pong");
        rig.trace.clear();
        rig
    }

    /// Steps that are joined by a comma happen in one turn.
    fn play(&mut self, script: &str) -> String {
        for turn in script.split(' ') {
            turn.split(',').for_each(|step| self.step(step));
            self.turn();
        }
        self.trace.join(" ")
    }

    fn step(&mut self, step: &str) {
        let stop = |emergency, action| Command::Stop { stop: 1, emergency, action };
        match step.split(':').collect::<Vec<_>>()[..] {
            ["connect"] => self.hub.connect(self.negotiated, self.now),
            ["lose"] => self.hub.disconnect("lost".into()),
            ["announce"] => DEVICES.into_iter().for_each(|device| self.announce(device)),
            ["announce", id] => {
                self.announce(DEVICES.into_iter().find(|device| device.0 == id).unwrap())
            }
            ["rewire"] => self.announce(("plug", "switch", r#""stat_t": "plug", "pl_on": "GO""#)),
            ["pong"] => self.hear(Incoming::Pong),
            ["ack"] => self.step("ack:0"),
            ["ack", code] => {
                self.last_id += 1;
                self.hear(Incoming::PubAck { id: self.last_id, code: code.parse().unwrap() });
            }
            ["forbid"] => self.hear(Incoming::SubAck { id: 1, codes: vec![0x87] }),
            ["say", topic, payload] => self.message(topic, payload, false),
            ["retained", topic, payload] => self.message(topic, payload, true),
            ["set", id, state] => {
                let args = Values::from_iter([("state".into(), json!(state))]);
                let run = Command::Run { job: RequestId(1), action: "set".into(), args };
                self.commands.push((id.into(), run));
            }
            ["off", id] => self.commands.push((id.into(), stop(true, Some(StopAction::Off)))),
            ["stop", id] => self.commands.push((id.into(), stop(false, Some(StopAction::Stop)))),
            // Long waits need a server that answers the pings.
            ["minutes", count] => (0..12 * count.parse::<u32>().unwrap()).for_each(|_| {
                self.wait(Duration::from_secs(5));
                self.hear(Incoming::Pong);
            }),
            ["halt", id] => self.commands.push((id.into(), stop(false, None))),
            [wait] => self.wait(Duration::from_millis(wait.parse().unwrap())),
            _ => panic!("{step} is not a step"),
        }
    }

    /// Wakes only when the hub asks for it.
    fn wait(&mut self, time: Duration) {
        let end = self.now + time;
        while let Some(deadline) = self.hub.deadline().filter(|due| *due <= end) {
            assert!(deadline > self.now, "the shell would spin");
            self.now = deadline;
            self.turn();
        }
        self.now = end;
    }

    fn announce(&mut self, (id, component, more): (&str, &str, &str)) {
        let config = format!(r#"{{"name": "{id}", "cmd_t": "{id}/set", {more}}}"#);
        self.message(&format!("ha/{component}/{id}/config"), &config, true);
    }

    fn message(&mut self, topic: &str, payload: &str, is_retained: bool) {
        self.hear(Incoming::Message { topic: topic.into(), payload: payload.into(), is_retained });
    }

    fn hear(&mut self, packet: Incoming) {
        self.hub.receive(vec![packet], self.now).unwrap();
    }

    fn turn(&mut self) {
        self.hub.command(mem::take(&mut self.commands), self.now);
        self.hub.settle(self.now);
        self.hub.pass_on_changes(usize::MAX);
        match self.hub.poll_output(self.now) {
            Ok(bytes) => self.note_output(&bytes),
            Err(cause) => {
                self.trace.push("hang-up".into());
                self.hub.disconnect(cause.into());
                self.hub.settle(self.now);
            }
        }
        self.trace.extend(self.hub.take_messages().into_iter().filter_map(in_short));
    }

    fn note_output(&mut self, bytes: &[u8]) {
        let mut decoder = Decoder::new(self.negotiated.version);
        decoder.feed(bytes);
        while let Some(packet) = decoder.next().unwrap() {
            if let Incoming::Message { payload, is_retained, .. } = packet {
                assert!(!is_retained);
                self.trace.push(format!(">{}", String::from_utf8(payload).unwrap()));
            }
        }
    }
}

/// Of the devices' comings and goings, only the plug's and the placeholder's.
fn in_short(message: FromBridge) -> Option<String> {
    let is_shown = |id: &str| ["plug", "mqtt"].contains(&id);
    Some(match message {
        FromBridge::Register { description, problem } if is_shown(&description.id) => {
            format!("{}:{}", description.id, problem.map_or("online", |_| "offline"))
        }
        FromBridge::Remove { device } if is_shown(&device) => format!("{device}:gone"),
        FromBridge::State { state, .. } => format!("={}", state.get("state")?.as_str()?),
        FromBridge::Idle { .. } => "idle".into(),
        FromBridge::Stopped { problem, .. } => problem.map_or("stopped", |_| "unsure").into(),
        FromBridge::Report { report, .. } => match (report.confirmed, report.reason) {
            (Some(true), _) if report.message.contains("echo") => "echoed".into(),
            (Some(true), _) => "confirmed".into(),
            (Some(false), _) => "unconfirmed".into(),
            (None, Some(reason)) => format!("{:?}:{reason:?}", report.status).to_lowercase(),
            (None, None) => "running".into(),
        },
        _ => return None,
    })
}

#[track_caller]
fn check(version: Version, window: u16, cases: &[&str]) {
    for case in cases {
        let (script, expected) = case.split_once(" => ").unwrap();
        assert_eq!(Rig::new(version, window).play(script), expected, "{script}");
    }
}

#[test]
fn only_a_fresh_state_confirms_a_write() {
    check(
        Version::V5,
        20,
        &[
            "set:plug:ON ack say:plug:ON => >ON running =ON confirmed",
            "set:plug:ON ack say:plug:OFF 4999 say:plug:ON => >ON running =OFF =ON confirmed",
            "set:plug:ON ack say:plug:OFF 5000 => >ON running =OFF unconfirmed",
            "say:plug:ON set:plug:ON ack 5000 => =ON >ON running unconfirmed",
            "set:plug:ON ack retained:plug:ON 5000 => >ON running =ON unconfirmed",
            "set:plug:ON say:plug:ON say:plug:OFF ack => >ON =ON =OFF running",
            "set:echo:ON ack say:echo:ON => >ON running =ON echoed",
            "set:mute:ON ack => >ON running unconfirmed",
            "set:plug:ON ack:135 => >ON rejected:denied",
            "set:plug:ON ack:151 => >ON rejected:failed",
            "set:plug:ON ack rewire => >ON running error:unknown plug:online",
        ],
    );
    check(Version::V3, 0, &["set:plug:ON pong say:plug:ON => >ON running =ON confirmed"]);
}

#[test]
fn no_command_outlives_its_connection() {
    check(
        Version::V5,
        1,
        &[
            "set:plug:ON set:plug:OFF ack => >ON >OFF running",
            "set:plug:ON set:plug:OFF lose connect announce pong => >ON error:unknown error:unknown \
         mqtt:offline plug:offline mqtt:gone plug:online",
            "set:plug:ON 2000 => >ON hang-up error:unknown mqtt:offline plug:offline",
            "lose connect set:plug:ON => mqtt:offline plug:offline rejected:offline",
            "15000 => hang-up mqtt:offline plug:offline",
        ],
    );
}

#[test]
fn only_the_devices_own_word_confirms_a_stop() {
    check(
        Version::V5,
        20,
        &[
            "off:plug ack say:plug:OFF => >OFF =OFF stopped",
            "off:plug ack 1800 say:plug:OFF => >OFF unsure =OFF stopped",
            "off:echo ack say:echo:OFF => >OFF =OFF unsure",
            "off:mute ack => >OFF unsure",
            "off:plug ack:135 say:plug:OFF => >OFF unsure =OFF",
            "off:plug ack lose => >OFF mqtt:offline plug:offline unsure",
            "off:plug ack 1800 halt:plug => >OFF unsure unsure",
            "set:plug:ON,off:plug => >OFF rejected:estop",
        ],
    );
}

#[test]
fn a_halt_with_no_action_stops_only_what_we_are_moving() {
    check(
        Version::V5,
        20,
        &[
            "halt:blind => stopped",
            "set:plug:ON ack halt:plug => >ON running stopped",
            "set:blind:OPEN ack halt:blind ack say:blind:stopped => >OPEN running >STOP =STOP stopped",
            "set:blind:OPEN ack say:blind:open halt:blind => >OPEN running =OPEN confirmed stopped",
        ],
    );
}

/// As [`check`], with only the commands and the stops' answers.
#[track_caller]
fn check_stops(cases: &[&str]) {
    for case in cases {
        let (script, expected) = case.split_once(" => ").unwrap();
        let trace = Rig::new(Version::V5, 20).play(script);
        let is_shown =
            |word: &&str| word.starts_with('>') || ["stopped", "idle", "unsure"].contains(word);
        let shown = Vec::from_iter(trace.split(' ').filter(is_shown));
        assert_eq!(shown.join(" "), expected, "{script}");
    }
}

#[test]
fn a_cover_is_sent_stop_only_while_it_is_known_to_move() {
    check_stops(&[
        "retained:blind:closed stop:blind off:blind => stopped stopped",
        "stop:blind 1800 say:blind:closed => idle",
        "say:blind:opening stop:blind ack say:blind:stopped => >STOP stopped",
        "retained:blind:closing off:blind 1800 => unsure",
        "retained:blind:closing say:blind:closing off:blind ack say:blind:open => >STOP stopped",
        "say:blind:opening minutes:1 retained:blind:opening minutes:1 stop:blind 1800 => idle",
        "say:blind:opening say:blind:open stop:blind => stopped",
        "say:blind:opening say:blind:jammed stop:blind 1800 => unsure",
        "say:blind:opening minutes:1 stop:blind => >STOP",
        "say:blind:opening minutes:2 stop:blind 1800 => idle",
        "say:blind:opening lose connect announce pong stop:blind 1800 => unsure",
        "say:link:online say:door:opening say:link:offline say:link:online stop:door => ",
        "retained:door:closed retained:link:online stop:door => stopped",
        "say:link:offline say:door:closed stop:door 1800 => unsure",
    ]);
}

#[test]
fn our_own_command_counts_as_motion_briefly_and_never_after_a_report_of_rest() {
    check_stops(&[
        "say:blind:closed set:blind:OPEN ack 9999 stop:blind => >OPEN >STOP",
        "say:blind:closed set:blind:OPEN ack 10000 stop:blind 1800 => >OPEN unsure",
        "set:blind:OPEN ack retained:blind:closed stop:blind => >OPEN >STOP",
        "set:blind:OPEN ack say:blind:closed halt:blind => >OPEN stopped",
        "set:blind:OPEN ack say:blind:open stop:blind => >OPEN stopped",
        "say:blind:closed set:blind:CLOSE ack halt:blind 1800 => >CLOSE unsure",
        "set:blind:OPEN ack:135 stop:blind 1800 => >OPEN unsure",
        // An echo is no report of rest, but the position at the goal is.
        "set:shade:OPEN ack say:shade:open stop:shade => >OPEN >STOP",
        "set:shade:OPEN ack 2000 say:at:30 say:shade:open stop:shade => >OPEN >STOP",
        "set:shade:OPEN ack 2000 say:at:100 stop:shade 1800 => >OPEN unsure",
        "set:shade:OPEN ack 2000 say:shade:open stop:shade 1800 => >OPEN unsure",
    ]);
}

#[test]
fn each_motion_is_sent_one_stop() {
    check_stops(&[
        "say:blind:opening stop:blind,off:blind ack say:blind:opening stop:blind => >STOP",
        "set:blind:OPEN ack halt:blind ack say:blind:opening off:blind => >OPEN >STOP",
        "say:blind:opening set:blind:STOP ack off:blind => >STOP",
        "say:blind:opening stop:blind ack announce stop:blind => >STOP",
        "say:blind:opening stop:blind ack lose connect announce retained:blind:opening pong \
         stop:blind => >STOP unsure",
        "say:blind:opening stop:blind ack say:blind:stopped say:blind:opening stop:blind \
         => >STOP stopped >STOP",
        "say:blind:closing stop:blind ack say:blind:opening stop:blind => >STOP >STOP",
        "say:blind:opening stop:blind ack set:blind:CLOSE ack stop:blind => >STOP >CLOSE unsure >STOP",
    ]);
}

#[test]
fn a_valve_or_a_lock_that_is_shut_or_shutting_is_sent_nothing() {
    check_stops(&[
        "retained:tap:closed off:tap => stopped",
        "say:bolt:LOCKED off:bolt => stopped",
        "say:tap:closing off:tap say:tap:closed => stopped",
        "say:tap:open off:tap ack say:tap:closed off:tap => >CLOSE stopped stopped",
        "say:tap:closed set:tap:OPEN ack off:tap => >OPEN >CLOSE",
        "say:tap:closing set:tap:OPEN ack off:tap => >OPEN >CLOSE",
        "off:bolt => >LOCK",
    ]);
}

#[test]
fn a_new_connection_shows_what_was_cleared_or_is_denied() {
    check(
        Version::V5,
        20,
        &[
            "lose connect announce:blind pong pong => mqtt:offline plug:offline mqtt:gone plug:gone",
            "connect forbid announce pong => mqtt:offline",
        ],
    );
}
