//! The column of devices: a picture of a simulated car or an arm, the other devices, and the bindings.

use std::cmp::Reverse;

use protocol::Status;
use protocol::device::{Health, Trust};
use protocol::status::{Confirmation, Device, GrantKind};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::Paragraph;

use super::arm::Arm;
use super::car::{self, Car};
use super::text::{hanging, shorten};
use super::{Theme, lists};
use crate::screen::app::App;
use crate::screen::trail::Pose;
use crate::words;

/// The column's least and greatest width, and what the request keeps beside it.
const COLUMNS: (u16, u16) = (28, 60);
const REQUEST_COLUMNS: u16 = 44;
/// One entry, and the mark that there are more.
const LEAST_LINES: u16 = 2;

enum Picture<'a> {
    Car(Car<'a>),
    Arm(Arm<'a>),
}

/// How much of `width` the column would take, which is none when it has no use or no room.
pub fn columns(app: &App, width: u16) -> u16 {
    let has_devices = app.status().is_some_and(|status| !status.devices.is_empty());
    let fits = width >= REQUEST_COLUMNS + COLUMNS.0;
    if has_devices && fits { (width / 3).clamp(COLUMNS.0, COLUMNS.1) } else { 0 }
}

pub fn draw(frame: &mut Frame, area: Rect, app: &App, status: &Status, theme: Theme) {
    // Of several simulators, the one under the person's hand.
    let driven =
        status.devices.iter().filter(|device| app.grant().is_some_and(|g| g.device == device.id));
    let picture = driven.chain(&status.devices).find_map(|device| match Pose::of(device) {
        Some(pose) => {
            Some((device, Picture::Car(Car { device, pose, trail: app.trails.of(&device.id) })))
        }
        None => Some((device, Picture::Arm(Arm::of(device)?))),
    });
    let block = lists::block(" Devices ", theme);
    let (width, frame_rows) = (block.inner(area).width, area.height - block.inner(area).height);
    // In a short window the list wins, since it may tell of a problem.
    let picture = picture
        .filter(|_| area.height >= car::LEAST_ROWS + frame_rows + LEAST_LINES || is_alone(status));
    let mut lines = entries(status, picture.as_ref().map(|(device, _)| *device), theme, width);

    let list_rows = match &picture {
        None => area.height,
        Some(_) if lines.is_empty() => 0,
        Some(_) => {
            (lines.len() as u16).saturating_add(frame_rows).min(area.height - car::LEAST_ROWS)
        }
    };
    let rows = [Constraint::Fill(1), Constraint::Length(list_rows)];
    let [above, below] = Layout::vertical(rows).areas(area);
    match picture {
        Some((_, Picture::Car(car))) => car.draw(frame, above, theme),
        Some((_, Picture::Arm(arm))) => arm.draw(frame, above, theme),
        None => {}
    }
    let room = usize::from(block.inner(below).height);
    if lines.len() > room {
        lines.truncate(room.saturating_sub(1));
        lines.push(Line::styled("… `midi-console status`", theme.caution()));
    }
    frame.render_widget(Paragraph::new(lines).block(block), below);
}

fn is_alone(status: &Status) -> bool {
    status.devices.len() == 1 && status.grants.iter().all(|grant| grant.kind != GrantKind::Binding)
}

/// Bindings, then devices with something wrong, then busy ones, then the rest.
fn entries(
    status: &Status,
    drawn: Option<&Device>,
    theme: Theme,
    width: u16,
) -> Vec<Line<'static>> {
    let bindings = status.grants.iter().filter(|grant| grant.kind == GrantKind::Binding);
    let mut lines = Vec::from_iter(
        bindings.flat_map(|binding| hanging("⇄ ", &binding.summary, theme.accent(), width)),
    );
    let mut others = Vec::from_iter(status.devices.iter().filter(|device| Some(*device) != drawn));
    others.sort_by_key(|device| {
        let is_unconfirmed = device.stop == Some(Confirmation::Unconfirmed);
        (!is_unconfirmed, device.online, Reverse(health(device)), device.jobs.is_empty())
    });
    for device in others {
        let is_well = device.vitals.is_some() && health(device) == Health::Ok;
        let (mark, link) = match device.online {
            true => ("● ", if is_well { "online, ok" } else { "online" }),
            false => ("○ ", "offline"),
        };
        let (state, style) = match device.stop {
            Some(stop) => (words::stop(stop), tone(stop, theme)),
            None => (link, if device.online { theme.good() } else { theme.caution() }),
        };
        lines.extend(hanging(mark, &format!("{}: {state}", device.id), style, width));
        let fault = device
            .state
            .get("fault")
            .filter(|_| device.kind == "arm")
            .and_then(|fault| fault.as_str());
        let problem = device.problem.as_deref().or(fault).into_iter();
        lines.extend(problem.flat_map(|problem| hanging("  ", problem, Style::new(), width)));
        lines.extend(details(device, theme, width));
    }
    lines
}

fn health(device: &Device) -> Health {
    device.vitals.as_ref().map_or(Health::Ok, |vitals| vitals.health)
}

/// Each is kept short, so that one device's words leave room for the others.
fn details(device: &Device, theme: Theme, width: u16) -> Vec<Line<'static>> {
    let room = usize::from(width).saturating_sub(2);
    let mut details = Vec::new();
    if let Some(known) = &device.vitals {
        let words = shorten(&words::health(known), 2 * room);
        match known.health {
            Health::Ok => {}
            Health::Attention => details.push(("  ", words, theme.caution())),
            Health::Bad => details.push(("  ", words, theme.danger().bold())),
        }
        details.extend(known.position.iter().map(|position| {
            let style =
                if position.trust == Trust::Trusted { Style::new() } else { theme.caution() };
            ("  ", shorten(&words::place(position), 2 * room), style)
        }));
    }
    details.extend(device.jobs.iter().map(|job| {
        let (mark, style) =
            if job.paused { ("‖ ", theme.caution()) } else { ("▸ ", theme.accent()) };
        (mark, shorten(&words::job(job), 2 * room), style)
    }));
    details.iter().flat_map(|(mark, words, style)| hanging(mark, words, *style, width)).collect()
}

pub fn tone(stop: Confirmation, theme: Theme) -> Style {
    match stop {
        Confirmation::Pending => theme.caution(),
        Confirmation::Confirmed => theme.good(),
        Confirmation::Unconfirmed => theme.danger().bold(),
    }
}
