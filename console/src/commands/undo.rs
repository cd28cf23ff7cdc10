//! `undo`: brings back the files that an agent's call destroyed.

use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use undo::{Record, Store};

use crate::broker::Console;
use crate::losses;
use crate::output::{self, plain, say, warn};

/// How many files are named in the list of losses, and before a restore.
const FILES_LISTED: usize = 5;
const FILES_CONFIRMED: usize = 40;

#[derive(Debug, clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Options {
    /// The loss to undo, from `undo list` [default: the latest under the current folder]
    id: Option<String>,
    /// Restore without asking
    #[arg(long)]
    yes: bool,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// List what can be brought back, newest first
    List {
        /// Print one JSON list
        #[arg(long)]
        json: bool,
    },
    /// Remove saved files for good
    Forget {
        /// The loss to forget, from `undo list`
        #[arg(required_unless_present = "all", conflicts_with = "all")]
        id: Option<String>,
        /// Forget every loss
        #[arg(long)]
        all: bool,
    },
}

pub fn run(console: &Console, options: &Options) -> Result<()> {
    let store = losses::store(&console.home);
    // The current folder may be the very one that was deleted.
    let here = env::current_dir().and_then(dunce::canonicalize).ok();
    let here = here.or_else(|| env::var_os("PWD").map(PathBuf::from));
    match &options.action {
        None => restore(&store, options, here.as_deref()),
        Some(Action::List { json }) => {
            list(&store, *json, here.as_deref().unwrap_or(Path::new("")));
            Ok(())
        }
        Some(Action::Forget { id, .. }) => {
            let count = store.forget(id.as_deref())?;
            say!(
                "Forgot the saved files of {count} {}.",
                if count == 1 { "call" } else { "calls" }
            );
            Ok(())
        }
    }
}

fn restore(store: &Store, Options { id, yes, .. }: &Options, here: Option<&Path>) -> Result<()> {
    let record = match id {
        Some(id) => store.find(id)?,
        None => {
            let here =
                here.context("cannot tell the current folder; give an id from `undo list`")?;
            let is_here =
                |record: &Record| record.entries.iter().any(|entry| entry.path().starts_with(here));
            readable(store).find(is_here).with_context(|| {
                format!(
                    "nothing was lost under {}; `midi-console undo list` shows other folders",
                    output::path(here)
                )
            })?
        }
    };
    show(&record, here.unwrap_or(Path::new("")), FILES_CONFIRMED);
    if !yes {
        say!("Restore these? Whatever is in their place is saved first. [y/N]");
        let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
        let agrees = matches!(answer.trim().to_lowercase().as_str(), "y" | "yes");
        ensure!(agrees, "nothing was restored; answer y, or give --yes");
    }
    let restored = store.restore(&record.id).context("nothing was restored")?;
    say!("{}", losses::outcome(&restored));
    for (path, error) in restored.failures.iter().take(FILES_LISTED) {
        warn(&format!("{}: {error}", path.display()));
    }
    match restored.failures.len() {
        0 => Ok(()),
        count => bail!("{count} could not be put back, and stay saved as {}", record.id),
    }
}

fn list(store: &Store, as_json: bool, here: &Path) {
    if as_json {
        return output::json(&readable(store).map(|record| to_json(&record)).collect());
    }
    let count = readable(store).map(|record| show(&record, here, FILES_LISTED)).count();
    if count == 0 {
        say!("No lost files are saved in {}.", output::path(store.folder()));
    }
}

fn readable(store: &Store) -> impl Iterator<Item = Record> {
    let skip = |error: io::Error| {
        warn(&format!("a record in {} cannot be read: {error}", store.folder().display()))
    };
    store.losses().filter_map(move |record| record.map_err(skip).ok())
}

fn show(record: &Record, here: &Path, most: usize) {
    say!("{}  {}", plain(&record.id), losses::heading(record));
    losses::files(record, here, most).iter().for_each(|file| say!("        {file}"));
}

fn to_json(record: &Record) -> Value {
    let mut files = Vec::from_iter(record.files().map(|entry| entry.path().to_string_lossy()));
    files.sort_unstable();
    json!({
        "id": record.id,
        "time": losses::timestamp(record).to_string(),
        "agent": record.call.agent,
        "session": record.call.session,
        "project": record.call.project,
        "call": record.call.summary,
        "bytes": record.bytes(),
        "files": files,
    })
}
