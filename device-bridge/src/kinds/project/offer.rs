//! What a project registers with the broker, which is where most of its guards are set.

use std::time::Duration;

use protocol::device::{self, Budget, Description, Field, Kind, Parameter, Tier};
use toolchains::{COMPILE_TIMEOUT, FLASH_TIMEOUT};

use super::actions::{Action, LONGEST_READ};
use super::target::Target;

pub const ACTIVITY: &str = "activity";
const FLASHES_PER_HOLD: u32 = 5;
/// For taking the port, finding it again, and the boot log.
const SLACK: Duration = Duration::from_secs(90);
const SCRIPTS: &str = "This runs the project's own scripts";

pub fn description(id: &str, address: &str, target: &Target) -> Description {
    let fields = [
        ("board", "The kind of board."),
        ("toolchain", "What builds the project."),
        ("port", "The board's serial port."),
        ("port_holder", "Which of our programs has that port."),
        (ACTIVITY, "idle, or the action that is running."),
        ("flash_budget", "Flashes left before the person must hold a key again."),
    ];
    let fields =
        fields.map(|(name, meaning)| Field::default().with_name(name).with_description(meaning));
    Description::default()
        .with_id(id)
        .with_kind("board")
        .with_address(address)
        .with_model(&target.project.board.name)
        .with_actions(Action::ALL.map(|action| offer(action, target)))
        .with_fields(fields)
        .with_on_estop(
            "New flashes and serial reads are refused. A flash that is being written is finished.",
        )
        .with_halts_by_itself(true)
}

fn offer(action: Action, target: &Target) -> device::Action {
    let Target { project, port } = target;
    let runs_own_scripts = project.runs_own_scripts();
    let (board, scripts) = (&project.board, runs_own_scripts.then_some(SCRIPTS));
    let base = |meaning: &str, tier: Tier, longest: Duration| {
        let named = device::Action::default().with_name(action.name()).with_description(meaning);
        named
            .with_tier(tier)
            .with_cancelled_by_halt(action.writes() || action == Action::ReadSerial)
            .with_timeout_ms((longest + SLACK).as_millis() as u64)
    };
    let target = format!("{} on {}", board.name, port.as_deref().unwrap_or("no known port"));
    let before_writing = [Some(target.as_str()), board.button.as_deref(), scripts];
    let before_writing = Vec::from_iter(before_writing.into_iter().flatten()).join(". ");
    match action {
        Action::Status => {
            let meaning = "Gives the board, port, toolchain, port holder and flash budget.";
            base(meaning, Tier::Read, Duration::ZERO)
        }
        Action::Compile => {
            let meaning = "Builds the project. Gives errors by file and line, and sizes.";
            let tier = if runs_own_scripts { Tier::Tap } else { Tier::Read };
            base(meaning, tier, COMPILE_TIMEOUT).with_notice(scripts.unwrap_or_default())
        }
        Action::ReadSerial => {
            let meaning = "Reads up to 16 KiB of what the board prints, and points out crashes. \
                           Opening the port restarts many boards.";
            base(meaning, Tier::Read, LONGEST_READ).with_parameters(read_parameters())
        }
        Action::Flash => {
            let meaning = "Builds the project, writes it to the board, and gives the boot log. \
                           One hold allows 5 flashes; work out a fault before you spend another.";
            let is_asked = runs_own_scripts || board.button.is_some();
            let each = if is_asked { Tier::Tap } else { Tier::Free };
            (base(meaning, Tier::Hold, COMPILE_TIMEOUT + FLASH_TIMEOUT).with_notice(before_writing))
                .with_budget(Budget::new(FLASHES_PER_HOLD, each))
        }
        Action::Erase => {
            let meaning = "Wipes the board's flash, with any data that is stored there.";
            (base(meaning, Tier::Hold, FLASH_TIMEOUT).with_notice(before_writing))
                .with_firm(true)
                .with_by_hand(project.erase_command(port.as_deref().unwrap_or("PORT")))
        }
    }
}

fn read_parameters() -> [Parameter; 3] {
    let seconds = Parameter::number("seconds", 0.1, LONGEST_READ.as_secs_f64()).with_unit("s");
    let until = Parameter::default().with_name("until").with_kind(Kind::String);
    [
        seconds.with_description("For how long; 3 by default."),
        until.with_description("Ends it early, at a line that holds this text."),
        Parameter::integer("baud", 300, 4_000_000)
            .with_description("The board's usual by default."),
    ]
    .map(|parameter| parameter.with_optional(true))
}
