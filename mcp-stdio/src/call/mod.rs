//! One tool call: who makes it, how long it may wait, and what it shares with the client's other
//! calls.

pub mod devices;
pub mod dialog;

use std::env;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use protocol::Origin;
use rmcp::RoleServer;
use rmcp::model::{CallToolRequestParams, InputRequiredResult, ProgressNotificationParam};
use rmcp::service::RequestContext;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use self::devices::Devices;
use self::dialog::Dialogs;
use crate::broker::Broker;
use crate::reason::{Reason, Unanswered};

const PROGRESS_EVERY: Duration = Duration::from_secs(1);

/// Lets the broker time a request out first, so that it is heard and logged as such.
const GRACE: Duration = Duration::from_millis(250);

/// What all the calls of one client share.
pub struct Session {
    pub broker: Broker,
    pub max_wait: Duration,
    pub dialogs: Dialogs,
    pub devices: Devices,
    pub client_left: CancellationToken,
}

pub struct Call {
    pub session: Arc<Session>,
    pub params: CallToolRequestParams,
    pub context: RequestContext<RoleServer>,
    started: Instant,
    limit: Duration,
}

/// Why a call gives no result.
pub enum NoResult {
    /// Says what went wrong and what the model can do about it.
    Error(String),
    /// An error with the structure of the tool's result.
    Failed(serde_json::Value),
    /// The client is to show a dialog and call again.
    InputRequired(Box<InputRequiredResult>),
}

impl NoResult {
    pub fn invalid(mistake: impl Display) -> Self {
        Self::Error(invalid_arguments(mistake))
    }
}

pub fn invalid_arguments(mistake: impl Display) -> String {
    format!("Invalid arguments: {mistake}. Correct them and call again.")
}

impl<E: Into<anyhow::Error>> From<E> for NoResult {
    fn from(error: E) -> Self {
        Self::Error(format!("{:#}", error.into()))
    }
}

impl Call {
    pub fn new(
        session: Arc<Session>,
        params: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Self {
        Self { limit: session.max_wait, started: Instant::now(), session, params, context }
    }

    /// Applies the tool's `timeout_s`, which can only shorten `--max-wait`.
    pub fn with_timeout(mut self, seconds: Option<f64>) -> Result<Self, NoResult> {
        match seconds {
            Some(..=0.0) => return Err(NoResult::invalid("timeout_s must be more than 0")),
            Some(seconds) if seconds < self.limit.as_secs_f64() => {
                self.limit = Duration::from_secs_f64(seconds);
            }
            _ => {}
        }
        Ok(self)
    }

    pub fn shorten(&mut self, limit: Duration) -> &Self {
        self.limit = self.limit.min(limit);
        self
    }

    /// Goes beyond `--max-wait`, where giving up would leave an outcome unknown.
    pub fn extend(&mut self, overtime: Duration) {
        self.limit += overtime;
    }

    pub fn time_left(&self) -> Duration {
        self.limit.saturating_sub(self.started.elapsed())
    }

    pub fn origin(&self) -> Origin {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let meta = |key| Some(self.context.meta.get(key)?.as_str()?.to_owned());
        let agent = self.context.client_info().map_or_else(|| "mcp".to_owned(), |info| info.name);
        // `_meta` comes first, since an agent run by Claude Code inherits its variables.
        let session = meta("sessionId").or_else(|| variable("CLAUDE_CODE_SESSION_ID"));
        let project = variable("CLAUDE_PROJECT_DIR")
            .or_else(|| Some(env::current_dir().ok()?.to_string_lossy().into_owned()));
        Origin::default()
            .with_agent(agent)
            .with_session(session.unwrap_or_default())
            .with_project(project.unwrap_or_default())
    }

    /// Runs `work` and reports progress, until time is up or the client cancels or leaves.
    pub async fn wait<T>(
        &self,
        what_for: impl Display + Sync,
        work: impl Future<Output = Result<T, Unanswered>>,
    ) -> Result<T, Unanswered> {
        tokio::select! {
            biased;
            () = self.context.ct.cancelled() => Err(Unanswered::unavailable("it was cancelled")),
            () = self.session.client_left.cancelled() => {
                Err(Unanswered::unavailable("the client closed the server's input"))
            }
            result = work => result,
            () = sleep_until(self.started + self.limit + GRACE) => Err(Reason::Timeout.into()),
            never = self.report_progress(&what_for) => match never {},
        }
    }

    async fn report_progress(&self, what_for: &(impl Display + Sync)) -> std::convert::Infallible {
        let Some(token) = self.context.meta.get_progress_token() else {
            return std::future::pending().await;
        };
        loop {
            sleep(PROGRESS_EVERY).await;
            let left = self.time_left().as_secs_f64();
            let progress = ProgressNotificationParam::new(
                token.clone(),
                self.started.elapsed().as_secs() as f64,
            )
            .with_total(self.limit.as_secs_f64().ceil())
            .with_message(format!("Waiting for {what_for} ({left:.0} s left)"));
            // A client that cannot be told has left, which ends the wait anyway.
            let _ = self.context.peer.notify_progress(progress).await;
        }
    }
}
