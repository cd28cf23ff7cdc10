//! The main panel: the front request, or what the person should know when there is none.

use std::time::{Duration, Instant};

use protocol::status::{Confirmation, Grant};
use protocol::{Danger, Request, Status};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, BorderType, Padding};
use support::frozen;

use super::text::{hanging, quoted, shorten};
use super::{Theme, devices, gesture, grant};
use crate::screen::app::losses::{Loss, Picked, Remedy};
use crate::screen::app::reason::Refusal;
use crate::screen::app::{App, Link, Outage};
use crate::words;

/// Borders and padding.
const FRAME_COLUMNS: u16 = 4;
const FRAME_ROWS: u16 = 2;
const NOTHING_WAITS: &str = "Nothing is waiting";
/// A longer wait is not worth counting down.
const LONG_WAIT: Duration = Duration::from_secs(60 * 60);
const HELP: [(&str, &str); 13] = [
    ("Tap     ", "a white right-hand key: yes, once. Any black key: no"),
    ("Hold    ", "yes to something dangerous, and to any rule that is shown"),
    ("Strip   ", "down: hand back to the terminal; up: the next request"),
    ("Space   ", "emergency stop, as is a slap on the keyboard"),
    ("n r     ", "no; no, with a reason, which can also end the agent's turn"),
    ("h Tab   ", "hand back; bring the next request to the front"),
    ("g 1-9   ", "in tmux: go to the session that needs you, or to that row"),
    ("c x     ", "end the sessions' grants; halt the devices"),
    ("u       ", "bring back lost files"),
    ("↑ ↓     ", "scroll"),
    ("s d     ", "raise a sample request, or a dangerous one"),
    ("v y e   ", "turn on-screen keys on; their yes key; a black key, to end what is frozen"),
    ("q       ", "quit"),
];
const NOTE_NAMES: [char; 7] = ['C', 'D', 'E', 'F', 'G', 'A', 'B'];

pub struct Panel {
    theme: Theme,
    /// The columns inside the frame.
    width: u16,
    title: &'static str,
    tone: Style,
    border: BorderType,
    corner: String,
    /// What scrolls.
    body: Vec<Line<'static>>,
    /// What to do, which is always in view.
    prompt: Vec<Line<'static>>,
}

impl Panel {
    pub fn new(app: &App, theme: Theme, outer_width: u16, now: Instant) -> Self {
        let width = outer_width - FRAME_COLUMNS;
        let mut panel = Self {
            theme,
            width,
            title: "Connecting",
            tone: theme.quiet(),
            border: BorderType::Rounded,
            corner: String::new(),
            body: Vec::new(),
            prompt: gesture::prompt(app, theme, width, now),
        };
        match &app.link {
            Link::Connecting => {}
            Link::Down(outage) => panel.outage(outage, app.is_local),
            Link::Up { status, .. } if status.estop => panel.stopped(status),
            Link::Up { status, .. } => {
                let age = app.status_age(now);
                match (app.grant(), status.front.as_ref().zip(status.queue.first())) {
                    (Some(grant), _) => panel.grant(grant, app, age),
                    (None, Some((request, waiting))) => {
                        panel.request(request, status);
                        panel.corner = corner(waiting.time_left_ms, status.queue.len() - 1, age);
                    }
                    (None, None) => {
                        panel.idle(status, app);
                        panel.rules(status);
                    }
                }
            }
        }
        match (&app.picked, app.losses.first()) {
            (Some(picked), _) => panel.losses(&app.losses, picked),
            (None, Some(latest)) if app.question().is_none() => {
                let offer = format!("{} (u to undo)", latest.files.join(", "));
                panel.say("Last lost: ", &offer, theme.caution());
            }
            _ => {}
        }
        if app.shows_help {
            panel.help();
        }
        if let Some(refusal) = &app.refusal {
            panel.reason(refusal);
        }
        panel
    }

    /// The rows that show all of it.
    pub fn height(&self) -> u16 {
        let rows = u16::try_from(self.body.len() + self.prompt_rows()).unwrap_or(u16::MAX);
        rows.saturating_add(FRAME_ROWS)
    }

