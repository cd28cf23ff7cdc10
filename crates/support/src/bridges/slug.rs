//! How a discovered name becomes an id.

/// Leaves room, in a name's 64 bytes, for the longest prefix and suffixes.
const MAX_SLUG: usize = 36;

/// The ASCII letters and digits of `text` in lower case, with `_` between the words.
pub fn slug(text: &str) -> Option<String> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = Vec::from_iter(words).join("_").to_ascii_lowercase();
    slug.truncate(MAX_SLUG);
    (!slug.is_empty()).then_some(slug)
}
