//! MHS devices written in Python, behind the real bridge, broker and MCP server.

mod agents;
mod calls;
mod flat;
mod links;
mod manual;
mod peer;
mod sensing;
mod stops;
