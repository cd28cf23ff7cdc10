//! Turns discovered text into names that can stand in a question.

use std::collections::HashSet;

pub use support::bridges::slug;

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
