//! What a stop has frozen and what it has not, in words for the screen, a notification and commands.

use protocol::{Origin, Status};

/// A build can have hundreds.
const NAMED_PER_SESSION: usize = 6;

/// `1 process` or `2 processes`.
pub fn count(processes: usize) -> String {
    format!("{processes} process{}", if processes == 1 { "" } else { "es" })
}

/// One line for each session that has something frozen.
pub fn by_session(status: &Status) -> Vec<String> {
    let mut sessions = Vec::<&Origin>::new();
    for frozen in &status.frozen {
        if !sessions.contains(&&frozen.origin) {
            sessions.push(&frozen.origin);
        }
    }
    let line = |origin: &Origin| {
        let mut processes = status.frozen.iter().filter(|frozen| frozen.origin == *origin);
        let named = processes.by_ref().take(NAMED_PER_SESSION);
        let mut names = Vec::from_iter(named.map(|one| format!("{} ({})", one.command, one.pid)));
        let more = processes.count();
        names.extend((more > 0).then(|| format!("and {more} more")));
        format!("{}: {}", status.name_of(origin), names.join(", "))
    };
    sessions.into_iter().map(line).collect()
}

/// One line for each thing that goes on running.
pub fn left_running(status: &Status) -> Vec<String> {
    let left = status.not_frozen.iter();
    left.map(|left| format!("{}: {}", status.name_of(&left.origin), left.what)).collect()
}

/// The two ways out, if anything is frozen.
pub fn ways_out(processes: usize) -> Option<String> {
    let count = count(processes);
    (processes > 0)
        .then(|| format!("Hold a yes key to resume {count}, or a black key to end them."))
}
