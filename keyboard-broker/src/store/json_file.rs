//! Reads and writes the JSON files that say what devices may do.

use std::collections::BTreeMap;
use std::io::Write;
use std::marker::PhantomData;
use std::path::Path;
use std::{fmt, fs, io};

use protocol::device::name_mistake;
use protocol::{Home, text};
use serde::de::{DeserializeOwned, Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use support::home::{HomeFiles, private_file};
use support::text_file;

/// The default, if there is no file. A mistake comes with the file's name and the fix.
pub fn read<T: Default + DeserializeOwned>(path: &Path) -> Result<T, String> {
    let if_empty = r#"write {"version": 1}, or delete it"#;
    let parsed = match text_file::read_if_present(path) {
        Ok(Some(source)) => serde_json::from_str(&source)
            .map_err(|error| text_file::explain_json(&source, &error, if_empty)),
        Ok(None) => Ok(T::default()),
        Err(error) => Err(error.to_string()),
    };
    parsed.map_err(|cause| format!("{}: {}", path.display(), text::line(&cause, 400)))
}

/// Replaces a file in `home`, whole or not at all.
pub fn write(home: &Home, path: &Path, value: &impl Serialize) -> Result<(), String> {
    let replace = || -> io::Result<()> {
        let draft = path.with_extension("new");
        let mut out = private_file().write(true).create(true).truncate(true).open(&draft)?;
        out.write_all(format!("{}\n", serde_json::to_string_pretty(value)?).as_bytes())?;
        out.sync_all()?;
        drop(out);
        fs::rename(draft, path)?;
        home.sync()
    };
    replace().map_err(|error| format!("cannot write {}: {error}", path.display()))
}

/// JSON lets a later key replace an earlier one, which could quietly undo a `deny`.
pub fn by_name<'de, D, T>(source: D) -> Result<BTreeMap<String, T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de>,
{
    struct ByName<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for ByName<T> {
        type Value = BTreeMap<String, T>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object with a key for each name")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
            let mut map = BTreeMap::new();
            while let Some(name) = entries.next_key::<String>()? {
                let twice = || format!("{name} is named twice; keep one");
                if let Some(mistake) = name_mistake(&name).or(map.contains_key(&name).then(twice)) {
                    return Err(A::Error::custom(mistake));
                }
                map.insert(name, entries.next_value()?);
            }
            Ok(map)
        }
    }

    source.deserialize_map(ByName(PhantomData))
}