    /// Returns the last scroll position, and the lines on a page.
    pub fn draw(self, frame: &mut Frame, area: Rect, scroll: usize) -> (usize, usize) {
        let block = Block::bordered()
            .border_type(self.border)
            .border_style(self.tone)
            .padding(Padding::horizontal(1))
            .title(Line::styled(format!(" {} ", self.title), self.tone.bold()))
            .title(Line::raw(self.corner.as_str()).right_aligned());
        let inside = block.inner(area);
        frame.render_widget(block, area);
        let rows = [Constraint::Fill(1), Constraint::Length(self.prompt_rows() as u16)];
        let [body, below] = Layout::vertical(rows).areas(inside);
        let gap = u16::from(!self.prompt.is_empty());
        let [_, prompt] =
            Layout::vertical([Constraint::Length(gap), Constraint::Fill(1)]).areas(below);

        // The mark goes in the gap above the prompt, or else takes the body's last row.
        let overflows = self.body.len() > body.height.into();
        let page = usize::from(body.height.saturating_sub(u16::from(overflows) * (1 - gap)));
        let last_scroll = self.body.len().saturating_sub(page);
        let above = scroll.min(last_scroll);
        let mut lines: Vec<_> = self.body.into_iter().skip(above).take(page).collect();
        if overflows {
            lines.push(scroll_mark(above, last_scroll - above, self.theme));
        }
        frame.render_widget(Text::from(lines), inside);
        frame.render_widget(Text::from(self.prompt), prompt);
        (last_scroll, page)
    }

    fn prompt_rows(&self) -> usize {
        self.prompt.len() + usize::from(!self.prompt.is_empty())
    }

    fn request(&mut self, request: &Request, status: &Status) {
        let (theme, origin) = (self.theme, &request.origin);
        (self.title, self.tone) = ("Request", theme.accent());
        if !request.options.is_empty() {
            self.title = "Choice";
        } else if request.scale.is_some() {
            self.title = "Number";
        } else if request.any_note {
            self.title = "Play a note";
        }
        if let Some(danger) = &request.danger {
            (self.title, self.tone, self.border) = ("DANGEROUS", theme.danger(), BorderType::Thick);
            if danger.grave {
                (self.title, self.border) = ("GRAVE DANGER", BorderType::Double);
            }
            self.dangers(danger);
        }
        if let Some(rule) = &request.rule {
            // The title stays in view, however long the dangers above are.
            if request.danger.is_some() {
                self.title = "DANGEROUS, WITH A GRANT";
            }
            let offer = format!("A hold also allows, in this session: {}", rule.covers);
            self.say("+ ", &offer, theme.caution().bold());
        }
        let subagent = if origin.subagent.is_empty() { "" } else { "subagent" };
        let machine = if origin.machine.is_empty() {
            String::new()
        } else {
            format!("says it is on {}", origin.machine)
        };
        let session = status.session_of(origin).filter(|_| !origin.session.is_empty());
        let name = session.map(|session| shorten(&session.name(), usize::from(self.width) / 2));
        let name = name.unwrap_or_default();
        let who = [&origin.agent, &name, &machine, subagent, &request.tool, &origin.project];
        let who: Vec<_> = who.into_iter().filter(|part| !part.is_empty()).collect();
        self.say("", &who.join(" · "), theme.accent());
        self.body.push(Line::default());
        self.body.extend(quoted(&request.summary, self.tone, Style::new().bold(), self.width));
        for ((number, note), option) in (1..).zip(NOTE_NAMES).zip(&request.options) {
            self.say(&format!("  {number} ({note})  "), option, Style::new());
        }
        for line in request.detail.split_inclusive('\n') {
            let style = match line.as_bytes()[0] {
                b'+' => theme.good(),
                b'-' => theme.danger(),
                _ => Style::new(),
            };
            self.body.extend(quoted(line, theme.quiet(), style, self.width));
        }
        self.say("The agent's words: ", &request.agent_says, theme.quiet());
    }

