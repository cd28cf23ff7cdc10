//! A reader can find the way, in either language.

use super::page::Page;

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let (mut broken, mut count) = (Vec::new(), 0);
    for page in Page::all() {
        for link in page.links().filter(|it| !it.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let path =
                if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            if !path.exists() || !(anchor.is_empty() || Page::at(path).has_anchor(anchor)) {
                broken.push(format!("{link} in {}", page.name()));
            }
            count += 1;
        }
    }
    assert!(broken.is_empty() && count > 100, "of {count} links: {broken:#?}");
}

#[test]
fn the_readme_lists_each_page() {
    let readme = Page::at("README.md");
    let index = readme.text.split_once("## Manual").unwrap().1;
    for page in Page::all().iter().filter(|page| page.name().starts_with("docs")) {
        assert!(index.contains(&format!("({})", page.name())), "{} is missing", page.name());
    }
}

/// What a translation leaves as it is, sorted, since it may change the order.
fn untranslated(page: &Page) -> Vec<&str> {
    let commands = page.blocks().flat_map(|block| block.text.lines());
    let commands = commands.map(|line| line.split(" #").next().unwrap().trim());
    let links = page.links().filter(|link| !link.starts_with("README"));
    let figures = page.text.split(|it: char| !it.is_ascii_digit()).filter(|it| !it.is_empty());
    let mut parts = Vec::from_iter(commands.chain(page.code()).chain(links).chain(figures));
    parts.sort_unstable();
    parts
}

#[test]
fn the_two_readmes_have_the_same_commands_links_and_figures() {
    assert_eq!(untranslated(&Page::at("README.md")), untranslated(&Page::at("README.zh-CN.md")));
}
