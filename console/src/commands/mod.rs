//! The commands that need no folder of their own.

pub mod answers;
pub mod ask;
pub mod brain;
pub mod control;
pub mod devices;
pub mod explain;
pub mod firmware;
pub mod runs;
pub mod status;
pub mod teleop;
pub mod tunnel;
pub mod undo;
