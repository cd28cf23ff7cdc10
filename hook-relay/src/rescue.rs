//! Saves the files that a call would destroy, on the machine where they are.

use agents::hook::{Tool, ToolCall};
use danger::{Losses, Place, Verdict};
use protocol::text;
use support::mask;
use undo::{Call, Store};

pub const CANNOT: &str = "cannot be undone";
const MAX_SUMMARY: usize = 1000;
const BACKGROUND_FLAGS: [&str; 4] = ["run_in_background", "is_background", "background", "detach"];
/// Commands that go on after the call that starts them has ended.
const DETACHERS: [&str; 7] =
    ["nohup", "setsid", "disown", "tmux", "screen", "Start-Job", "Start-Process"];

/// The files of one call, and where they can be saved.
pub struct Rescue<'a> {
    /// There is none if there is no home folder.
    pub store: Option<Store>,
    pub losses: Losses,
    pub place: &'a Place,
    pub call: &'a ToolCall,
}

/// Whether there is anything that git does not have, or else why it cannot be saved.
pub type Saved = Result<bool, String>;

impl Rescue<'_> {
    /// What [`Self::save`] would do, as far as that can be told beforehand.
    pub fn check(&self) -> Saved {
        self.with_files(|store, files| {
            // A link takes no room.
            let copied = files.iter().filter(|file| !file.is_only_unlinked);
            store.check(copied.map(|file| file.metadata.len()).sum())
        })
    }

    pub fn save(&self) -> Saved {
        self.with_files(|store, files| store.save(&self.describe(), files))
    }

    fn with_files(
        &self,
        work: impl FnOnce(&Store, Vec<danger::LostFile>) -> Result<(), undo::Error>,
    ) -> Saved {
        if self.losses.is_empty() {
            return Ok(false);
        }
        let store = self.store.as_ref().ok_or("there is no home folder; give the relay --home")?;
        let files = store.files_of(&self.losses, self.place).map_err(|error| error.to_string())?;
        if files.is_empty() {
            return Ok(false);
        }
        work(store, files).map(|()| true).map_err(|error| error.to_string())
    }

    /// The call as the person sees it, without any file's contents.
    pub fn summary(&self) -> String {
        let ToolCall { shape, tool, input, .. } = self.call;
        let summary =
            if *shape == Tool::Other { tool.clone() } else { shape.describe(tool, input).summary };
        text::block(&mask::secrets(&summary), MAX_SUMMARY)
    }

    fn describe(&self) -> Call {
        let ToolCall { origin, shape, input, id, input_sha256, .. } = self.call;
        let command = match shape {
            Tool::Shell(field) | Tool::PowerShell(field) => {
                Some(input[field].as_str().unwrap_or_default())
            }
            _ => None,
        };
        let is_background =
            BACKGROUND_FLAGS.iter().any(|flag| input[flag] == true) || input["mode"] == "async";
        // So short a part of the hash cannot confirm a guess at a secret in the call.
        let key = text::sha256_hex(
            [&origin.session, &origin.subagent, input_sha256]
                .map(String::as_str)
                .join(" ")
                .as_bytes(),
        );
        Call {
            agent: origin.agent.clone(),
            session: origin.session.clone(),
            id: id.clone(),
            key: key[..3].to_owned(),
            summary: self.summary(),
            project: origin.project.clone(),
            by_subagent: !origin.subagent.is_empty(),
            is_command: command.is_some(),
            is_background: is_background || command.is_some_and(leaves_something_running),
        }
    }
}

/// What the question says of taking the call back. It is empty if the call destroys nothing.
pub fn in_words(verdict: &Verdict, saved: &Saved) -> String {
    match saved {
        Err(why) => format!("{CANNOT}: {why}"),
        Ok(_) if !verdict.destroys() => String::new(),
        Ok(_) if !verdict.loses_only_files() => CANNOT.into(),
        Ok(_) if verdict.loses_staged_version() => {
            format!("{CANNOT}: a staged version differs from its file, and only files are saved")
        }
        Ok(true) => "can be undone, with `midi-console undo`".into(),
        Ok(false) if verdict.loss.is_empty() => String::new(),
        Ok(false) => "can be undone, with git or a new build".into(),
    }
}

fn leaves_something_running(command: &str) -> bool {
    let others = ["&&", ">&", "&>", "|&"]
        .iter()
        .fold(command.to_owned(), |rest, mark| rest.replace(mark, ""));
    others.contains('&') || command.split_whitespace().any(|word| DETACHERS.contains(&word))
}
