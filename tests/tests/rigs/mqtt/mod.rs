//! The MQTT bridge on a real mosquitto, behind the real broker and MCP server.

mod connecting;
mod house;
mod jobs;
mod stops;
mod writes;
