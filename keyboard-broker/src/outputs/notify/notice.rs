//! Whether to notify, and in what words.

use std::time::Duration;

use protocol::device::Watch;
use protocol::status::Session;
use protocol::{Origin, Request, RequestId, Risk, Rule, Status, text};
use support::{frozen, mask};

const MAX_NAME: usize = 80;
const MAX_NOTE: usize = 200;
const MAX_SUMMARY: usize = 600;
const NEWS_LASTS: Duration = Duration::from_secs(60);
const WHITE_KEYS: [char; 7] = ['C', 'D', 'E', 'F', 'G', 'A', 'B'];

/// Plain text. Each outside text is kept to one line, so that it cannot pass for a line of ours.
#[derive(Debug, Clone)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux uses every field"))]
pub struct Notice {
    pub title: String,
    pub body: String,
    pub risk: Risk,
    pub time_left: Duration,
}

/// What the one notification that follows the console is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    /// With how many processes are frozen, and how many things are not.
    Stop(usize, usize),
    Request(RequestId),
}

impl Notice {
    /// The stop or the front request, unless a focused screen shows it and no other session waits.
    pub fn wanted(status: &Status) -> Option<Subject> {
        if status.estop {
            let stop = Subject::Stop(status.frozen_count, status.not_frozen.len());
            return (!status.screen_focused).then_some(stop);
        }
        let first = status.queue.first()?;
        let is_one_session =
            status.queue.iter().all(|other| other.origin.is_same_session(&first.origin));
        (!status.screen_focused || !is_one_session).then_some(Subject::Request(first.id))
    }

    /// About the stop or the front request. A desktop keeps notifications, and shows them when it is
    /// locked, so secrets are masked.
    pub fn of(status: &Status) -> Option<Self> {
        if status.estop {
            let mut lines =
                vec!["Every call of every agent is denied until you hold a yes key.".to_owned()];
            lines.extend(frozen::by_session(status).iter().map(|line| format!("Frozen: {line}")));
            lines.extend(
                frozen::left_running(status).iter().map(|line| format!("Not frozen: {line}")),
            );
            lines.extend(frozen::ways_out(status.frozen_count));
            let (title, body) = ("Emergency stop".into(), lines.join("\n"));
            return Some(Self { title, body, risk: Risk::Dangerous, time_left: NEWS_LASTS });
        }
        let (first, request) = (status.queue.first()?, mask::request(status.front.as_ref()?));
        let named = status.session_of(&request.origin).filter(|session| !session.title.is_empty());
        let name = named.map(|session| format!("\nSession: {}", session.name()));
        Some(Self {
            title: title(&request),
            body: body(&request) + &name.unwrap_or_default(),
            risk: request.risk(),
            time_left: Duration::from_millis(first.time_left_ms),
        })
    }

    pub fn sample() -> Self {
        let (title, body) = ("midi-console".into(), "Requests will appear like this.".into());
        Self { title, body, risk: Risk::Normal, time_left: NEWS_LASTS }
    }

    pub fn of_watch(watch: &Watch) -> Self {
        let body = format!("{} was watching for this.", who(&watch.origin));
        Self { title: watch.summary.clone(), body, risk: Risk::Normal, time_left: NEWS_LASTS }
    }

    /// About what a stop that has just been cleared has left off, if anything.
    pub fn of_reset(status: &Status) -> Option<Self> {
        let (title, body) = ("The stop is cleared".into(), support::halting::left_off(status)?);
        Some(Self { title, body, risk: Risk::Normal, time_left: NEWS_LASTS })
    }

    /// About a session's question or finished turn. The broker has masked its texts.
    pub fn of_session(session: &Session) -> Self {
        let (what, line) = match &session.in_terminal {
            Some(question) => ("asks in its terminal", question),
            None => ("has finished", &session.last_message),
        };
        Self {
            title: format!("{} {what}", who(&session.origin)),
            body: format!("{line}\nSession: {}", session.name()).trim_start().to_owned(),
            risk: Risk::Normal,
            time_left: NEWS_LASTS,
        }
    }
}

fn title(request: &Request) -> String {
    let kind = match request.risk() {
        _ if request.is_grave() => "GRAVE DANGER: request",
        Risk::Dangerous => "Dangerous request",
        Risk::Normal => "Request",
    };
    format!("{kind} from {}", who(&request.origin))
}

fn who(origin: &Origin) -> String {
    let [agent, place] = [&origin.agent, &origin.place()].map(|name| text::line(name, MAX_NAME));
    if origin.project.is_empty() { agent } else { format!("{agent} in {place}") }
}

fn body(request: &Request) -> String {
    let note = |note: &str| text::line(note, MAX_NOTE);
    let summary = text::line(&request.summary, MAX_SUMMARY);
    let mut lines = Vec::new();
    if let Some(danger) = &request.danger {
        let why = [note(&danger.headline()), note(&danger.loss), note(&danger.undo)];
        lines.extend(why.into_iter().filter(|line| !line.is_empty()));
        // The cut may have fallen on the very part that matters.
        let part = note(&danger.part);
        lines.extend((!summary.contains(&part)).then(|| format!("Dangerous part: {part}")));
    }
    let grant = |rule: &Rule| format!("A hold also allows, in this session: {}", rule.covers);
    lines.extend(request.rule.as_ref().map(grant));
    lines.push(match request.tool.as_str() {
        "" => summary,
        tool => format!("{}: {summary}", text::line(tool, MAX_NAME)),
    });
    let options = WHITE_KEYS.iter().zip(&request.options);
    lines.extend(options.map(|(key, option)| format!("{key}: {}", note(option))));
    if !request.detail.is_empty() {
        lines.push("[…more on the console's screen…]".to_owned());
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use protocol::Danger;
    use protocol::status::Waiting;

    use super::*;

    #[test]
    fn a_focused_screen_is_enough_for_one_session() {
        let is_wanted = |focused: bool, sessions: &str| {
            let waiting =
                |session| Waiting::default().with_origin(Origin::default().with_session(session));
            let status = Status::default()
                .with_screen_focused(focused)
                .with_queue(sessions.chars().map(waiting).collect::<Vec<_>>())
                .with_front(Request::default());
            Notice::wanted(&status).is_some()
        };
        assert!(is_wanted(false, "a") && is_wanted(true, "aab"));
        assert!(!is_wanted(false, "") && !is_wanted(true, "aa"));
    }

    #[test]
    fn a_cut_is_marked_and_never_hides_the_dangerous_part() {
        let command = format!("echo {0}\nrm -rf ~; echo {0}", "x".repeat(1000));
        let danger = Danger::default().with_reason("It deletes.").with_part("rm -rf ~");
        let body = body(&Request::new("a", command).with_tool("Bash").with_danger(danger));
        assert!(body.starts_with("It deletes.\nDangerous part: rm -rf ~\nBash: echo x"), "{body}");
        assert!(body.contains("bytes left out") && body.lines().count() == 3, "{body}");
    }

    #[test]
    fn a_grave_danger_and_a_rule_are_named() {
        let grave = Request::new("a", "b").with_danger(Danger::default().with_grave(true));
        assert_eq!(title(&grave), "GRAVE DANGER: request from a");
        let push = Request::new("a", "git push").with_rule(Rule::default().with_covers("pushes"));
        assert_eq!(body(&push), "A hold also allows, in this session: pushes\ngit push");
    }

    #[test]
    fn a_choice_names_its_keys() {
        let request = Request::new("a", "Which\none?").with_options(["x".into(), "y".into()]);
        assert_eq!(body(&request), "Which\\none?\nC: x\nD: y");
    }
}
