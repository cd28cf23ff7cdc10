//! The MQTT bridge on a real mosquitto, behind the real broker and MCP server.
#![cfg(target_os = "linux")]

mod connecting;
mod house;
mod stops;
mod writes;
