//! One entity's configuration, with its abbreviations and its `~` expanded.

use serde_json::{Map, Value};

use crate::kinds::mqtt::discovery::template::{number, printed};

/// The abbreviations of the keys that are read, be they an entity's or a device's.
pub const ABBREVIATIONS: &[(&str, &str)] = &[
    ("avty", "availability"),
    ("avty_mode", "availability_mode"),
    ("avty_t", "availability_topic"),
    ("avty_tpl", "availability_template"),
    ("bri_cmd_t", "brightness_command_topic"),
    ("bri_cmd_tpl", "brightness_command_template"),
    ("bri_scl", "brightness_scale"),
    ("bri_stat_t", "brightness_state_topic"),
    ("bri_tpl", "brightness_template"),
    ("bri_val_tpl", "brightness_value_template"),
    ("clr_temp_cmd_t", "color_temp_command_topic"),
    ("clr_temp_cmd_tpl", "color_temp_command_template"),
    ("clr_temp_k", "color_temp_kelvin"),
    ("clr_temp_stat_t", "color_temp_state_topic"),
    ("clr_temp_val_tpl", "color_temp_value_template"),
    ("cmd_off_tpl", "command_off_template"),
    ("cmd_on_tpl", "command_on_template"),
    ("cmd_t", "command_topic"),
    ("cmd_tpl", "command_template"),
    ("cmps", "components"),
    ("cns", "connections"),
    ("curr_temp_t", "current_temperature_topic"),
    ("curr_temp_tpl", "current_temperature_template"),
    ("dev", "device"),
    ("dev_cla", "device_class"),
    ("ent_cat", "entity_category"),
    ("evt_typ", "event_types"),
    ("ids", "identifiers"),
    ("max_k", "max_kelvin"),
    ("max_mirs", "max_mireds"),
    ("mdl", "model"),
    ("mf", "manufacturer"),
    ("migr_discvry", "migrate_discovery"),
    ("min_k", "min_kelvin"),
    ("min_mirs", "min_mireds"),
    ("mode_cmd_t", "mode_command_topic"),
    ("mode_cmd_tpl", "mode_command_template"),
    ("mode_stat_t", "mode_state_topic"),
    ("mode_stat_tpl", "mode_state_template"),
    ("on_cmd_type", "on_command_type"),
    ("ops", "options"),
    ("opt", "optimistic"),
    ("p", "platform"),
    ("pl", "payload"),
    ("pl_avail", "payload_available"),
    ("pl_cls", "payload_close"),
    ("pl_lock", "payload_lock"),
    ("pl_not_avail", "payload_not_available"),
    ("pl_off", "payload_off"),
    ("pl_on", "payload_on"),
    ("pl_open", "payload_open"),
    ("pl_prs", "payload_press"),
    ("pl_stop", "payload_stop"),
    ("pl_unlk", "payload_unlock"),
    ("pos", "reports_position"),
    ("pos_clsd", "position_closed"),
    ("pos_open", "position_open"),
    ("pos_t", "position_topic"),
    ("pos_tpl", "position_template"),
    ("pow_cmd_t", "power_command_topic"),
    ("pow_cmd_tpl", "power_command_template"),
    ("rgb_cmd_t", "rgb_command_topic"),
    ("rgb_cmd_tpl", "rgb_command_template"),
    ("sa", "suggested_area"),
    ("set_pos_t", "set_position_topic"),
    ("set_pos_tpl", "set_position_template"),
    ("stat_closing", "state_closing"),
    ("stat_clsd", "state_closed"),
    ("stat_jam", "state_jammed"),
    ("stat_locked", "state_locked"),
    ("stat_locking", "state_locking"),
    ("stat_off", "state_off"),
    ("stat_on", "state_on"),
    ("stat_open", "state_open"),
    ("stat_opening", "state_opening"),
    ("stat_stopped", "state_stopped"),
    ("stat_t", "state_topic"),
    ("stat_tpl", "state_template"),
    ("stat_unlocked", "state_unlocked"),
    ("stat_unlocking", "state_unlocking"),
    ("stat_val_tpl", "state_value_template"),
    ("sup_clrm", "supported_color_modes"),
    ("t", "topic"),
    ("temp_cmd_t", "temperature_command_topic"),
    ("temp_cmd_tpl", "temperature_command_template"),
    ("temp_stat_t", "temperature_state_topic"),
    ("temp_stat_tpl", "temperature_state_template"),
    ("temp_unit", "temperature_unit"),
    ("uniq_id", "unique_id"),
    ("unit_of_meas", "unit_of_measurement"),
    ("val_tpl", "value_template"),
];

