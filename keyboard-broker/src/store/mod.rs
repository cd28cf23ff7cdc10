//! The broker's files in the home folder: what each holds, and how it is read and written.
//!
//! Nothing here decides anything or starts a thread. The machine uses these types as plain values;
//! `inputs::device_files` and `outputs::disk` make the calls that touch the disk.

pub mod adoptions;
pub mod audit;
pub mod budgets;
pub mod instance;
pub mod json_file;
pub mod policy;
