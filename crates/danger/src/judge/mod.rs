//! The state of one judgement, which every front end and rule shares.
//!
//! The methods of [`Judge`] are of four sorts:
//!
//! | to | call |
//! |---|---|
//! | judge something | `run` for a program; `change`, `read`, `write` for a file; `show` for output |
//! | note a danger | `flag` or `note`; then `mark` and `found_since` to say more about it |
//! | follow data | `content` gives what an earlier `write` or `append` put in a file |
//! | stay within limits | `spend` before any work that grows with the input; `descend` before recursing |
//!
//! *Fuel* bounds the time and memory of a judgement without a clock, so a call always gets the same
//! verdict. It is counted in bytes handled, and a call that uses it up is too complex to check.

pub mod agent_texts;
mod files;
pub mod scripts;

use std::collections::HashMap;

use self::files::Written;
use self::scripts::Disk;
use crate::invocation::{Form, Invocation, Secret, Stream, Word};
use crate::loss::rescue::Loss;
use crate::{Finding, Judged, Kind, MAX_DEPTH, MAX_TOKENS, Place};

/// The work allowed for one call, in bytes handled. Loops and functions multiply a short command.
const FUEL: usize = 16 * 1024 * 1024;
/// What any step costs, however little text it handles.
const STEP_COST: usize = 64;
/// What a look at the disk costs.
const DISK_COST: usize = 1024;
/// Nobody could read more dangers than this, and each takes memory.
const MAX_FINDINGS: usize = 500;

/// Judges one invocation by the rules. Shells run programs and programs run shells, and this is the
/// one way back up: the judge is handed it, so that nothing below has to import the rules.
pub type Dispatch = fn(&mut Judge<'_>, Invocation<'_>) -> Judged<Stream>;

pub struct Judge<'a> {
    dispatch: Dispatch,
    pub place: &'a Place,
    /// The whole command, as it was written.
    command: &'a str,
    /// A function's body is being read ahead of any call, so its arguments are not known yet.
    pub previewing: bool,
    pub disk: Disk,
    /// How many more words and commands fit in the shell scripts that are parsed at one time. A
    /// script's tree stays in memory while the scripts that it runs are read, so they share this.
    pub tree_room: usize,
    /// The call at hand, or one that led to it, fits a normal rule of the person's.
    pub trusting: bool,
    found: Vec<Finding>,
    /// What the call destroys that is no danger, such as one file.
    pub losses: Vec<Loss>,
    depth: usize,
    fuel: usize,
    written: HashMap<String, Written>,
    /// The folder that a downloaded archive was last unpacked in.
    unpacked: Option<String>,
}

impl<'a> Judge<'a> {
    pub fn new(place: &'a Place, command: &'a str, dispatch: Dispatch) -> Self {
        Self {
            dispatch,
            place,
            command,
            previewing: false,
            disk: Disk::default(),
            tree_room: MAX_TOKENS,
            trusting: false,
            found: Vec::new(),
            losses: Vec::new(),
            depth: 0,
            fuel: FUEL,
            written: HashMap::new(),
            unpacked: None,
        }
    }

    /// Every danger that was found, and the text of every script that was read.
    pub fn finish(self) -> (Vec<Finding>, Vec<String>) {
        (self.found, self.disk.scripts)
    }

    /// Notes that the part `source` is dangerous.
    pub fn flag(&mut self, kind: Kind, source: &str) -> Judged {
        self.note(Finding::new(kind, source))
    }

    pub fn note(&mut self, finding: Finding) -> Judged {
        if self.found.len() == MAX_FINDINGS {
            self.fuel = 0;
            return Err(Finding::unreadable("has too many dangers to check", &finding.part));
        }
        self.found.push(finding);
        Ok(())
    }

    /// Marks the present point, for [`Self::found_since`].
    pub fn mark(&self) -> usize {
        self.found.len()
    }

    /// The dangers found since `mark`, for a caller that can say more about them.
    pub fn found_since(&mut self, mark: usize) -> &mut [Finding] {
        &mut self.found[mark..]
    }

