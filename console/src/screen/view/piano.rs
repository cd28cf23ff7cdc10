//! The live piano: it shows a real keyboard's keys, or is the on-screen keyboard.

use protocol::Status;
use protocol::status::{Input, Wants};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};
use ratatui::text::Line;
use ratatui::widgets::Widget;

use super::{Theme, text};
use crate::screen::app::App;
use crate::screen::keys::{self, Control, OPTION_NOTES, STRIP_TOP, YES_NOTE};

/// The keys, their labels and a caption.
pub const ROWS: u16 = KEY_ROWS + 2;
const KEY_ROWS: u16 = 3;
const BLACK_ROWS: u16 = 2;
const WIDEST_KEY: u16 = 6;
const NARROWEST_KEY: u16 = 2;
/// The columns of the two strips on the left, and of the pedal on the right.
const STRIP_COLUMNS: u16 = 5;
const PEDAL_COLUMNS: u16 = 6;
const CAPTION: &str = "On-screen keys are for trying things out: other programs can press them.";
const SHORT_CAPTION: &str = "Only for trying things out.";

/// Where each control is. Later ones lie on top.
struct Piano(Vec<(Rect, Control)>);

impl Piano {
    fn new(area: Rect, (lowest, highest): (u8, u8), has_extras: bool) -> Self {
        let extras = if has_extras { 2 * STRIP_COLUMNS + PEDAL_COLUMNS } else { 0 };
        let room = area.width - extras;
        let mut whites: Vec<_> = (lowest..=highest).filter(|&note| !is_black(note)).collect();
        // A keyboard that is too wide loses keys from both ends.
        let excess = whites.len().saturating_sub((room / NARROWEST_KEY).into());
        whites.truncate(whites.len() - excess / 2);
        whites.drain(..excess - excess / 2);
        let count = (whites.len() as u16).max(1);
        let width = (room / count).min(WIDEST_KEY);
        let start = area.x + (room - count * width) / 2;
        let left = start + if has_extras { 2 * STRIP_COLUMNS } else { 0 };

        let places = || (0..).map(|index| left + index * width).zip(&whites);
        let mut parts: Vec<_> = places()
            .map(|(x, &note)| (Rect::new(x, area.y, width, KEY_ROWS), Control::Note(note)))
            .collect();
        let black_width = width.div_ceil(2);
        for (x, &note) in places().skip(1).filter(|(_, note)| is_black(**note - 1)) {
            let key = Rect::new(x - black_width / 2, area.y, black_width, BLACK_ROWS);
            parts.push((key, Control::Note(note - 1)));
        }
        if has_extras {
            for (row, position) in (area.y..).zip([STRIP_TOP, keys::PITCH_CENTRE, 0]) {
                let strip =
                    |index| Rect::new(start + index * STRIP_COLUMNS, row, STRIP_COLUMNS - 1, 1);
                parts.extend([
                    (strip(0), Control::Pitch(position)),
                    (strip(1), Control::Mod(position)),
                ]);
            }
            let pedal =
                Rect::new(left + count * width + 1, area.y + 1, PEDAL_COLUMNS - 1, BLACK_ROWS);
            parts.push((pedal, Control::Pedal));
        }
        Self(parts)
    }

    /// The columns that the controls picked by `wanted` take up, on `row`.
    fn span(&self, row: u16, wanted: impl Fn(Control) -> bool) -> Rect {
        let areas = self.0.iter().filter(|(_, control)| wanted(*control)).map(|&(area, _)| area);
        Rect { y: row, height: 1, ..areas.reduce(Rect::union).unwrap_or_default() }
    }
}

