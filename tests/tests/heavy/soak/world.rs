//! All the programs, and the history of them. It moves on whenever the one thread waits.

use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use end_to_end::{Broker, Program, Running, Watch, wait_for, wait_until};
use fastrand::Rng;
use protocol::Status;
use support::home::HomeFiles;

use super::agents::{Agents, Pace, SESSIONS};
use super::devices::{self, DEVICES, Device};
use super::history::{Deed, END, Effect, History, Line, Time};
use super::host::Host;
use super::log::Log;
use super::sessions::{Session, Verdict};
use super::traces::Traces;

pub struct World {
    pub broker: Broker,
    pub agents: Agents,
    pub devices: Vec<Device>,
    pub history: History,
    pub random: Rng,
    pub traces: Traces,
    log: Log,
    brokers_dead: u32,
    began: Instant,
    /// Last, so that it outlasts the programs.
    pub host: Host,
}

impl World {
    pub fn start(mut random: Rng) -> Self {
        let host = Host::new();
        devices::write_policy(&host);
        Self {
            broker: start_broker(&host),
            traces: Traces::start(&host.console),
            devices: DEVICES.map(|(id, _)| Device::start(&host, id)).into(),
            agents: Agents::start(&host, random.fork()),
            history: History::default(),
            random,
            log: Log::at(host.console.home().audit_file()),
            brokers_dead: 0,
            began: Instant::now(),
            host,
        }
    }

    pub fn now(&self) -> Time {
        self.began.elapsed()
    }

    /// A random length of time, in this range of milliseconds.
    pub fn some(&mut self, range: std::ops::Range<u64>) -> Duration {
        Duration::from_millis(self.random.u64(range))
    }

    pub fn pass(&mut self, length: Duration) {
        let end = self.now() + length;
        wait_until("time to pass", || self.tend() >= end);
    }

    /// Has every idle session ask.
    pub fn rush(&mut self) {
        self.agents.pace = Pace::Rushing;
        for _ in 0..SESSIONS {
            self.tend();
        }
        self.agents.pace = Pace::Working;
    }

    /// Waits for a state of the broker that must come.
    #[track_caller]
    pub fn wait_for(&mut self, what: &str, condition: impl Fn(&Status) -> bool) -> Status {
        wait_for(what, || {
            self.tend();
            let process = &mut self.broker.process;
            assert!(process.is_running(), "the broker has died: {}", process.finish());
            let status = self.broker.try_status()?;
            if condition(&status) { Ok(status) } else { Err(format!("{status:?}")) }
        })
    }

    /// Waits for one that need not.
    #[track_caller]
    pub fn hope_for(
        &mut self,
        patience: Duration,
        condition: impl Fn(&Status) -> bool,
    ) -> Option<Status> {
        let end = Instant::now() + patience;
        let status = self.wait_for("an answer", |it| condition(it) || Instant::now() > end);
        Some(status).filter(condition)
    }

    /// `kill -9`, and after a while another broker.
    pub fn replace_broker(&mut self) {
        // Or a hook would start the next one, and its keys would not be this test's.
        support::run_record::remove(self.host.console.home());
        self.broker.process.kill();
        let downtime = self.some(0..400);
        self.pass(downtime);
        self.brokers_dead += 1;
        self.broker = start_broker(&self.host);
    }

    pub fn processes(&mut self) -> impl Iterator<Item = &mut Running> {
        let bridges = self.devices.iter_mut().map(|device| &mut device.bridge);
        let sessions = self.agents.sessions.iter_mut().flat_map(Session::processes);
        [&mut self.broker.process].into_iter().chain(bridges).chain(sessions)
    }

    /// Starts the bridges that have ended. One may give up with a message, but must not crash.
    pub fn revive_bridges(&mut self, except: impl Fn(usize) -> bool) {
        for (index, device) in self.devices.iter_mut().enumerate() {
            if !except(index) && !device.bridge.is_running() {
                let end = device.bridge.finish();
                if end.status.signal() != Some(9) {
                    assert_eq!(end.status.code(), Some(1), "a bridge has crashed: {end}");
                    let cause = end.stderr.lines().last().unwrap_or_default();
                    eprintln!("the bridge of {} gave up: {cause}", device.id);
                }
                device.revive(&self.host);
            }
        }
    }

    /// A relay that was slow may have given up on the broker, and so proves nothing.
    fn note_end(&mut self, session: String) {
        let began = self.history.asks.iter().rfind(|ask| ask.session == session).unwrap().at;
        if self.now() < began + Duration::from_millis(500) {
            self.history.ends.push((session, self.now()));
        }
    }

    /// Takes down what has happened, and has the sessions work. Gives the time.
    fn tend(&mut self) -> Time {
        let mut deeds = Vec::from_iter(self.devices.iter_mut().flat_map(Device::motions));
        for told in self.agents.news(self.now()) {
            match told.verdict {
                Verdict::Allowed => deeds.push(Deed::Allow { text: told.text }),
                Verdict::Rejected => self.history.rejected.push(told.text),
                Verdict::Ran if told.text == END => self.note_end(told.session),
                Verdict::Ran if told.text.starts_with("rm ") => {
                    self.traces.delete(&self.host.console, &told.text[3..])
                }
                Verdict::Ran | Verdict::Other => {}
            }
        }
        // After the deeds, whose lines must be there by now.
        let lines = self.log.news();
        let (seen, run) = (self.now(), self.brokers_dead);
        self.history.lines.extend(lines.into_iter().map(|line| Line { seen, run, ..line }));
        self.history.effects.extend(deeds.into_iter().map(|deed| Effect { seen, deed }));
        self.history.asks.extend(self.agents.work(&self.host, seen));
        seen
    }
}

fn start_broker(host: &Host) -> Broker {
    Broker::start(&mut host.command(Program::Broker), host.console.home())
}
