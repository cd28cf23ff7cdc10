//! A Buddy for `script`, which knows only what was written to it.
//!
//! `buddy` links the pinned one by cable, and `buddy:KIND` another. `A` and `B` answer its prompt,
//! `late` answers the one before, `again` repeats the last answer, and `guess` makes an id up.

use serde_json::{Value, json};

use super::script::Run;
use crate::machine::*;

#[derive(Default)]
pub struct FakeBuddy {
    pub heartbeats: Vec<Value>,
    pub orders: Vec<BuddyCommand>,
    /// Each id that it has shown, and from when.
    pub prompts: Vec<(String, Time)>,
    pub prompt: Option<Value>,
    answered: String,
    last_line: String,
    is_encrypted: bool,
    is_mute: bool,
    is_slow: bool,
    pins_slowly: bool,
    links: u8,
    pub to_carry_out: Vec<BuddyCommand>,
}

impl Run {
    /// False for a step that is not about the Buddy.
    pub fn buddy_step(&mut self, verb: &str, argument: &str) -> bool {
        match verb {
            "buddy" => self.link(argument),
            "A" | "B" => {
                let id = self.buddy.prompt.as_ref().and_then(|prompt| prompt["id"].as_str());
                // As in the firmware, the buttons work again only once the id has changed.
                if let Some(id) = id.filter(|id| *id != self.buddy.answered).map(String::from) {
                    self.buddy.answered.clone_from(&id);
                    self.decide(&id, if verb == "A" { "once" } else { "deny" });
                }
            }
            "late" => {
                let current = self.buddy.prompt.as_ref().map(|prompt| prompt["id"].clone());
                let mut ids = self.buddy.prompts.iter().rev().map(|(id, _)| id.clone());
                if let Some(id) = ids.find(|id| current != Some(json!(id))) {
                    self.decide(&id, "once");
                }
            }
            "again" => self.tell(BuddyEvent::Line(self.buddy.last_line.clone())),
            "guess" => self.decide(argument, "once"),
            "lost" => self.tell(BuddyEvent::Closed),
            "mute" => self.buddy.is_mute = true,
            "plain" => self.buddy.is_encrypted = false,
            "slow" | "fast" => {
                self.buddy.is_slow = verb == "slow";
                self.let_buddy_reply();
            }
            "pinned" => self.tell(BuddyEvent::Pinned),
            "beside" => self.send(Event::SetBuddyDangerous(argument != "off")),
            _ => return false,
        }
        true
    }

    fn link(&mut self, kind: &str) {
        let is_bluetooth = matches!(kind, "ble" | "plain" | "unpaired");
        let buddy = &mut self.buddy;
        buddy.links += 1;
        buddy.to_carry_out.clear();
        (buddy.is_encrypted, buddy.is_mute) = (is_bluetooth && kind != "plain", false);
        buddy.pins_slowly = kind == "unpinned";
        let info = LinkInfo {
            transport: if is_bluetooth { Transport::Bluetooth } else { Transport::Serial },
            address: Some(if kind == "other" { "theirs" } else { "ours" }.into()),
            verified: Some(kind != "unpaired"),
        };
        let pinned = (!matches!(kind, "new" | "unpinned")).then(|| "ours".into());
        let secret = [buddy.links; 32];
        self.tell(BuddyEvent::Opened { info, pinned, secret });
    }

    fn decide(&mut self, id: &str, decision: &str) {
        let line = json!({"cmd": "permission", "id": id, "decision": decision}).to_string();
        self.buddy.last_line.clone_from(&line);
        self.tell(BuddyEvent::Line(line));
    }

    fn tell(&mut self, event: BuddyEvent) {
        self.send(Event::Buddy(event));
    }

    pub fn let_buddy_reply(&mut self) {
        if self.buddy.is_slow || self.buddy.to_carry_out.is_empty() {
            return;
        }
        let order = self.buddy.to_carry_out.remove(0);
        self.buddy.orders.push(order.clone());
        match order {
            BuddyCommand::Send(lines) => {
                let probes = lines.lines().filter(|line| self.buddy.take(self.now, line)).count();
                self.tell(BuddyEvent::Delivered);
                if probes > 0 && !self.buddy.is_mute {
                    let data = json!({"name": "Claude-1A2B", "sec": self.buddy.is_encrypted});
                    let reply = json!({"ack": "status", "ok": true, "data": data});
                    self.tell(BuddyEvent::Line(reply.to_string()));
                }
            }
            BuddyCommand::Pin(..) if !self.buddy.pins_slowly => self.tell(BuddyEvent::Pinned),
            _ => self.let_buddy_reply(),
        }
    }
}

impl FakeBuddy {
    /// Checks a line against the firmware's limits, and says whether it is the probe.
    fn take(&mut self, now: Time, line: &str) -> bool {
        assert!(line.len() <= 1023 && line.is_ascii(), "{line}");
        let message: Value = serde_json::from_str(line).unwrap();
        if message["cmd"] == "status" {
            return true;
        }
        let fits = |text: &Value, most| assert!(text.as_str().unwrap().len() <= most, "{text}");
        fits(&message["msg"], 23);
        message["entries"].as_array().into_iter().flatten().for_each(|entry| fits(entry, 91));
        self.prompt = message.get("prompt").cloned();
        if let Some(prompt) = &self.prompt {
            for (key, most) in [("id", 39), ("tool", 19), ("hint", 42)] {
                fits(&prompt[key], most);
            }
            let id = prompt["id"].as_str().unwrap();
            if self.prompts.last().is_none_or(|(last, _)| last != id) {
                assert!(self.prompts.iter().all(|(old, _)| old != id), "an id came back");
                self.prompts.push((id.to_owned(), now));
            }
        }
        self.heartbeats.push(message);
        false
    }
}