    fn dangers(&mut self, danger: &Danger) {
        let style = self.theme.danger();
        // The count and the whole loss go first, where a long list cannot push them out of sight.
        if !danger.all.is_empty() {
            self.say(
                "! ",
                "This call has several dangers. One hold approves them all.",
                style.bold(),
            );
            self.say("! Would be lost in all: ", &danger.loss, style.bold());
        }
        for Danger { reason, part, loss, grave, .. } in danger.each() {
            match grave {
                true => self.say("!!! ", reason, style.bold().reversed()),
                false => self.say("! ", reason, style.bold()),
            }
            self.say("! ", part, style);
            self.say("! Would be lost: ", loss, style);
        }
        if !danger.undo.is_empty() {
            self.say("! ", &format!("It {}.", danger.undo), style.bold());
        }
    }

    fn grant(&mut self, grant: &Grant, app: &App, age: Duration) {
        (self.title, self.tone) = (grant::title(grant), self.theme.caution());
        self.border = BorderType::Thick;
        self.corner = grant.time_left_ms.map(|left| corner(left, 0, age)).unwrap_or_default();
        for (mark, text) in grant::explanation(app, grant) {
            self.say(mark, &text, Style::new());
        }
    }

    fn stopped(&mut self, status: &Status) {
        (self.title, self.tone) = ("EMERGENCY STOP", self.theme.danger());
        self.border = BorderType::Thick;
        self.say(
            "",
            "Every tool call is denied until a hold clears the stop.",
            Style::new().bold(),
        );
        let mut stops =
            Vec::from_iter(status.devices.iter().filter_map(|device| Some((device, device.stop?))));
        stops.sort_by_key(|&(_, stop)| stop == Confirmation::Confirmed);
        for (device, stop) in stops {
            let answer = format!("{}: {}", device.id, words::stop(stop));
            self.say("", &answer, devices::tone(stop, self.theme));
        }
        for line in frozen::left_running(status) {
            self.say("Not frozen: ", &line, self.theme.danger());
        }
        for line in frozen::by_session(status) {
            self.say("Frozen: ", &line, self.theme.accent());
        }
    }

    fn idle(&mut self, status: &Status, app: &App) {
        if let Some(until) = status.off_until {
            (self.title, self.tone) = ("Off", self.theme.caution());
            return self.say("", &words::off(until), Style::new());
        }
        self.quiet(status, app);
        let blocked = status
            .sessions
            .iter()
            .filter_map(|session| Some((session, session.in_terminal.as_ref()?)));
        let blocked = Vec::from_iter(blocked);
        // Why there are no keys stays in view. How to use them does not.
        if !blocked.is_empty() && self.title == NOTHING_WAITS {
            (self.title, self.tone, self.body) =
                ("Waiting in a terminal", self.theme.caution(), Vec::new());
            self.say("", "Only its own terminal can answer. In tmux, g goes there.", Style::new());
        }
        for (session, question) in blocked {
            self.say("", &session.name(), self.theme.accent());
            self.body.extend(quoted(question, self.tone, Style::new().bold(), self.width));
        }
    }

    /// The state of the keys, while nothing is asked of them.
    fn quiet(&mut self, status: &Status, app: &App) {
        if status.paused {
            (self.title, self.tone) = ("Paused", self.theme.caution());
            let fix = "Agents use their own prompts until you run `midi-console resume`.";
            return self.say("", fix, Style::new());
        }
        if status.inputs.is_empty() && status.buddy.is_some() {
            self.title = NOTHING_WAITS;
            let limits =
                "On the Buddy, A is yes and B is no. Motion, choices and numbers need keys.";
            self.say("", limits, Style::new());
            return self.offer_keys(app.is_local, "Press v for on-screen keys.");
        }
        if status.inputs.is_empty() {
            (self.title, self.tone) = ("No keyboard", self.theme.caution());
            self.say("", "Agents use their own prompts until one is plugged in.", Style::new());
            return self.offer_keys(app.is_local, "Press v for on-screen keys.");
        }
        self.title = NOTHING_WAITS;
        let yes = words::yes_key(status);
        let slap = format!("{} keys at once: emergency stop", status.broker.stop_keys);
        for (gesture, meaning) in [
            ("Tap   ", format!("{yes}: yes; {}: no", words::no_key(status))),
            ("Hold  ", format!("{yes}, then let go: yes to something dangerous")),
            ("Slap  ", slap),
        ] {
            self.say(gesture, &meaning, Style::new());
        }
        self.body.push(Line::default());
        let invitation = match (app.has_binding(), app.has_keys) {
            (true, true) => "A strip is bound. Click it, or press + and - for the mod strip.",
            (true, false) => "A strip or knob is bound, and moves its device with no question.",
            (false, _) => "Press s for a sample request, or d for a dangerous one. Nothing is run.",
        };
        self.say("", invitation, self.theme.accent());
    }

