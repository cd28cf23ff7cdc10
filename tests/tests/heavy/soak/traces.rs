//! What the soak checks on disk: saved files, a command that a stop freezes, and a planted secret.

use std::fs;

use end_to_end::freezing::StandIn;
use end_to_end::{Console, Finished, wait_until};
use serde_json::Value;

/// It is in the text of many calls, in two halves so that no scanner takes it for a real one.
pub const SECRET: &str = concat!("ghp", "_S0akS0akS0akS0akS0akS0akS0akS0akS0ak");

/// The lock keeps a second copy from beating in place of one that is still frozen.
const COMMAND: &str = "exec 9>beating; flock -w 5 9 && while :; do echo >>beat; sleep 0.05; done";

/// Bytes of every value, and different for each file.
pub fn contents_of(file: &str) -> Vec<u8> {
    file.bytes().chain(0..=255).collect()
}

pub struct Traces {
    agent: StandIn,
    /// A black key was held during a stop, which ends the agent's command.
    pub may_be_ended: bool,
    /// Files that have been deleted since the last look.
    deleted: Vec<String>,
    pub restored: usize,
    /// How many stops have been seen to freeze the agent's command.
    pub freezes: usize,
}

impl Traces {
    pub fn start(console: &Console) -> Self {
        let mut agent = StandIn::start(console, "claude");
        agent.shell(COMMAND);
        Self { agent, may_be_ended: false, deleted: Vec::new(), restored: 0, freezes: 0 }
    }

    /// For a time when no stop is latched.
    #[track_caller]
    pub fn assert_nothing_is_frozen(&mut self, console: &Console) {
        if std::mem::take(&mut self.may_be_ended) {
            self.agent.shell(COMMAND);
        }
        let beats = || fs::read(console.project().join("beat")).unwrap_or_default().len();
        let before = beats();
        wait_until("the agent's command to go on after a reset", || beats() > before);
    }

    /// Does what an agent does once the relay has let its `rm` pass.
    pub fn delete(&mut self, console: &Console, file: &str) {
        fs::remove_file(console.project().join(file)).unwrap();
        self.deleted.push(file.into());
    }

    /// Each loss that is listed must come back whole. A jump of the clock may have expired some.
    pub fn restore_all(&mut self, console: &Console) {
        let id_of = |file: &str| {
            let listed: Value = console.run(&["undo", "list", "--json"]).success().parse().unwrap();
            let loss =
                listed.as_array().unwrap().iter().find(|loss| loss["call"] == format!("rm {file}"));
            loss.map(|loss| loss["id"].as_str().unwrap().to_owned())
        };
        for file in std::mem::take(&mut self.deleted) {
            let Some(id) = id_of(&file) else { continue };
            let undo = console.run(&["undo", &id, "--yes"]);
            if undo.status.success() || id_of(&file).is_some() {
                assert_eq!(
                    fs::read(console.project().join(&file)).ok(),
                    Some(contents_of(&file)),
                    "{undo}"
                );
                self.restored += 1;
            }
        }
    }
}

/// Searches all that our programs keep, and what `printed` holds.
#[track_caller]
pub fn assert_no_secret(console: &Console, printed: &str) {
    let found = Finished::run(
        console.scrubbed("grep").args(["-rlF", "--devices=skip", SECRET]).arg(console.root()),
    );
    assert!(found.stdout.is_empty() && !printed.contains(SECRET), "the secret has leaked: {found}");
}
