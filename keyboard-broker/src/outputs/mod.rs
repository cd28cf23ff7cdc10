//! Carries out what the machine decides, on threads of their own, so that no key waits for a disk,
//! a speaker or a desktop.

pub mod disk;
pub mod freezer;
pub mod notify;
pub mod sound;
