//! The client's own dialog, in the style of each generation of the protocol.

mod form;

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use protocol::Request;
use rmcp::RoleServer;
use rmcp::model::{
    CallToolRequestParams, InputRequest, InputRequiredResult, ProtocolVersion, ServerRequest,
};
use rmcp::service::{PeerRequestOptions, RequestContext};
use uuid::Uuid;

pub use self::form::Filled;
use super::Call;
use crate::reason::Unanswered;

/// Names our one form in `inputRequests` and `inputResponses`.
const FORM_KEY: &str = "question";

/// A client need never come back, so the oldest dialogs are forgotten.
const MAX_OPEN: usize = 64;

pub enum Style {
    /// The call ends in `input_required`, and the client repeats it with the response.
    Retry,
    /// The server sends `elicitation/create` while the call waits.
    Elicit,
}

impl Style {
    /// How this client shows a form, if it can.
    pub fn of(context: &RequestContext<RoleServer>) -> Option<Self> {
        let modes = context.client_capabilities()?.elicitation?;
        let is_new = context
            .protocol_version()
            .as_ref()
            .is_some_and(|version| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str());
        // A client that names no mode has forms.
        let has_forms = modes.form.is_some() || modes.url.is_none();
        has_forms.then_some(if is_new { Self::Retry } else { Self::Elicit })
    }
}

/// Shows `question` with `elicitation/create`, and takes it down if the wait ends first.
pub async fn elicit(call: &Call, question: &Request) -> Result<Filled, Unanswered> {
    let form = ServerRequest::ElicitRequest(form::of(question).map_err(Unanswered::unavailable)?);
    let sent = call.context.peer.send_cancellable_request(form, PeerRequestOptions::no_options());
    let mut shown = sent.await.map_err(Unanswered::unavailable)?;
    let response = async { (&mut shown.rx).await.map_err(Unanswered::unavailable) };
    match call.wait("an answer in the dialog", response).await {
        Ok(response) => {
            let response = response.map_err(Unanswered::unavailable)?;
            serde_json::to_value(response).map(Filled).map_err(Unanswered::unavailable)
        }
        Err(ended) => {
            let _ = shown.cancel(None).await;
            Err(ended)
        }
    }
}

/// The `input_required` dialogs that are open.
///
/// `requestState` is only a random ticket. So a response counts once, and only for the question
/// that was really sent to a dialog; any other call goes to the keys.
#[derive(Default)]
pub struct Dialogs(Mutex<VecDeque<(String, Request)>>);

impl Dialogs {
    pub fn open(&self, question: Request) -> serde_json::Result<InputRequiredResult> {
        let form = (FORM_KEY.to_owned(), InputRequest::Elicitation(form::of(&question)?));
        let ticket = Uuid::new_v4().to_string();
        let mut open = self.lock();
        open.truncate(MAX_OPEN - 1);
        open.push_front((ticket.clone(), question));
        Ok(InputRequiredResult::new(Some([form].into()), Some(ticket)))
    }

    pub fn take_response(
        &self,
        call: &CallToolRequestParams,
        question: &Request,
    ) -> Option<Filled> {
        let mut open = self.lock();
        let index = open.iter().position(|(it, _)| Some(it) == call.request_state.as_ref())?;
        open.remove(index).filter(|(_, asked)| asked == question)?;
        call.input_responses.as_ref()?.get(FORM_KEY).cloned().map(Filled)
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<(String, Request)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
