//! The jobs and watches that were still running when the model last heard of them.
//!
//! Their ends go into its next device result, and to the broker, which may wake the session first.

use std::sync::Arc;

use protocol::ClientMessage;
use protocol::device::News;
use tokio::sync::Mutex;

use super::tasks::{Role, Task};
use crate::call::{Call, Session};

/// Its lock is held while the broker is told, so that the broker hears of changes in their order.
#[derive(Default)]
pub struct Unread(Mutex<Followed>);

#[derive(Default)]
struct Followed {
    session: String,
    tasks: Vec<Task>,
}

impl Followed {
    fn ended(&self) -> Vec<News> {
        let news = |task: &Task| {
            let report = task.latest().filter(|_| task.is_over())?;
            let news = News::default().with_id(report.job?).with_device(report.device);
            Some(news.with_status(report.status).with_is_watch(matches!(task.role, Role::Watch(_))))
        };
        self.tasks.iter().filter_map(news).collect()
    }

    /// A broker that cannot be told wakes nobody, and the next result still has the news.
    async fn tell_broker(&self, shared: &Session) {
        let (session, ended) = (self.session.clone(), self.ended());
        let expects_more = self.tasks.iter().any(|task| !task.is_over());
        if let Ok(mut broker) = shared.broker.reconnect().await {
            let _ = broker.call(&ClientMessage::News { session, ended, expects_more }).await;
        }
    }
}

/// Notes that `call` returns while `task` runs on.
pub async fn follow(call: &Call, task: &Task) {
    let (shared, task) = (Arc::clone(&call.session), task.clone());
    let mut followed = call.session.devices.news.0.lock().await;
    followed.session = call.origin().session;
    if !followed.tasks.iter().any(|known| known.is(&task)) {
        followed.tasks.push(task.clone());
        tokio::spawn(async move {
            task.over().await;
            shared.devices.news.0.lock().await.tell_broker(&shared).await;
        });
    }
    followed.tell_broker(&call.session).await;
}

/// Notes that the model has the result of `task`, or has ended it.
pub async fn forget(shared: &Session, task: &Task) {
    let mut followed = shared.devices.news.0.lock().await;
    if followed.tasks.extract_if(.., |known| known.is(task)).count() > 0 {
        followed.tell_broker(shared).await;
    }
}

/// What has ended since the model last heard, in words. Each is given once.
pub async fn take(shared: &Session) -> Vec<String> {
    let mut followed = shared.devices.news.0.lock().await;
    let tasks = Vec::from_iter(followed.tasks.extract_if(.., |task| task.is_over()));
    if !tasks.is_empty() {
        followed.tell_broker(shared).await;
    }
    Followed { tasks, ..Followed::default() }.ended().iter().map(News::to_string).collect()
}
