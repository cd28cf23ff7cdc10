//! The tests that keep the processor busy. Cargo runs one test program at a time, so here they
//! cannot make the others miss a deadline.
#![cfg(target_os = "linux")]

mod soak;
mod usb;
