//! The tools, one module a group.

mod ask;
mod console;
mod devices;
mod keys;
mod manual;
mod tool;

use clap::ValueEnum;

pub use self::tool::Tool;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Group {
    /// ask_confirm, ask_choice, ask_value
    Ask,
    /// wait_for_note, read_controls, recent_events
    Keys,
    /// console_status, emergency_stop, reset_emergency_stop
    Console,
    /// list_devices, device_describe, read_device, look, call_device, set_device, run_steps,
    /// iot_adopt, device_send, control_job, stop_device, watch_device, unwatch_device
    Devices,
    /// bind_control, unbind_control, teleop_start, teleop_stop, supervise_start
    Manual,
}

impl Group {
    pub fn tools(self) -> Vec<Tool> {
        match self {
            Self::Ask => ask::tools(),
            Self::Keys => keys::tools(),
            Self::Console => console::tools(),
            Self::Devices => devices::tools(),
            Self::Manual => manual::tools(),
        }
    }

    /// What the model should know about the group as a whole.
    pub fn instructions(self) -> &'static str {
        match self {
            Self::Ask => ask::INSTRUCTIONS,
            Self::Keys => keys::INSTRUCTIONS,
            Self::Console => console::INSTRUCTIONS,
            Self::Devices => devices::INSTRUCTIONS,
            Self::Manual => manual::INSTRUCTIONS,
        }
    }
}
