//! Finds the hook that `setup` installed in an agent's JSON, for [`super::Dialect::is_set_up_for`].

use std::path::Path;

use serde_json::Value;

use crate::RELAY;

/// The event's hooks that have no matcher, each with its place as `GROUP:INDEX`.
pub fn for_every_tool<'a>(
    file: &'a Value,
    event: &str,
) -> impl Iterator<Item = (String, &'a Value)> {
    let items = |list: &'a Value| list.as_array().into_iter().flatten().enumerate();
    let groups = items(&file["hooks"][event]).filter(|(_, group)| group["matcher"].is_null());
    groups.flat_map(move |(number, group)| {
        items(&group["hooks"]).map(move |(index, hook)| (format!("{number}:{index}"), hook))
    })
}

pub fn is_relay(program: &str) -> bool {
    let program = Path::new(program);
    program.is_absolute() && program.file_stem() == Some(RELAY.as_ref()) && program.is_file()
}
