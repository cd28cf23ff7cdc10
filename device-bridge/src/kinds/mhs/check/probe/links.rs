//! The device's two connections, and what comes over them.

use std::future::pending;
use std::time::SystemTime;

use serde_json::json;
use tokio::time::{Instant, sleep_until};

use super::{Dialled, Probe};
use crate::kinds::mhs::check::wire::{self, Arrival, Heard, Peer};
use crate::kinds::mhs::document::Document;
use crate::kinds::mhs::listener::Channel;
use crate::kinds::mhs::rpc::{self, Close};

impl Probe {
    pub fn is_registered(&self) -> bool {
        self.observer.device.is_some()
    }

    pub fn has_dialled(&self) -> bool {
        self.dialled.is_some()
    }

    pub fn has_nerve(&self) -> bool {
        self.nerve.is_some()
    }

    /// Answers the register request.
    pub fn admit(&mut self, device: &Document) {
        let (Some(dialled), Some(command)) = (self.dialled.take(), &self.command) else { return };
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
        let result = rpc::welcome(&format!("check-{time}"), time);
        command.send(&json!({"jsonrpc": "2.0", "id": dialled.request["id"], "result": result}));
        self.observer.device = Some(device.clone());
    }

    pub fn close_command(&mut self, code: Close) {
        self.is_replaced |= code == Close::Replaced;
        if let Some(command) = self.command.take() {
            command.close(code);
        }
        self.dialled = None;
        self.observer.link_ended();
    }

    pub fn close_nerve(&mut self) {
        (self.held, self.nerve) = (None, None);
    }

    pub fn deafen(&self) {
        self.command.iter().for_each(|peer| peer.listen(false));
    }

    /// Takes one event, if one comes before `until`.
    pub(super) async fn listen(&mut self, mut until: Instant) {
        if let (Some(held), Some(nerve)) = (&mut self.held, &self.nerve) {
            if Instant::now() >= held.next {
                nerve.send(&json!({"type": "manual", "axes": held.axes}));
                held.next = Instant::now() + held.every;
            }
            until = until.min(held.next);
        }
        tokio::select! {
            Ok(caller) = self.listener.accept() => drop(self.greetings.spawn(wire::greet(caller))),
            Some(greeted) = self.greetings.join_next() => {
                greeted.into_iter().flatten().for_each(|arrival| self.arrive(arrival));
            }
            heard = next(&mut self.command) => self.hear(heard),
            heard = next(&mut self.nerve) => match heard {
                Some(Heard::Json(message)) => self.body.hear(&message, Instant::now()),
                Some(_) => {}
                None => self.nerve = None,
            },
            () = sleep_until(until) => {}
        }
    }

    fn hear(&mut self, heard: Option<Heard>) {
        match heard {
            Some(Heard::Json(message)) => {
                let answer = self.observer.hear(message, Instant::now());
                self.command.iter().zip(answer).for_each(|(peer, answer)| peer.send(&answer));
            }
            Some(Heard::Ping) => self.observer.has_pinged = true,
            Some(Heard::Other) => self.report().fail("MSG-1", "a frame was not JSON text"),
            Some(Heard::TooLarge) => self.report().fail("MSG-3", "one did"),
            None => self.close_command(Close::GoingAway),
        }
    }

    fn arrive(&mut self, Arrival { channel, peer, first }: Arrival) {
        let (rule, name) = match (channel, &first) {
            (Channel::Command, Some(Heard::Json(message)))
                if message["method"] == "mhs/register" =>
            {
                ("CONN-2", Some(&message["params"]["device"]["id"]))
            }
            (Channel::Command, Some(Heard::TooLarge)) => ("MSG-3", None),
            (Channel::Command, _) => ("CONN-2", None),
            (Channel::Nerve, Some(Heard::Json(message))) if message["type"] == "hello" => {
                ("CONN-4", Some(&message["device"]))
            }
            (Channel::Nerve, _) => ("CONN-4", None),
        };
        let (Some(name), Some(Heard::Json(message))) = (name, &first) else {
            let began = match first {
                Some(Heard::Json(message)) => message.to_string(),
                Some(Heard::TooLarge) => "a frame that is too large".into(),
                Some(_) => "a frame that is not JSON".into(),
                None => "10 s of silence".into(),
            };
            self.report().fail(rule, format!("a connection began with {began}"));
            peer.close(Close::BadStart);
            return;
        };
        let name = name.as_str().unwrap_or_default();
        if self.wanted.get_or_insert_with(|| name.into()) != name {
            peer.close(Close::Full);
            return;
        }
        self.report().pass(rule, "on each connection");
        if channel == Channel::Nerve {
            self.nerve = Some(peer);
            return;
        }
        self.close_command(Close::GoingAway);
        self.observer.envelope(message);
        self.dialled = Some(Dialled { at: Instant::now(), request: message.clone() });
        self.command = Some(peer);
        // The console's stop may have come while there was no link to pass it on.
        if self.barred.is_some() && !self.is_stopped {
            self.halt();
        }
    }
}

async fn next(peer: &mut Option<Peer>) -> Option<Heard> {
    match peer {
        Some(peer) => peer.next().await,
        None => pending().await,
    }
}