    /// Takes back the dangers found since `mark`.
    pub fn take_since(&mut self, mark: usize) -> Vec<Finding> {
        self.found.split_off(mark)
    }

    /// Judges `printed` going to the agent.
    pub fn show(&mut self, printed: Stream) -> Judged {
        match printed {
            Stream::Secret(Secret { part, stored_in }) => {
                let reason = match stored_in {
                    Some(store) => format!("shows a secret from {store}"),
                    None => "shows a secret from the environment".to_owned(),
                };
                self.note(Finding::new(Kind::Secrets, &part).because(reason))
            }
            _ => Ok(()),
        }
    }

    /// Judges one invocation, and returns what it would print.
    pub fn run(&mut self, call: Invocation<'_>) -> Judged<Stream> {
        (self.dispatch)(self, call)
    }

    /// Does `work`, and notes its error as one more danger, so that one program that cannot be read
    /// does not hide what comes after it. Only running out of fuel ends the whole judgement.
    pub fn contain(&mut self, work: impl FnOnce(&mut Self) -> Judged<Stream>) -> Judged<Stream> {
        let outer = (self.depth, self.previewing);
        let printed = work(self);
        (self.depth, self.previewing) = outer;
        match printed {
            Err(unread) if self.fuel > 0 => self.note(unread).map(|()| Stream::Unknown),
            printed => printed,
        }
    }

    /// As [`Self::run`], for a program that another one starts.
    pub fn run_inner(&mut self, call: Invocation<'_>) -> Judged<Stream> {
        self.descend(call.source)?;
        let output = self.run(call)?;
        self.ascend();
        Ok(output)
    }

    /// Judges running whatever `word` turns out to be.
    pub fn unseen(&mut self, word: &Word, source: &str) -> Judged {
        match word.form {
            Form::Download => self.flag(Kind::DownloadExec, source),
            _ if self.previewing && is_parameter(&word.text) => Ok(()),
            _ => self.flag(Kind::OpaqueCode, source),
        }
    }

    /// The text of `code`, unless it is a script on disk. Code that cannot be seen is a danger.
    pub fn visible<'c>(&mut self, code: &'c Stream, source: &str) -> Judged<Option<&'c str>> {
        match code {
            _ if code.is_download() => self.flag(Kind::DownloadExec, source)?,
            Stream::Text(code) => return Ok(Some(&code.text)),
            Stream::Empty | Stream::File(_) => {}
            Stream::Download | Stream::Secret(_) | Stream::Unknown => {
                self.flag(Kind::OpaqueCode, source)?;
            }
        }
        Ok(None)
    }

    /// Whether the text of the whole command passes `test`.
    pub fn mentions(&mut self, test: impl Fn(&str) -> bool) -> bool {
        self.spend(self.command.len(), "").is_err() || test(self.command)
    }

    /// The text of the whole command, at the price of reading it again.
    pub fn command(&mut self, source: &str) -> Judged<&'a str> {
        self.spend(self.command.len(), source).map(|()| self.command)
    }

    /// Pays for one step that handles `bytes`, or blames `source` for running out of fuel.
    pub fn spend(&mut self, bytes: usize, source: &str) -> Judged {
        let left = self.fuel.checked_sub(bytes + STEP_COST);
        self.fuel = left.unwrap_or(0);
        left.map(drop).ok_or_else(|| Finding::too_complex(source))
    }

    /// Pays for following `path` on the disk.
    pub fn spend_on_disk(&mut self, cwd: &Word, path: &Word, source: &str) -> Judged {
        self.spend(DISK_COST + 16 * (cwd.text.len() + path.text.len()), source)
    }

    /// Goes one level down. After an error [`Self::contain`] restores the depth.
    pub fn descend(&mut self, source: &str) -> Judged {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(Finding::too_deep(source)) } else { self.spend(0, source) }
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }
}

fn is_parameter(text: &str) -> bool {
    matches!(text.as_bytes(), [b'$', b'@' | b'*' | b'1'..=b'9'])
}
