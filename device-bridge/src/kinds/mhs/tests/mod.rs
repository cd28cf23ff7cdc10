mod documents;
mod script;
mod sockets;
mod streams;
mod timelines;

use serde_json::{Value, json};

/// A camera rail with a tool of each tier, a setting, an axis, some sources and a map.
fn rail() -> Value {
    let no_arguments = json!({"type": "object"});
    let model = json!({"name": "m", "version": "1"});
    json!({
        "protocol": "mhs/v1",
        "device": {"id": "rail", "kind": "camera rail", "name": "Rail"},
        "profile": {"max_speed": 1},
        "localization": "self",
        "maps": [{"id": "lab", "places": [
            {"id": "room", "name": "Room", "points": [[0, 0], [8, 0], [8, 8], [0, 8]]},
            {"id": "desk", "name": "Desk", "points": [[0, 0], [2, 0], [2, 2], [0, 2]]},
            {"id": "door", "name": "Door", "at": [8, 1]},
        ]}],
        "state": {
            "glow": {"type": "integer", "min": 0, "max": 7, "writable": true},
            "charge": {"type": "number", "unit": "%", "alert": {"warn": 20, "bad": 5, "below": true}},
        },
        "tools": [
            {"name": "slide", "description": "Runs.", "timeout": 3, "motion": true, "pausable": true,
             "inputSchema": {"type": "object", "required": ["mm"], "properties": {
                "mm": {"type": "number", "minimum": 0, "maximum": 600, "ui": {"label": "To"}}}}},
            {"name": "heat", "description": "Warms.", "timeout": 3, "inputSchema": no_arguments},
            {"name": "look", "description": "", "timeout": 3, "readOnly": true, "inputSchema": no_arguments},
        ],
        "sources": [
            {"id": "cam", "kind": "image", "description": "", "hz": 10},
            {"id": "film", "kind": "video", "description": "", "hz": 25, "codec": "h264", "gop_s": 1},
            {"id": "lidar", "kind": "scan", "description": "", "hz": 5},
            {"id": "motor", "kind": "values", "description": "", "hz": 20, "fields": {
                "heat": {"type": "number", "unit": "°C", "alert": {"warn": 55, "bad": 65}},
                "load": {"type": "number"}}},
            {"id": "pose", "kind": "pose", "description": "", "hz": 5, "model": model, "max_error_m": 0.5},
        ],
        "manual": {"rate_hz": 20, "deadman_s": 0.3,
                   "axes": [{"id": "jog", "role": "strafe", "unit": "m/s", "min": -0.1, "max": 0.1}]},
    })
}
