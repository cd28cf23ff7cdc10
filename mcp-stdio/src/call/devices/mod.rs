//! What the device tools share. The broker has all the rules; this only carries orders to it.

pub mod bridges;
pub mod condition;
pub mod news;
pub mod order;
pub mod outcome;
pub mod sources;
pub mod tasks;

use protocol::client::AsyncClient;
use protocol::device::{Detail, JobStatus, Reason, Report};
use protocol::{ClientMessage, ErrorCode, client};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use self::bridges::Bridges;
use self::news::Unread;
use self::outcome::Verdict;
use self::tasks::Tasks;
use super::Call;
use crate::reason;

/// One session's dealings with devices.
pub struct Devices {
    pub bridges: Bridges,
    pub tasks: Tasks,
    pub news: Unread,
    /// Tells the broker which motions this session's supervision covers. The model never sees it.
    pass: String,
}

impl Devices {
    pub fn new(bridges: Bridges, client_left: CancellationToken) -> Self {
        Self {
            bridges,
            tasks: Tasks::new(client_left),
            news: Unread::default(),
            pass: Uuid::new_v4().to_string(),
        }
    }
}

/// A connection to a broker that has had time to hear from the devices of `--device`.
pub async fn connect(call: &Call) -> Result<AsyncClient, Verdict> {
    let connecting = async {
        let mut client = call.session.broker.open().await?;
        call.session.devices.bridges.settle(&mut client, call.time_left() / 2).await?;
        anyhow::Ok(client)
    };
    match call.wait("the devices to connect", async { Ok(connecting.await) }).await {
        Ok(connected) => connected.map_err(Verdict::unreachable),
        Err(ended) if ended.reason == reason::Reason::Timeout => {
            Err(Verdict::rejected(Reason::Timeout, "The broker did not answer in time."))
        }
        Err(_) => Err(Verdict::rejected(Reason::Stop, "The call was cancelled.")),
    }
}

/// Sends `describe` or `follow`, and gives the first reply and the connection.
pub async fn look_up(
    call: &Call,
    message: ClientMessage,
) -> Result<(Detail, AsyncClient), Verdict> {
    let mut client = connect(call).await?;
    match client.call(&message).await.and_then(|reply| reply.into_device()) {
        Ok(detail) => Ok((detail, client)),
        Err(client::Error::Refused(refusal)) if refusal.code == ErrorCode::NotFound => {
            let message = call.session.devices.bridges.explain(refusal.message);
            Err(Verdict::rejected(Reason::Invalid, message))
        }
        Err(error) => Err(Verdict::unreachable(error)),
    }
}

pub fn is_final(report: &Report) -> bool {
    report.status != JobStatus::Running
}
