//! What a stop does to each entity of a device. It never starts one that is at rest.

use protocol::device::{StopAction, Values};

use super::device::Device;
use super::entity::{Category, Entity};
use super::feeds::Feeds;
use super::motion::{Motions, Phase};
use super::point::{Input, MODE, STATE, sole_word};
use super::write::Write;

/// A point, and the word to set it to.
type Command = (&'static str, &'static str);

const STOP: Command = (STATE, "STOP");
const HEATING_OFF: &[Command] = &[(MODE, "off"), (STATE, "OFF")];

const NOT_SEEN_MOVING: &str = "its cover was sent nothing, since it may have come to rest, and a \
                               STOP could then start it";

/// What an emergency stop does unless the policy says otherwise, and the same in words.
pub fn by_default(device: &Device) -> (StopAction, String) {
    let heaters = device.controllable().filter(|entity| entity.category.heats());
    let heating = match count_able(heaters, HEATING_OFF) {
        (_, 0) => None,
        (0, _) => Some("its heating stays on, since it has no command for off"),
        (able, all) if able < all => {
            Some("some of its heating has no command for off and stays on")
        }
        _ => Some("its heating goes off"),
    };
    let covers = device.controllable().filter(|entity| entity.category == Category::Cover);
    let covers = match count_able(covers, &[STOP]) {
        (_, 0) => None,
        (0, _) => Some("its covers run on, since they have no command that only stops them"),
        (able, all) if able < all => Some("some of its covers have no stop command and run on"),
        _ => Some("its covers stop if they are known to be moving"),
    };
    // Even a stop that cannot work is asked for, so that the person is told that it has not.
    let action = match (heating, covers) {
        (Some(_), _) => StopAction::Off,
        (None, Some(_)) => StopAction::Stop,
        (None, None) => return (StopAction::Keep, "it stays as it is".into()),
    };
    (action, Vec::from_iter(heating.into_iter().chain(covers)).join("; "))
}

pub fn write(
    device: &Device,
    action: StopAction,
    feeds: &Feeds,
    motions: &Motions,
) -> Result<Write, String> {
    // Where there is heating, `Off` is the default, so it is no sign that the person wants the
    // lights out and the doors locked too.
    let heats = device.controllable().any(|entity| entity.category.heats());
    let is_for_all = action == StopAction::Off && !heats;
    let (mut write, mut is_concerned) = (Write::new(feeds.now()), false);
    for entity in device.controllable() {
        let commands: &[Command] = match entity.category {
            Category::Cover if action != StopAction::Keep => &[STOP],
            category if category.heats() && action == StopAction::Off => HEATING_OFF,
            Category::Lock if is_for_all => &[(STATE, "LOCK")],
            Category::Valve if is_for_all => &[(STATE, "CLOSE")],
            Category::Fan | Category::Light | Category::Switch if is_for_all => &[(STATE, "OFF")],
            _ => continue,
        };
        is_concerned = true;
        let is_cover = entity.category == Category::Cover;
        if is_cover && motions.seems_still(entity) && entity.availability.is_online(feeds) {
            write.presumes_rest = true;
            continue;
        }
        add_entity(&mut write, entity, commands, motions.phase(entity), feeds)?;
    }
    if !is_concerned {
        return Err(lacks_command(action == StopAction::Off).into());
    }
    write.drop_repeats();
    Ok(write)
}

/// Adds the first of `commands` that `entity` has, unless that could set it going.
fn add_entity(
    write: &mut Write,
    entity: &Entity,
    commands: &[Command],
    phase: Phase,
    feeds: &Feeds,
) -> Result<(), String> {
    let (state, (_, wanted)) = (entity.value(STATE, feeds), commands[0]);
    let is_cover = entity.category == Category::Cover;
    let is_online = entity.availability.is_online(feeds);
    if phase == Phase::Resting && is_online && (is_cover || state == wanted) {
        return Ok(());
    }
    let Some((point, word)) = own_command(entity, commands) else {
        write.fall_short(lacks_command(!is_cover));
        return Ok(());
    };
    match phase {
        Phase::Unknown | Phase::Resting if is_cover => {
            write.expect(entity, point, &word.into());
            write.shortfall.get_or_insert(NOT_SEEN_MOVING);
        }
        Phase::Stopping { .. } if is_cover => write.expect(entity, point, &word.into()),
        Phase::Moving { direction: Some("CLOSING" | "LOCKING") } if !is_cover => {
            write.expect(entity, point, &word.into());
        }
        _ => write.add(entity, &Values::from_iter([(point.into(), word.into())]), feeds)?,
    }
    Ok(())
}

fn lacks_command(is_for_off: bool) -> &'static str {
    match is_for_off {
        true => "it has no command that only switches it off",
        false => "it has no command that only stops it",
    }
}

/// How many of `entities` have one of `commands`, and how many there are.
fn count_able<'a>(
    entities: impl Iterator<Item = &'a Entity>,
    commands: &[Command],
) -> (usize, usize) {
    entities.fold((0, 0), |(able, all), entity| {
        (able + usize::from(own_command(entity, commands).is_some()), all + 1)
    })
}

/// The first of `commands` that is no toggle. A toggle's payload stands for another word too, or
/// says what it is.
fn own_command(entity: &Entity, commands: &[Command]) -> Option<Command> {
    commands.iter().copied().find(|&(point, wanted)| {
        let control = entity.point(point).and_then(|point| point.control.as_ref());
        let Some(Input::Words(words)) = control.map(|control| &control.input) else { return false };
        words.iter().any(|(word, payload)| {
            word == wanted && sole_word(words, payload).is_some() && !says_toggle(payload)
        })
    })
}

/// As in `TOGGLE` or `Switch.Toggle`, but not in a key such as `toggle_after`.
fn says_toggle(payload: &str) -> bool {
    let mut words = payload.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    words.any(|word| word.eq_ignore_ascii_case("toggle"))
}
