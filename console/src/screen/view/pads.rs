//! The sessions' pads, in the colours that a controller shows. A click does what a press would.

use protocol::Status;
use protocol::session::{Colour, Pad};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use super::Theme;

const COLUMNS: u16 = 8;
const ROWS: u16 = 4;
/// The columns of one pad in the grid, and of the gap after it.
const PITCH: u16 = 5;
const CAPTION: &str = "On the controller's bottom row: red is no, and green is yes.";

/// One cell. Without colours, its shape tells the state.
pub fn lamp(pad: Pad, theme: Theme) -> Span<'static> {
    let (shape, colour) = match pad.colour {
        Colour::Blue => ("*", Color::Indexed(33)),
        Colour::Amber => ("?", Color::Indexed(214)),
        Colour::Red => ("!", Color::Indexed(196)),
        Colour::Green => ("+", Color::Indexed(40)),
        Colour::White => (">", Color::Indexed(252)),
        _ => ("-", Color::Indexed(240)),
    };
    let pulse = if pad.pulses { Modifier::SLOW_BLINK } else { Modifier::empty() };
    match theme {
        Theme::Colour => Span::styled("■", Style::new().fg(colour).add_modifier(pulse)),
        Theme::Plain => Span::styled(shape, pulse),
    }
}

/// The grid of a controller that has no keys, in the piano's place. Gives where each pad is.
pub fn draw(buffer: &mut Buffer, area: Rect, status: &Status, theme: Theme) -> Vec<(Rect, u8)> {
    let left = area.x + (area.width - COLUMNS * PITCH) / 2;
    let draw_pad = |index: u16| {
        let place =
            Rect::new(left + index % COLUMNS * PITCH, area.y + index / COLUMNS, PITCH - 1, 1);
        let mut pads = status.sessions.iter().filter_map(|session| session.pad);
        let lamp = pads.find(|pad| u16::from(pad.number) == index).map(|pad| lamp(pad, theme));
        let lamp = lamp.unwrap_or_else(|| Span::styled("·", theme.quiet()));
        Line::from(vec![lamp; place.width.into()]).render(place, buffer);
        (place, index as u8)
    };
    let places = (0..COLUMNS * ROWS).map(draw_pad).collect();
    Line::styled(CAPTION, theme.quiet())
        .centered()
        .render(Rect { y: area.y + ROWS, height: 1, ..area }, buffer);
    places
}
