//! The manual and the programs' help say what the programs do.

mod commands;
mod help;
mod links;
mod page;
mod samples;
mod transcripts;
