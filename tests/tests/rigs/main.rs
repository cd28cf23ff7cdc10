//! Our programs against the real agents, servers and emulators that `tests/run` installs.
#![cfg(target_os = "linux")]

mod agents;
mod arm;
mod ask;
mod board;
mod camera;
mod car;
mod claude;
mod codex;
mod day;
mod dsh;
mod firmware;
mod flash_page;
mod freeze;
mod hermes;
mod mcp_clients;
mod mhs;
mod mhs_check;
mod mqtt;
mod no_ports;
mod notification;
mod older_broker;
mod plugin;
mod real_home;
mod remote;
mod run_script;
mod screen;
mod sound;
mod toolchains;
mod upgrade;
mod usage;
mod wine;