/// What the components of a device take from it, unless they have their own.
const SHARED: &[&str] = &[
    "availability",
    "availability_mode",
    "availability_template",
    "availability_topic",
    "command_topic",
    "payload_available",
    "payload_not_available",
    "state_topic",
];

#[derive(Debug, Clone, Default)]
pub struct Config(Map<String, Value>);

impl Config {
    pub fn new(keys: Map<String, Value>) -> Self {
        let in_full = |key: String| {
            let found = ABBREVIATIONS.binary_search_by_key(&&*key, |(short, _)| short);
            found.map_or(key, |index| ABBREVIATIONS[index].1.into())
        };
        Self(keys.into_iter().map(|(key, value)| (in_full(key), value)).collect())
    }

    /// The object at `key`, as a configuration of its own.
    pub fn take_child(&mut self, key: &str) -> Self {
        Self::new(self.take_object(key))
    }

    pub fn take_object(&mut self, key: &str) -> Map<String, Value> {
        match self.0.remove(key) {
            Some(Value::Object(keys)) => keys,
            _ => Map::new(),
        }
    }

    /// Fills in the options that `device` shares.
    pub fn inherit(&mut self, device: &Self) {
        for (key, value) in device.shared() {
            self.0.entry(key).or_insert_with(|| value.clone());
        }
    }

    pub fn shared_bytes(&self) -> usize {
        self.shared().map(|(_, value)| value.to_string().len()).sum()
    }

    fn shared(&self) -> impl Iterator<Item = (&String, &Value)> {
        SHARED.iter().filter_map(|&key| self.0.get_key_value(key))
    }

    /// The entries of `availability`, each with this configuration's `~`.
    pub fn availability(&self) -> impl Iterator<Item = Self> {
        self.list("availability").iter().filter_map(Value::as_object).map(|keys| {
            let mut entry = Self::new(keys.clone());
            entry.0.insert("~".into(), self.text("~").into());
            entry
        })
    }

    pub fn key_count(&self) -> usize {
        self.0.len()
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.0.get(key).and_then(printed)
    }

    /// The text at `key`, or `default` if there is no such key. A null switches a payload off.
    pub fn text_or(&self, key: &str, default: &str) -> Option<String> {
        self.0.get(key).map_or_else(|| Some(default.into()), printed)
    }

    pub fn topic(&self, key: &str) -> Option<String> {
        let mut topic = self.text(key).filter(|topic| !topic.is_empty())?;
        if let Some(base) = self.text("~") {
            if let Some(rest) = topic.strip_prefix('~') {
                topic = format!("{base}{rest}");
            } else if let Some(rest) = topic.strip_suffix('~') {
                topic = format!("{rest}{base}");
            }
        }
        Some(topic)
    }

    pub fn number_or(&self, key: &str, default: f64) -> f64 {
        self.text(key).and_then(|text| number(&text)).unwrap_or(default)
    }

    pub fn is_set(&self, key: &str) -> bool {
        let is_yes = |text: String| ["true", "1", "yes", "on"].contains(&&*text.to_lowercase());
        self.text(key).is_some_and(is_yes)
    }

    /// A single value counts as a list of one.
    pub fn list(&self, key: &str) -> &[Value] {
        match self.0.get(key) {
            Some(Value::Array(items)) => items,
            Some(one) => std::slice::from_ref(one),
            None => &[],
        }
    }

    pub fn texts(&self, key: &str) -> impl Iterator<Item = String> {
        self.list(key).iter().filter_map(printed)
    }

    /// Whether any command's or state's payload is longer than `max_bytes`.
    pub fn has_payload_over(&self, max_bytes: usize) -> bool {
        let is_payload = |key: &str| {
            let is_place = key.ends_with("_topic") || key.ends_with("_template");
            key.starts_with("payload_") || (key.starts_with("state_") && !is_place)
        };
        let is_over = |value: &Value| value.as_str().is_some_and(|text| text.len() > max_bytes);
        self.0.iter().any(|(key, value)| is_payload(key) && is_over(value))
    }
}
