//! Turns discovered text into names that can stand in a question.

use std::collections::HashSet;

/// Leaves room, in a name's 64 bytes, for the longest prefix and suffixes.
const MAX_SLUG: usize = 36;

/// The ASCII letters and digits of `text` in lower case, with `_` between the words.
pub fn slug(text: &str) -> Option<String> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = Vec::from_iter(words).join("_").to_ascii_lowercase();
    slug.truncate(MAX_SLUG);
    (!slug.is_empty()).then_some(slug)
}

/// The first of `name`, `name_2`, `name_3` and so on that is free.
pub fn first_free(name: &str, is_free: impl Fn(&str) -> bool) -> String {
    let (mut wanted, mut count) = (name.to_owned(), 1);
    while !is_free(&wanted) {
        count += 1;
        wanted = format!("{name}_{count}");
    }
    wanted
}

/// Takes the first free form of `name`.
pub fn take(name: &str, taken: &mut HashSet<String>) -> String {
    let name = first_free(name, |wanted| !taken.contains(wanted));
    taken.insert(name.clone());
    name
}
