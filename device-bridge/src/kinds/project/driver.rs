//! Starts a job for each call, and passes on its progress and its result.

use std::convert::Infallible;
use std::path::Path;
use std::time::Duration;

use protocol::device::bridge::{Command, FromBridge};
use protocol::device::{Description, Reason, Report, Values};
use protocol::{Home, RequestId};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::task::spawn_blocking;
use tokio::time::{Interval, MissedTickBehavior, interval};

use super::actions::Action;
use super::job::Job;
use super::offer;
use super::target::{Detector, Target};
use crate::config::Config;
use crate::os::Time;
use crate::runtime::{Driver, Link, drive};

/// How often an idle project is looked at afresh.
const DETECT_EVERY: Duration = Duration::from_secs(2);
const PROGRESS_EVERY: Duration = Duration::from_millis(100);

/// Serves the project in `folder`. It fails only at the start, if that is no project.
pub async fn serve(
    config: &Config,
    folder: &Path,
    home: &Home,
    link: Link,
) -> anyhow::Result<Infallible> {
    let detector = Detector::new(config, folder, home);
    let (news, inbox) = mpsc::unbounded_channel();
    let mut driver = ProjectDriver {
        target: detector.detect(None)?,
        detector,
        offered: None,
        jobs: Vec::new(),
        news,
        inbox,
        outbox: Vec::new(),
        detect_timer: timer(DETECT_EVERY),
        progress_timer: timer(PROGRESS_EVERY),
    };
    driver.publish(None);
    Ok(drive(driver, link, async || Ok(())).await)
}

fn timer(period: Duration) -> Interval {
    let mut timer = interval(period);
    timer.set_missed_tick_behavior(MissedTickBehavior::Delay);
    timer
}

/// From another thread.
enum News {
    Result(RequestId, Box<Report>),
    Detected(Result<Box<Target>, String>),
}

struct ProjectDriver {
    detector: Detector,
    /// As the broker knows it, and so as the person is asked about it.
    target: Target,
    offered: Option<(Description, Option<String>)>,
    jobs: Vec<Job>,
    news: UnboundedSender<News>,
    inbox: UnboundedReceiver<News>,
    outbox: Vec<FromBridge>,
    detect_timer: Interval,
    progress_timer: Interval,
}

impl Driver for ProjectDriver {
    /// Each job opens the port for itself.
    type Connection = ();

    fn command(&mut self, _: Time, commands: Vec<(String, Command)>) {
        commands.into_iter().for_each(|(_, command)| self.carry_out(command));
    }

    async fn act(&mut self, _: Option<&mut ()>, link: &Link) -> Result<(), String> {
        self.outbox.drain(..).for_each(|message| link.send(message));
        Ok(())
    }

    async fn receive(&mut self, (): &mut ()) -> Result<(), String> {
        tokio::select! {
            biased;
            Some(news) = self.inbox.recv() => self.hear(news),
            _ = self.detect_timer.tick(), if self.jobs.is_empty() => self.detect_again(),
            _ = self.progress_timer.tick(), if !self.jobs.is_empty() => self.pass_on_progress(),
        }
        Ok(())
    }

    fn deadline(&self) -> Time {
        Time::MAX
    }
}

impl ProjectDriver {
    fn carry_out(&mut self, command: Command) {
        match command {
            Command::Run { job, action, args } => {
                let report = self.start(job, &action, args);
                self.report(job, report);
            }
            Command::Cancel { job: id } => self.call_off(|job| job.id == id),
            // Nothing here moves. A job that has begun to write the board goes on to its end.
            Command::Stop { stop, .. } => {
                self.call_off(|job| job.action.writes());
                let device = self.detector.id.clone();
                self.outbox.push(FromBridge::Stopped { device, stop, problem: None });
            }
            _ => {}
        }
    }

    fn call_off(&self, is_meant: impl Fn(&Job) -> bool) {
        self.jobs.iter().filter(|job| is_meant(job)).for_each(|job| job.watch.call_off());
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
            let report = action.run(&detector, &target, &args, watch);
            let _ = news.send(News::Result(id, report.into()));
        }));
        self.publish_state();
        Report::running()
    }

    fn hear(&mut self, news: News) {
        match news {
            News::Result(job, report) => {
                self.jobs.retain(|running| running.id != job);
                self.publish_state();
                self.report(job, *report);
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

    fn pass_on_progress(&mut self) {
        for job in &self.jobs {
            if let Some(line) = job.watch.take_progress() {
                let report = Report::running().with_message(line);
                self.outbox.push(FromBridge::Report { job: job.id, report });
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
            let (description, problem) = offer.clone();
            self.outbox.push(FromBridge::Register { description: description.into(), problem });
            self.offered = Some(offer);
        }
        self.publish_state();
    }

    fn publish_state(&mut self) {
        let busy = self.jobs.iter().map(|job| job.action).find(|action| *action != Action::Status);
        let mut state = self.target.facts(&self.detector.home);
        state.insert(offer::ACTIVITY.into(), busy.map_or("idle", Action::name).into());
        self.outbox.push(FromBridge::State { device: self.detector.id.clone(), state });
    }

    fn report(&mut self, job: RequestId, report: Report) {
        self.outbox.push(FromBridge::Report { job, report });
    }
}
