//! A firmware project as a device. The guards are here and in the gate; toolchains have none.

mod actions;
mod job;
mod offer;
mod target;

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
pub use self::target::port_name;
use self::target::{Bench, Survey};
use crate::runtime::Link;
use crate::spec::Spec;

/// How often an idle project is looked at afresh.
const LOOK_EVERY: Duration = Duration::from_secs(2);
const PROGRESS_EVERY: Duration = Duration::from_millis(100);

pub async fn serve(
    spec: &Spec,
    folder: &Path,
    home: &Home,
    link: Link,
) -> anyhow::Result<Infallible> {
    let survey = Survey::new(spec, folder, home);
    let bench = survey.look(None)?;
    let (news, mut heard) = mpsc::unbounded_channel();
    let mut shop = Shop { link, survey, bench, offered: None, jobs: Vec::new(), news };
    shop.publish(None);
    let [mut looks, mut progress] = [LOOK_EVERY, PROGRESS_EVERY].map(interval);
    looks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    progress.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            biased;
            (_, command) = shop.link.next() => shop.obey(command),
            Some(news) = heard.recv() => shop.hear(news),
            _ = looks.tick(), if shop.jobs.is_empty() => shop.look_again(),
            _ = progress.tick(), if !shop.jobs.is_empty() => shop.pass_on_progress(),
        }
    }
}

/// From another thread.
enum News {
    Result(RequestId, Box<Report>),
    Looked(Result<Box<Bench>, String>),
}

struct Shop {
    link: Link,
    survey: Survey,
    /// As the broker knows it, and so as the person is asked about it.
    bench: Bench,
    offered: Option<(Description, Option<String>)>,
    jobs: Vec<Job>,
    news: UnboundedSender<News>,
}

impl Shop {
    fn obey(&mut self, command: Command) {
        match command {
            Command::Run { job, action, args } => {
                let report = self.start(job, &action, args);
                self.link.report(job, report);
            }
            Command::Cancel { job } => {
                self.jobs.iter().filter(|it| it.id == job).for_each(Job::call_off);
            }
            // Nothing here moves. A job that has begun to write the board goes on to its end.
            Command::Stop { stop, .. } => {
                self.jobs.iter().filter(|it| it.action.writes()).for_each(Job::call_off);
                self.link.stopped(&self.survey.id, stop, None);
            }
            _ => {}
        }
    }

    fn start(&mut self, id: RequestId, name: &str, args: Values) -> Report {
        let Some(action) = Action::named(name) else {
            return Report::rejected(Reason::Invalid, "There is no such action.");
        };
        if let Some(other) = self.jobs.iter().find(|it| action.collides_with(it.action)) {
            let message = format!("Its {} is still running; wait for that.", other.action.name());
            return Report::rejected(Reason::Busy, message);
        }
        let (survey, bench, news) = (self.survey.clone(), self.bench.clone(), self.news.clone());
        self.jobs.push(Job::start(id, action, move |watch| {
            let _ = news.send(News::Result(id, action.run(&survey, &bench, &args, watch).into()));
        }));
        self.publish_state();
        Report::running()
    }

    fn hear(&mut self, news: News) {
        match news {
            News::Result(job, report) => {
                self.jobs.retain(|it| it.id != job);
                self.publish_state();
                self.link.report(job, *report);
                self.look_again();
            }
            // Registering would end the calls that are running.
            News::Looked(_) if !self.jobs.is_empty() => {}
            News::Looked(Ok(bench)) => {
                self.bench = *bench;
                self.publish(None);
            }
            News::Looked(Err(problem)) => self.publish(Some(problem)),
        }
    }

    fn pass_on_progress(&self) {
        for job in &self.jobs {
            if let Some(line) = job.take_progress() {
                self.link.report(job.id, Report::running().with_message(line));
            }
        }
    }

    /// Listing ports can be slow, and a stop must not wait for it.
    fn look_again(&self) {
        let (survey, news, last) =
            (self.survey.clone(), self.news.clone(), self.bench.port.clone());
        spawn_blocking(move || {
            let looked = survey.look(last).map(Box::new).map_err(|error| format!("{error:#}"));
            let _ = news.send(News::Looked(looked));
        });
    }

    fn publish(&mut self, problem: Option<String>) {
        let offer =
            (offer::description(&self.survey.id, &self.survey.address, &self.bench), problem);
        if self.offered.as_ref() != Some(&offer) {
            self.link.register(offer.0.clone(), offer.1.clone());
            self.offered = Some(offer);
        }
        self.publish_state();
    }

    fn publish_state(&self) {
        let busy = self.jobs.iter().map(|job| job.action).find(|it| *it != Action::Status);
        let mut state = self.bench.facts(&self.survey.home);
        state.insert(offer::ACTIVITY.into(), busy.map_or("idle", Action::name).into());
        self.link.state(&self.survey.id, state);
    }
}
