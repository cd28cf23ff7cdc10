//! A firmware project as a device. The guards are here and in the gate; toolchains have none.

mod actions;
mod job;
mod offer;
mod target;
mod watch;

use std::convert::Infallible;
use std::path::Path;
use std::time::Duration;

use protocol::device::bridge::Command;
use protocol::device::{Description, Reason, Report, Values};
use protocol::{Home, RequestId};
use tokio::sync::mpsc::{self, UnboundedSender};
use tokio::task::spawn_blocking;
use tokio::time::{MissedTickBehavior, interval};

use self::actions::Action;
use self::job::Job;
use self::target::{Detector, Target};
use crate::runtime::Link;
use crate::spec::Spec;

/// How often an idle project is looked at afresh.
const DETECT_EVERY: Duration = Duration::from_secs(2);
const PROGRESS_EVERY: Duration = Duration::from_millis(100);

pub async fn serve(
    spec: &Spec,
    folder: &Path,
    home: &Home,
    link: Link,
) -> anyhow::Result<Infallible> {
    let detector = Detector::new(spec, folder, home);
    let target = detector.detect(None)?;
    let (news, mut heard) = mpsc::unbounded_channel();
    let mut driver =
        ProjectDriver { link, detector, target, offered: None, jobs: Vec::new(), news };
    driver.publish(None);
    let [mut looks, mut progress] = [DETECT_EVERY, PROGRESS_EVERY].map(interval);
    looks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    progress.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            biased;
            (_, command) = driver.link.next() => driver.carry_out(command),
            Some(news) = heard.recv() => driver.hear(news),
            _ = looks.tick(), if driver.jobs.is_empty() => driver.detect_again(),
            _ = progress.tick(), if !driver.jobs.is_empty() => driver.pass_on_progress(),
        }
    }
}

/// From another thread.
enum News {
    Result(RequestId, Box<Report>),
    Detected(Result<Box<Target>, String>),
}

struct ProjectDriver {
    link: Link,
    detector: Detector,
    /// As the broker knows it, and so as the person is asked about it.
    target: Target,
    offered: Option<(Description, Option<String>)>,
    jobs: Vec<Job>,
    news: UnboundedSender<News>,
}

impl ProjectDriver {
    fn carry_out(&mut self, command: Command) {
        match command {
            Command::Run { job, action, args } => {
                let report = self.start(job, &action, args);
                self.link.report(job, report);
            }
            Command::Cancel { job } => {
                self.jobs
                    .iter()
                    .filter(|running| running.id == job)
                    .for_each(|job| job.watch.call_off());
            }
            // Nothing here moves. A job that has begun to write the board goes on to its end.
            Command::Stop { stop, .. } => {
                self.jobs
                    .iter()
                    .filter(|running| running.action.writes())
                    .for_each(|job| job.watch.call_off());
                self.link.stopped(&self.detector.id, stop, None);
            }
            _ => {}
        }
    }

    fn start(&mut self, id: RequestId, name: &str, args: Values) -> Report {
        let Some(action) = Action::named(name) else {
            return Report::rejected(Reason::Invalid, "There is no such action.");
        };
        if let Some(other) = self.jobs.iter().find(|running| action.collides_with(running.action)) {
            let message = format!("Its {} is still running; wait for that.", other.action.name());
            return Report::rejected(Reason::Busy, message);
        }
        let (detector, target, news) =
            (self.detector.clone(), self.target.clone(), self.news.clone());
        self.jobs.push(Job::start(id, action, move |watch| {
            let _ =
                news.send(News::Result(id, action.run(&detector, &target, &args, watch).into()));
        }));
        self.publish_state();
        Report::running()
    }

    fn hear(&mut self, news: News) {
        match news {
            News::Result(job, report) => {
                self.jobs.retain(|running| running.id != job);
                self.publish_state();
                self.link.report(job, *report);
                self.detect_again();
            }
            // Registering would end the calls that are running.
            News::Detected(_) if !self.jobs.is_empty() => {}
            News::Detected(Ok(target)) => {
                self.target = *target;
                self.publish(None);
            }
            News::Detected(Err(problem)) => self.publish(Some(problem)),
        }
    }

    fn pass_on_progress(&self) {
        for job in &self.jobs {
            if let Some(line) = job.watch.take_progress() {
                self.link.report(job.id, Report::running().with_message(line));
            }
        }
    }

    /// Listing ports can be slow, and a stop must not wait for it.
    fn detect_again(&self) {
        let (detector, news, last) =
            (self.detector.clone(), self.news.clone(), self.target.port.clone());
        spawn_blocking(move || {
            let detected =
                detector.detect(last).map(Box::new).map_err(|error| format!("{error:#}"));
            let _ = news.send(News::Detected(detected));
        });
    }

    fn publish(&mut self, problem: Option<String>) {
        let offer =
            (offer::description(&self.detector.id, &self.detector.address, &self.target), problem);
        if self.offered.as_ref() != Some(&offer) {
            self.link.register(offer.0.clone(), offer.1.clone());
            self.offered = Some(offer);
        }
        self.publish_state();
    }

    fn publish_state(&self) {
        let busy = self.jobs.iter().map(|job| job.action).find(|action| *action != Action::Status);
        let mut state = self.target.facts(&self.detector.home);
        state.insert(offer::ACTIVITY.into(), busy.map_or("idle", Action::name).into());
        self.link.state(&self.detector.id, state);
    }
}