pub fn draw(
    buffer: &mut Buffer,
    area: Rect,
    app: &App,
    status: &Status,
    theme: Theme,
) -> Vec<(Rect, Control)> {
    let own = Input::default().with_range(keys::RANGE).with_split_note(keys::SPLIT);
    let input =
        status.inputs.iter().find(|input| !input.pads_only && !app.has_keys).unwrap_or(&own);
    let centre = input.split_note.unwrap_or(keys::SPLIT);
    let range = input.range.unwrap_or((centre.saturating_sub(24), centre.saturating_add(24)));
    let has_extras = app.has_keys && area.width >= 64;
    let piano = Piano::new(area, range, has_extras);

    let is_choice = status.gesture.is_some_and(|gesture| gesture.wants == Wants::Choice);
    let split = input.split_note.filter(|_| !is_choice);
    let is_right = |note| split.is_none_or(|split| note >= split);
    for &(place, control) in &piano.0 {
        let (is_down, surface) = match control {
            Control::Note(note) => (
                status.inputs.iter().any(|input| input.keys_down.contains(&note)),
                Surface::Key { is_black: is_black(note), is_right: is_right(note) },
            ),
            Control::Pedal => (status.inputs.iter().any(|input| input.pedal_down), Surface::Rubber),
            Control::Pitch(position) => (is_in_row(app.keys.pitch(), position), Surface::Rubber),
            Control::Mod(position) => (is_in_row(app.keys.modulation(), position), Surface::Rubber),
        };
        let label = Some(control).filter(|_| app.has_keys).and_then(|key| letter(key, is_choice));
        surface.paint(buffer, place, is_down, label, theme);
    }

    let row = area.y + KEY_ROWS;
    let mut label = |words: &str, style: Style, wanted: &dyn Fn(Control) -> bool| {
        let place = piano.span(row, wanted);
        let width = usize::from(place.width);
        let words = match width.checked_sub(2).filter(|&inner| inner > words.len() + 2) {
            Some(inner) => format!("╰{:─^inner$}╯", format!(" {words} ")),
            None => words.to_owned(),
        };
        Line::styled(words, style).render(place, buffer);
    };
    label("bend", theme.quiet(), &|control| matches!(control, Control::Pitch(_)));
    label("mod", theme.quiet(), &|control| matches!(control, Control::Mod(_)));
    label("pedal", theme.quiet(), &|control| control == Control::Pedal);
    if split.is_some() {
        label(
            "any black: no",
            theme.danger(),
            &|part| matches!(part, Control::Note(note) if !is_right(note)),
        );
        label(
            "white: yes",
            theme.good(),
            &|part| matches!(part, Control::Note(note) if is_right(note)),
        );
    } else {
        let words = if is_choice { "white chooses, black declines" } else { "white yes, black no" };
        label(words, theme.quiet(), &|control| matches!(control, Control::Note(_)));
    }

    let caption = match input {
        _ if app.has_keys && usize::from(area.width) < CAPTION.len() => SHORT_CAPTION,
        _ if app.has_keys => CAPTION,
        Input { on_screen: true, .. } => "These keys are on another screen. This one is a viewer.",
        _ => "This screen is a viewer: a yes comes only from the keyboard.",
    };
    Line::styled(text::shorten(caption, area.width.into()), theme.quiet())
        .centered()
        .render(Rect { y: row + 1, height: 1, ..area }, buffer);
    piano.0
}

/// The computer's key for `control`.
fn letter(control: Control, is_choice: bool) -> Option<char> {
    match control {
        Control::Note(note) if is_choice => {
            ('1'..).zip(OPTION_NOTES).find(|&(_, it)| it == note).map(|(digit, _)| digit)
        }
        Control::Note(YES_NOTE) => Some('y'),
        Control::Pedal if !is_choice => Some('p'),
        _ => None,
    }
}

/// Whether a strip at `position` shows in the row that stands for `row`.
fn is_in_row(position: u8, row: u8) -> bool {
    let third = |position: u8| u16::from(position) * KEY_ROWS / (u16::from(STRIP_TOP) + 1);
    third(position) == third(row)
}

fn is_black(note: u8) -> bool {
    matches!(note % 12, 1 | 3 | 6 | 8 | 10)
}

#[derive(Clone, Copy)]
enum Surface {
    Key { is_black: bool, is_right: bool },
    Rubber,
}

impl Surface {
    fn paint(
        self,
        buffer: &mut Buffer,
        place: Rect,
        is_down: bool,
        label: Option<char>,
        theme: Theme,
    ) {
        // Colours are from the fixed part of the palette, so that white keys stay white.
        let (shade, paper, ink) = match (self, is_down) {
            (Self::Key { is_black: true, .. }, true) => ("▒", 203, 235),
            (Self::Key { is_right: true, .. }, true) => ("▒", 77, 235),
            (Self::Key { is_right: false, .. }, true) => ("▒", 248, 235),
            (Self::Key { is_black: true, .. }, false) => ("█", 236, 255),
            (Self::Key { is_black: false, .. }, false) => (" ", 254, 241),
            (Self::Rubber, true) => ("▓", 245, 235),
            (Self::Rubber, false) => ("░", 238, 252),
        };
        let (fill, edge, style) = match theme {
            Theme::Colour => {
                (" ", "▏", Style::new().bg(Color::Indexed(paper)).fg(Color::Indexed(ink)))
            }
            Theme::Plain => (shade, "│", Style::new()),
        };
        let has_edge = matches!(self, Self::Key { is_black: false, .. });
        for position in place.positions() {
            let symbol = if has_edge && position.x == place.x { edge } else { fill };
            buffer[position].set_symbol(symbol).set_style(style);
        }
        if let Some(label) = label {
            buffer[(place.x + place.width / 2, place.bottom() - 1)].set_char(label);
        }
    }
}
