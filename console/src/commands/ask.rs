//! `ask`: any script's question, put to the keys.

use std::env;

use anyhow::{Result, bail, ensure};
use protocol::client::REPLY_TIMEOUT;
use protocol::{Danger, Outcome, Request};
use support::launch;

use crate::broker::Console;

#[derive(Debug, clap::Args)]
pub struct Options {
    /// Take a hold, and not a tap
    #[arg(long)]
    hold: bool,
    /// The question. Put `--` before a text that comes from elsewhere
    #[arg(allow_hyphen_values = true)]
    text: String,
}

/// Succeeds only on a yes. It prints nothing to standard output, which `ssh-agent` would read.
pub fn run(console: &Console, Options { hold, text }: Options) -> Result<()> {
    ensure!(!text.trim().is_empty(), "the question is empty; say what a yes would allow");
    ensure!(text.len() <= Request::MAX_TEXT, "the question is over 32 KiB; shorten it");
    let mut request = Request::new("script", text);
    request.origin.project = env::current_dir().unwrap_or_default().to_string_lossy().into();
    if hold {
        let reason = "The program that asks wants a hold.";
        request = request.with_danger(Danger::default().with_kind("agent").with_reason(reason));
    }
    launch::ensure_ready(&console.endpoint)?;
    let (mut broker, patience) = (console.connect()?, request.timeout() + REPLY_TIMEOUT);
    broker.send(&request.into())?;
    let answer = broker.receive(patience)?.into_answer()?;
    match answer.outcome {
        Outcome::Yes => Ok(()),
        outcome => bail!("not approved: {}", format!("{outcome}. {}", answer.note).trim_end()),
    }
}