    /// The sessions' grants. The list of sessions counts them, but has no room for their words.
    fn rules(&mut self, status: &Status) {
        for grant in status.sessions.iter().flat_map(|session| &session.grants) {
            let (id, name) = (grant.id, status.name_of(&grant.origin));
            let name = shorten(&name, usize::from(self.width) / 3);
            let granted = format!("Grant {id} to {name}: {}", grant.summary);
            self.say("+ ", &granted, self.theme.caution());
        }
    }

    fn help(&mut self) {
        (self.title, self.tone) = ("Help", self.theme.accent());
        (self.border, self.body) = (BorderType::Rounded, Vec::new());
        HELP.iter().for_each(|(keys, meaning)| self.say(keys, meaning, Style::new()));
        self.prompt = hanging("", "Any key closes this.", self.theme.quiet(), self.width);
    }

    fn reason(&mut self, Refusal { id, reason, end_turn }: &Refusal) {
        let more = if *end_turn { ", and end its turn" } else { "" };
        let line = format!("No to request {id}{more}, because: {}▏", crate::output::plain(reason));
        self.prompt = hanging("", &line, self.theme.accent().bold(), self.width);
    }

    fn losses(&mut self, losses: &[Loss], picked: &Picked) {
        (self.title, self.tone, self.body) = ("Lost files", self.theme.accent(), Vec::new());
        for loss in losses {
            let heading = shorten(&loss.heading, usize::from(self.width) - 2);
            if loss.id == picked.id {
                self.say("> ", &heading, Style::new().bold());
                self.say("    ", &loss.files.join(", "), self.theme.accent());
            } else {
                self.say("  ", &heading, Style::new());
            }
        }
        let words = match picked.remedy {
            None => "r restores, f forgets, ↑ and ↓ pick another, and Esc closes.",
            Some(Remedy::Restore) => "Enter restores these. What is in their place is saved first.",
            Some(Remedy::Forget) => "Enter removes these saved files for good. Esc keeps them.",
        };
        self.prompt = hanging("", words, Style::new().bold(), self.width);
    }

    fn outage(&mut self, outage: &Outage, is_local: bool) {
        (self.title, self.tone) = ("No broker", self.theme.caution());
        self.say("", &outage.cause, Style::new().bold());
        if outage.latched {
            let stop = "The emergency stop is latched, so every tool call is denied.";
            self.say("", stop, self.theme.danger());
        }
        self.say("", "The screen reconnects by itself.", Style::new());
        self.offer_keys(is_local, "Press v to start a broker with on-screen keys.");
    }

    fn offer_keys(&mut self, is_local: bool, offer: &str) {
        if is_local {
            self.say("", offer, self.theme.accent());
        }
    }

    fn say(&mut self, mark: &str, text: &str, style: Style) {
        if !text.is_empty() {
            self.body.extend(hanging(mark, text, style, self.width));
        }
    }
}

fn corner(time_left_ms: u64, behind: usize, age: Duration) -> String {
    let left = Duration::from_millis(time_left_ms).saturating_sub(age);
    let (minutes, seconds) = (left.as_secs() / 60, left.as_secs() % 60);
    let behind = (behind > 0).then(|| format!(" {behind} more "));
    let left = (left < LONG_WAIT).then(|| format!(" {minutes}:{seconds:02} left "));
    Vec::from_iter(behind.into_iter().chain(left)).join("·")
}

fn scroll_mark(above: usize, below: usize, theme: Theme) -> Line<'static> {
    let lines = |count| if count == 1 { "line" } else { "lines" };
    let mark = match (above, below) {
        (0, _) => format!(" ▼ {below} more {} below: ↓ PgDn ", lines(below)),
        (_, 0) => format!(" ▲ {above} {} above: ↑ PgUp ", lines(above)),
        _ => format!(" ▲ {above} above  ▼ {below} more below "),
    };
    Span::styled(mark, theme.caution()).bold().reversed().into()
}
