//! An arm from the side, with its joints' angles below.

use protocol::status::Device;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::canvas::{Canvas, Context};
use serde_json::Value;

use super::Theme;
use super::car::{DOTS, frame_of, stroke};

/// Each joint's field, and its short name.
const JOINTS: [(&str, &str); 6] = [
    ("shoulder_pan", "pan"),
    ("shoulder_lift", "lift"),
    ("elbow_flex", "elbow"),
    ("wrist_flex", "wrist"),
    ("wrist_roll", "roll"),
    ("gripper", "grip"),
];
/// In metres: the base, the upper arm, the forearm, the hand and a jaw.
const LENGTHS: [f64; 5] = [0.08, 0.116, 0.135, 0.1, 0.06];
const REACH: f64 = 0.5;

pub struct Arm<'a> {
    device: &'a Device,
    degrees: [f64; 6],
}

impl<'a> Arm<'a> {
    /// One that has a fault is left to the list, which has room for its words.
    pub fn of(device: &'a Device) -> Option<Self> {
        let angle = |(field, _): &(&str, _)| {
            device.state.get(*field)?.as_f64().filter(|angle| angle.abs() <= 360.0)
        };
        let degrees = Vec::from_iter(JOINTS.iter().filter_map(angle)).try_into().ok()?;
        let is_well = device.state.get("fault").is_none_or(Value::is_null);
        (device.kind == "arm" && device.online && is_well).then_some(Self { device, degrees })
    }

    pub fn draw(&self, frame: &mut Frame, area: Rect, theme: Theme) {
        let (block, tone) = frame_of(self.device, area, theme);
        let [side, below] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(3)]).areas(block.inner(area));
        frame.render_widget(block, area);

        let aspect = f64::from(side.width) * DOTS.0 / (f64::from(side.height.max(1)) * DOTS.1);
        let (half_width, height) =
            if aspect > 1.6 { (REACH * aspect / 2.0, REACH) } else { (0.4, 0.8 / aspect.max(0.1)) };
        let canvas = Canvas::default().x_bounds([-half_width, half_width]).y_bounds([0.0, height]);
        let paint = |context: &mut Context| stroke(context, &self.outline(), tone);
        frame.render_widget(canvas.paint(paint), side);

        let reading = |joint: usize| {
            [
                Span::styled(format!("{:<6}", JOINTS[joint].1), theme.quiet()),
                Span::raw(format!("{:>4.0}° ", self.degrees[joint])),
            ]
        };
        let rows =
            (0..3).map(|row| Line::from_iter(reading(row).into_iter().chain(reading(row + 3))));
        frame.render_widget(Text::from_iter(rows), below);
    }

    /// With all joints at 0, the upper arm stands upright and the forearm points ahead.
    fn outline(&self) -> Vec<(f64, f64)> {
        let [_, lift, elbow, wrist, _, grip] = self.degrees;
        let hand = -lift - elbow - wrist;
        let reach = |(x, y): (f64, f64), length: f64, degrees: f64| {
            (
                x + length * degrees.to_radians().cos(),
                (y + length * degrees.to_radians().sin()).max(0.0),
            )
        };
        let mut points = vec![(0.0, 0.0)];
        for (length, degrees) in
            LENGTHS.into_iter().zip([90.0, 90.0 - lift, -lift - elbow, hand, hand])
        {
            points.push(reach(points[points.len() - 1], length, degrees));
        }
        points.extend([points[4], reach(points[4], LENGTHS[4], hand + 50.0 + grip)]);
        points
    }
}
