//! Work that outlasts the tool call that began it: a motion, a grant or a watch.
//!
//! Each task owns a connection to the broker, so ending it hangs up, which halts what it moves. Only
//! a watch goes on in the broker.

use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use protocol::device::{Condition, Reason, Report};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::is_final;
use crate::call::Call;
use crate::reason;

/// How many tasks that have ended can still be read.
const KEPT: usize = 64;

#[derive(Debug, Clone, PartialEq)]
pub enum Role {
    Call,
    Teleop,
    Supervision,
    Binding { control: String },
    Watch(Condition),
}

impl Role {
    /// How it ends when this side hangs up, after which the broker can tell it nothing.
    fn hung_up(&self) -> Report {
        match self {
            Self::Call => Report::unknown("the call was given up, and the device told to halt"),
            _ => Report::interrupted(Reason::Stop, "This session ended it."),
        }
    }
}

/// Where a task says that it is under way.
pub struct Progress(watch::Sender<Option<Report>>);

impl Progress {
    pub fn publish(&self, report: Report) {
        self.0.send_replace(Some(report));
    }
}

/// A handle. The work goes on when it is dropped.
#[derive(Debug, Clone)]
pub struct Task {
    pub role: Role,
    latest: watch::Receiver<Option<Report>>,
    ending: CancellationToken,
}

impl Task {
    /// None until it is under way or over.
    pub fn latest(&self) -> Option<Report> {
        self.latest.borrow().clone()
    }

    pub fn is_over(&self) -> bool {
        self.latest.borrow().as_ref().is_some_and(is_final)
    }

    pub fn is(&self, other: &Self) -> bool {
        self.latest.same_channel(&other.latest)
    }

    /// Its last report, once it has one.
    pub async fn over(&self) -> Report {
        self.first(is_final).await
    }

    /// Ends it, unless it is over, and gives its last report.
    pub async fn end(&self) -> Report {
        self.ending.cancel();
        self.over().await
    }

    /// Waits, as long as `call` may, until it is under way or over.
    pub async fn started(&self, call: &Call, what_for: &str) -> Option<Report> {
        self.wait(call, what_for, |_| true).await
    }

    /// Waits, as long as `call` may, until it is over.
    pub async fn finished(&self, call: &Call, what_for: &str) -> Option<Report> {
        self.wait(call, what_for, is_final).await
    }

    /// Whoever cancels a wait for a motion means the motion, so that ends the task.
    async fn wait(
        &self,
        call: &Call,
        what_for: &str,
        is_it: fn(&Report) -> bool,
    ) -> Option<Report> {
        match call
            .wait(Awaited { what_for, task: self }, async { Ok(self.first(is_it).await) })
            .await
        {
            Ok(report) => Some(report),
            Err(ended) if ended.reason == reason::Reason::Timeout => self.latest(),
            Err(_) => Some(self.end().await),
        }
    }

    async fn first(&self, is_it: fn(&Report) -> bool) -> Report {
        let mut latest = self.latest.clone();
        let report = latest.wait_for(|report| report.as_ref().is_some_and(is_it)).await;
        report.ok().and_then(|latest| latest.clone()).unwrap_or_else(|| self.role.hung_up())
    }
}

/// What a call waits for, with the task's latest word on its progress.
struct Awaited<'a> {
    what_for: &'a str,
    task: &'a Task,
}

impl fmt::Display for Awaited<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Report { paused, message, .. } = self.task.latest().unwrap_or_default();
        let paused = if paused { ", which is paused" } else { "" };
        let colon = if message.is_empty() { "" } else { ": " };
        write!(f, "{}{paused}{colon}{message}", self.what_for)
    }
}

/// Drops all but the last `count` of the tasks that are over.
pub fn keep_newest_results(tasks: &mut Vec<Task>, count: usize) {
    let excess = tasks.iter().filter(|task| task.is_over()).count().saturating_sub(count);
    tasks.extract_if(.., |task| task.is_over()).take(excess).for_each(drop);
}

/// One session's tasks, oldest first. They all end when its client leaves.
pub struct Tasks {
    all: Mutex<Vec<Task>>,
    client_left: CancellationToken,
}

impl Tasks {
    pub fn new(client_left: CancellationToken) -> Self {
        Self { all: Mutex::default(), client_left }
    }

    pub fn start<Work>(&self, role: Role, work: impl FnOnce(Progress) -> Work) -> Task
    where
        Work: Future<Output = Report> + Send + 'static,
    {
        let (sender, latest) = watch::channel(None);
        let task = Task { role, latest, ending: self.client_left.child_token() };
        let (work, own) = (work(Progress(sender.clone())), task.clone());
        tokio::spawn(async move {
            let mut last = tokio::select! {
                biased;
                () = own.ending.cancelled() => own.role.hung_up(),
                report = work => report,
            };
            if let Some(earlier) = own.latest() {
                (last.device, last.job) = (earlier.device, earlier.job);
            }
            sender.send_replace(Some(last));
        });

        let mut all = self.lock();
        keep_newest_results(&mut all, KEPT);
        all.push(task.clone());
        task
    }

    pub fn matching(&self, is_wanted: impl Fn(&Task) -> bool) -> Vec<Task> {
        self.lock().iter().filter(|task| is_wanted(task)).cloned().collect()
    }

    /// Takes it off the list, to leave the room to results that have not been read.
    pub fn forget(&self, task: &Task) {
        self.lock().retain(|kept| !kept.is(task));
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Task>> {
        self.all.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use protocol::RequestId;

    use super::*;

    #[tokio::test]
    async fn old_results_make_way_but_a_live_task_never_does() {
        let tasks = Tasks::new(CancellationToken::new());
        tasks.start(Role::Teleop, |_| pending());
        for _ in 0..3 * KEPT {
            tasks.start(Role::Call, |_| ready(Report::done())).first(is_final).await;
        }
        let kept = tasks.matching(|_| true);
        assert_eq!((&kept[0].role, kept.len()), (&Role::Teleop, KEPT + 2));
    }

    #[tokio::test]
    async fn a_motion_whose_client_leaves_is_unknown_and_keeps_its_job() {
        let client_left = CancellationToken::new();
        let task = Tasks::new(client_left.clone()).start(Role::Call, |progress| {
            progress.publish(Report::running().with_job(RequestId(7)));
            pending()
        });
        client_left.cancel();
        let last = task.first(is_final).await;
        assert_eq!((last.reason, last.job), (Some(Reason::Unknown), Some(RequestId(7))));
    }
}
