//! `explain`: judges a command as the relay would, without running it.

use std::env;

use anyhow::{Context, Result};
use danger::{Action, Place};
use protocol::{Danger, Risk};
use serde_json::{Value, json};
use support::mask;
use support::settings::Settings;

use crate::broker::Console;
use crate::output::{self, plain, say, warn};

#[derive(Debug, clap::Args)]
pub struct Options {
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    /// Read the command as PowerShell
    #[arg(long)]
    pub powershell: bool,
    /// The command, as one string or as several words
    #[arg(required = true, trailing_var_arg = true)]
    pub command: Vec<String>,
}

impl Options {
    /// Options may also follow a command that is one string, since they cannot be part of it.
    pub fn take_trailing_options(&mut self) {
        let is_ours = |word: &String| word == "--json" || word == "--powershell";
        if let [first, rest @ ..] = &self.command[..]
            && (first.contains(' ') || rest.len() == 1)
            && rest.iter().all(is_ours)
        {
            self.json |= rest.iter().any(|word| word == "--json");
            self.powershell |= rest.iter().any(|word| word == "--powershell");
            self.command.truncate(1);
        }
    }
}

pub fn run(console: &Console, explain: &Options) -> Result<()> {
    let folder = env::current_dir().context("cannot tell the current folder; change to another")?;
    let home = Some(&console.home);
    let place = Place::new(&folder, home).with_rules(home, Settings::load(&console.home).as_ref());
    place.problems().iter().for_each(|problem| warn(problem));

    let command = one_line(&explain.command, explain.powershell);
    let action = if explain.powershell { Action::PowerShell } else { Action::Shell };
    let verdict = danger::judge(action(&command), &place);
    let danger = verdict.map(|verdict| mask::danger(Danger::from(&verdict)));
    if explain.json {
        let risk = if danger.is_some() { Risk::Dangerous } else { Risk::Normal };
        let mut object = fields(danger.as_ref().unwrap_or(&Danger::default()));
        object["risk"] = json!(risk);
        object["dangers"] = danger.iter().flat_map(Danger::each).map(fields).collect();
        output::json(&object);
        return Ok(());
    }
    let Some(danger) = &danger else {
        say!("Risk    normal; no hold is needed");
        return Ok(());
    };
    say!("Risk    dangerous; it needs a hold");
    let has_several = !danger.all.is_empty();
    if has_several && !danger.loss.is_empty() {
        say!("In all  {}", danger.loss);
    }
    for Danger { kind, reason, part, loss, .. } in danger.each() {
        if has_several {
            say!("");
        }
        for (label, value) in [("Part", part), ("Kind", kind), ("Reason", reason), ("Loss", loss)] {
            if !value.is_empty() {
                say!("{label:<7} {}", plain(value));
            }
        }
    }
    Ok(())
}

fn fields(Danger { kind, reason, part, loss, .. }: &Danger) -> Value {
    let [kind, reason, part, loss] =
        [kind, reason, part, loss].map(|text| (!text.is_empty()).then(|| plain(text)));
    json!({"kind": kind, "reason": reason, "part": part, "loss": loss})
}

/// The person's shell has taken the quotes off several words, so those with spaces get them back.
fn one_line(words: &[String], is_powershell: bool) -> String {
    let inner_quote = if is_powershell { "''" } else { r"'\''" };
    let quote = |word: &String| {
        let is_text =
            word.is_empty() || word.contains(|c: char| c.is_whitespace() || "'\"".contains(c));
        match is_text && words.len() > 1 {
            true => format!("'{}'", word.replace('\'', inner_quote)),
            false => word.clone(),
        }
    };
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}
