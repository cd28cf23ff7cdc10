//! A path as a list of names, the same for each way to spell it.

use std::fs;
use std::path::Path;

const MAX_LINKS: usize = 8;
/// Links are not looked for in a longer path, which Linux and macOS would refuse.
const MAX_PATH: usize = 4096;

/// The names in a path, without `.` and `..`, as the most lenient file system would read them.
pub fn parts(path: &str) -> Vec<String> {
    let mut parts = Vec::new();
    for part in path.split(['/', '\\']) {
        match part.trim_end_matches("::$DATA").trim_end_matches(['.', ' ']) {
            _ if part == ".." => drop(parts.pop()),
            "" => {}
            name => parts.push(name.to_lowercase()),
        }
    }
    parts
}

/// What is left of `path` below `folder`, however a Windows shell spells the folder's drive.
pub fn below<'a>(folder: &[String], path: &'a [String]) -> Option<&'a [String]> {
    let Some(letter) = folder.first().and_then(|first| first.strip_suffix(':')) else {
        return path.strip_prefix(folder);
    };
    let drive = folder[0].as_str();
    let spellings: [&[&str]; 6] =
        [&[drive], &["?", drive], &[letter], &["mnt", letter], &["cygdrive", letter], &[]];
    // With no drive, the root of one would hold every path.
    spellings.into_iter().filter(|spelling| spelling.len() + folder.len() > 1).find_map(
        |spelling| {
            let (start, rest) = path.split_at_checked(spelling.len())?;
            rest.strip_prefix(&folder[1..]).filter(|_| start == spelling)
        },
    )
}

/// What deleting `path` would delete. A link's target is left alone, unless a slash follows it.
pub fn follow_links_to(path: &str) -> Option<Vec<String>> {
    let on_disk = Path::new(path);
    match on_disk.parent().zip(on_disk.file_name()) {
        Some((folder, name)) if !path.ends_with(['/', '.']) => {
            follow_links(folder).map(|folder| [folder, parts(&name.to_string_lossy())].concat())
        }
        _ => follow_links(on_disk),
    }
}

/// Where `path` really leads, even if its last names do not exist yet.
pub fn follow_links(path: &Path) -> Option<Vec<String>> {
    // Looking at a Windows share would dial out.
    let is_share = path.as_os_str().as_encoded_bytes().starts_with(br"\\");
    if !path.is_absolute() || is_share || path.as_os_str().len() > MAX_PATH {
        return None;
    }
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let ancestors: Vec<_> = path.ancestors().collect();
        let existing = *ancestors
            .get(ancestors.partition_point(|folder| folder.symlink_metadata().is_err()))?;
        let rest = path.strip_prefix(existing).ok()?;
        match fs::canonicalize(existing) {
            Ok(real) => {
                let real = real.join(rest);
                return Some(parts(real.to_string_lossy().trim_start_matches(r"\\?\")));
            }
            // Writing to a dangling link creates its target.
            Err(_) => path = existing.parent()?.join(fs::read_link(existing).ok()?).join(rest),
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_windows_folder_is_known_by_each_spelling_of_its_drive() {
        let rest =
            |path: &str| below(&parts(r"D:\Keys"), &parts(path)).map(|names| names.join("/"));
        for drive in ["d:", r"\\?\D:", r"\\.\D:", "/d", "/mnt/d", "/cygdrive/d", ""] {
            assert_eq!(rest(&format!("{drive}/keys/a")).as_deref(), Some("a"), "{drive}");
        }
        for other in ["c:/keys/a", "/c/keys/a", "d:/work/keys/a", "d:/keys2/a"] {
            assert_eq!(rest(other), None, "{other}");
        }
    }
}
