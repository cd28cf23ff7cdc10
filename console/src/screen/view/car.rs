//! The simulator from above, with its trail, and its wheels, servos and LEDs below.

use protocol::status::Device;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::canvas::{self, Canvas, Context};
use ratatui::widgets::{Block, BorderType, Padding};
use serde_json::Value;

use super::Theme;
use super::text::shorten;
use crate::screen::trail::{Point, Pose};

/// The frame, the readings, and a map that is still of use.
pub const LEAST_ROWS: u16 = 11;
/// Braille has this many dots in a cell, and they are about square.
pub const DOTS: Point = (2.0, 4.0);
/// In metres. The map stands still until the car has gone this far from the start of its trail.
const NEARBY: f64 = 0.4;
/// The car's outline in dots, nose first. It keeps its size at any scale.
const OUTLINE: [Point; 5] = [(6.0, 0.0), (-4.0, 4.0), (-2.0, 0.0), (-4.0, -4.0), (6.0, 0.0)];
/// In dots, so that all of the car shows.
const MARGIN: f64 = 7.0;

pub struct Car<'a> {
    pub device: &'a Device,
    pub pose: Pose,
    pub trail: Vec<Point>,
}

impl Car<'_> {
    pub fn draw(&self, frame: &mut Frame, area: Rect, theme: Theme) {
        let (block, tone) = frame_of(self.device, area, theme);
        let readings = self.readings(theme);
        let rows = [Constraint::Fill(1), Constraint::Length(readings.len() as u16)];
        let [map, below] = Layout::vertical(rows).areas(block.inner(area));

        let view = View::around(self.trail.iter().chain([&self.pose.at]), map);
        let [left, right] = view.x_bounds;
        let scale = Line::raw(format!(" {:.1} m across ", right - left)).right_aligned();
        frame.render_widget(block.title_bottom(scale), area);
        let canvas = Canvas::default().x_bounds(view.x_bounds).y_bounds(view.y_bounds);
        let paint = |context: &mut Context| {
            stroke(context, &self.trail, theme.quiet());
            stroke(context, &self.outline(view.metres_a_dot), tone);
        };
        frame.render_widget(canvas.paint(paint), map);
        frame.render_widget(Text::from(readings), below);
    }

    fn outline(&self, metres_a_dot: f64) -> [Point; 5] {
        let ((x, y), (sin, cos)) = (self.pose.at, self.pose.heading.to_radians().sin_cos());
        OUTLINE.map(|(ahead, aside)| {
            let (ahead, aside) = (ahead * metres_a_dot, aside * metres_a_dot);
            (x + ahead * cos - aside * sin, y + ahead * sin + aside * cos)
        })
    }

    /// Only numbers are taken from the state, so no outside text gets in.
    fn readings(&self, theme: Theme) -> Vec<Line<'static>> {
        let state = &self.device.state;
        let series =
            |stem: &'static str| (0..).map_while(move |n| state.get(&format!("{stem}{n}")));
        let whole = |value: &Value| format!("{:.0}", value.as_f64().unwrap_or_default());
        let Pose { at: (x, y), heading } = self.pose;
        let wheels = ["left", "right"].iter().filter_map(|side| state.get(*side));
        let rows = [
            ("at", vec![format!("{x:.2}, {y:.2} m").into()]),
            ("facing", vec![format!("{heading:.0}°").into()]),
            ("wheels", wheels.map(|speed| Span::raw(whole(speed) + " ")).collect()),
            ("servos", series("servo").map(|angle| Span::raw(whole(angle) + "° ")).collect()),
            ("LED", series("led").map(|level| lamp(level, theme)).collect()),
        ];
        let line = |(label, values): (&str, Vec<_>)| {
            let label = Span::styled(format!("{label:<7}"), theme.quiet());
            (!values.is_empty()).then(|| Line::from_iter([label].into_iter().chain(values)))
        };
        rows.into_iter().filter_map(line).collect()
    }
}

/// The frame around a device's picture, and the style to draw the device in.
pub fn frame_of(device: &Device, area: Rect, theme: Theme) -> (Block<'static>, Style) {
    let (state, tone, border) = match device.state.get("mode").and_then(Value::as_str) {
        Some("estop") => (" STOPPED ", theme.danger(), theme.danger()),
        _ => ("", theme.good(), theme.quiet()),
    };
    let room = usize::from(area.width).saturating_sub(state.len() + 4);
    let block = Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(border)
        .padding(Padding::horizontal(1))
        .title(format!(" {} ", shorten(&device.id, room)))
        .title(Line::styled(state, tone.bold()).right_aligned());
    (block, tone)
}

fn lamp(colour: &Value, theme: Theme) -> Span<'static> {
    let channel = |index: usize| colour[index].as_f64().unwrap_or_default() as u8;
    match [0, 1, 2].map(channel) {
        [0, 0, 0] => Span::raw("○ off "),
        [r, g, b] => Span::styled(format!("● {r},{g},{b} "), theme.ink(Color::Rgb(r, g, b))),
    }
}

pub fn stroke(context: &mut Context, points: &[Point], style: Style) {
    for (&(x1, y1), &(x2, y2)) in points.iter().zip(points.iter().skip(1)) {
        context.draw(&canvas::Line::new(x1, y1, x2, y2, style.fg.unwrap_or_default()));
    }
}

/// The part of the ground that is shown, at one scale in both directions.
struct View {
    x_bounds: [f64; 2],
    y_bounds: [f64; 2],
    metres_a_dot: f64,
}

impl View {
    fn around<'a>(points: impl Iterator<Item = &'a Point> + Clone, map: Rect) -> Self {
        let (xs, ys) =
            (extent(points.clone().map(|point| point.0)), extent(points.map(|point| point.1)));
        let dots = (f64::from(map.width) * DOTS.0, f64::from(map.height) * DOTS.1);
        let fitting =
            |(low, high): Point, dots: f64| (high - low) / (dots - 2.0 * MARGIN).max(dots / 2.0);
        let metres_a_dot = fitting(xs, dots.0).max(fitting(ys, dots.1));
        let bounds = |(low, high): Point, dots: f64| {
            [-0.5, 0.5].map(|side| low.midpoint(high) + side * dots * metres_a_dot)
        };
        Self { x_bounds: bounds(xs, dots.0), y_bounds: bounds(ys, dots.1), metres_a_dot }
    }
}

fn extent(mut values: impl Iterator<Item = f64>) -> Point {
    let first = values.next().unwrap_or_default();
    values.fold((first - NEARBY, first + NEARBY), |(low, high), it| (low.min(it), high.max(it)))
}
