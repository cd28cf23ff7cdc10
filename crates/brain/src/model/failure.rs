//! Why a server gave no reply, and what to do about it.

use std::io::ErrorKind;
use std::time::Duration;

use protocol::text;
use serde_json::Value;
use ureq::Error;
use ureq::http::{Uri, response};

const MAX_QUOTE: usize = 400;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Failure {
    pub message: String,
    /// The least wait before another attempt, if one could help.
    pub retry_after: Option<Duration>,
    /// The server did not like something in the request.
    pub is_refusal: bool,
}

impl Failure {
    pub(super) fn of_transport(error: &Error, url: &Uri) -> Self {
        let was_cut = match error {
            Error::Io(error) => matches!(
                error.kind(),
                ErrorKind::ConnectionReset
                    | ErrorKind::ConnectionAborted
                    | ErrorKind::UnexpectedEof
            ),
            _ => false,
        };
        let message =
            format!("No reply from {url} ({error}). Check --base-url, and that the server runs.");
        Self { message, retry_after: was_cut.then_some(Duration::ZERO), is_refusal: false }
    }

    pub(super) fn of_status(head: &response::Parts, body: &str, names_model: bool) -> Self {
        let (code, said) = (head.status.as_u16(), quote(body));
        let wants_jinja = said.contains("--jinja");
        let advice = match code {
            _ if wants_jinja => " Start llama.cpp's server with --jinja.",
            _ if said.contains("support tools") => {
                " Choose a --model that is trained to call tools."
            }
            400 if said.contains("reasoning_effort") => " Try --no-thinking.",
            300..=399 => " Redirects are not followed; give the final address as --base-url.",
            401 | 403 => " Give the server's key in --api-key-file.",
            400 | 404 if !names_model && said.to_lowercase().contains("model") => {
                " Name one of the server's models with --model."
            }
            404 | 405 => " Check --model, and --base-url, which usually ends in /v1.",
            _ => "",
        };
        let seconds =
            head.headers.get("retry-after").and_then(|header| header.to_str().ok()?.parse().ok());
        let may_pass = matches!(code, 408 | 429 | 500..) && !wants_jinja;
        Self {
            message: format!("The server answered {code}: {said}.{advice}"),
            retry_after: may_pass.then(|| Duration::from_secs(seconds.unwrap_or(0))),
            is_refusal: matches!(code, 400 | 422),
        }
    }

    pub(super) fn of_body(body: &str) -> Self {
        let message = format!(
            "The server's reply is no chat completion: {}. Check --base-url, which usually ends in /v1.",
            quote(body)
        );
        Self { message, ..Self::default() }
    }
}

/// The server's own words for its error, in whichever of the usual places it puts them.
fn quote(body: &str) -> String {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let places = [&json["error"]["message"], &json["error"], &json["message"], &json["detail"]];
    let said = places.into_iter().find_map(Value::as_str).unwrap_or(body);
    text::line(said.trim().trim_end_matches('.'), MAX_QUOTE)
}

#[cfg(test)]
mod tests {
    use ureq::http::Response;

    use super::*;

    #[test]
    fn each_refusal_names_its_fix_and_only_a_passing_one_is_tried_again() {
        for (code, body, said, is_retried) in [
            (500, r#"{"error":{"message":"tools need --jinja"}}"#, "server with --jinja", false),
            (400, r#"{"error":"tiny does not support tools"}"#, "trained to call tools", false),
            (404, r#"{"error":{"message":"model not found"}}"#, "with --model", false),
            (404, "File Not Found", "ends in /v1", false),
            (401, "", "--api-key-file", false),
            (308, "", "final address", false),
            (429, r#"{"message":"slow down."}"#, "429: slow down.", true),
            (502, "\u{1b}[2J", r"502: \", true),
        ] {
            let (head, ()) = Response::builder().status(code).body(()).unwrap().into_parts();
            let failure = Failure::of_status(&head, body, false);
            assert!(failure.message.contains(said), "{failure:?}");
            assert_eq!(failure.retry_after.is_some(), is_retried, "{failure:?}");
        }
    }
}
