//! Works out what a `git push` would change on which remote, as git does.

use super::Checkout;
use crate::arguments::{Arguments, fits};

/// Names that count as a default branch, whatever the remote says.
const USUAL_DEFAULTS: &str = "main|master|trunk";
/// Each takes a look at the disk, and a reason has room for only a few.
const MAX_LOOKED_UP: usize = 16;

#[derive(Debug)]
pub struct Push {
    pub remote: Option<String>,
    pub updates: Vec<Update>,
    /// The remote's default branch, if the disk says.
    pub default_branch: Option<String>,
}

/// One change to the remote.
#[derive(Debug)]
pub struct Update {
    /// The local ref, as it was named. It is empty if there is not just one.
    pub source: String,
    pub target: Target,
    pub change: Change,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Target {
    Branch(String),
    /// The branch that is checked out, whose name is not known.
    Current,
    Tag(String),
    Branches,
    Tags,
    /// The branches that are gone from the local repository.
    Pruned,
    /// Any other ref, such as `refs/for/main`.
    Other(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    Add,
    Force,
    Delete,
}

impl Push {
    /// `words` are those after `push`.
    pub fn of(words: &Arguments<'_>, checkout: &Checkout) -> Self {
        let (config, mut operands) = (&checkout.config, words.words().map(|word| &*word.text));
        let remote = operands.next().or(words.values("--repo").last().map(|word| &*word.text));
        let remote = remote.or(checkout.push_remote());
        let setting = |name| format!("remote.{}.{name}", remote.unwrap_or_default());
        let configured = config.all(&setting("push"));
        let is_mirror = words.may_have("--mirror") || config.is_on(&setting("mirror"));
        let change = match () {
            () if words.may_have("-d|--delete") => Change::Delete,
            () if is_mirror || words.may_have("-f|--force|--force-with-lease") => Change::Force,
            () => Change::Add,
        };
        let many = |target, change| Update { source: String::new(), target, change };

        let mut refspecs = Vec::new();
        while let Some(word) = operands.next() {
            refspecs.push(match word {
                "tag" => format!("refs/tags/{}", operands.next().unwrap_or_default()),
                _ if change == Change::Delete || refspecs.len() > MAX_LOOKED_UP => word.to_owned(),
                _ => with_destination(word, &configured, checkout),
            });
        }
        if is_mirror || words.may_have("--all|--branches") {
            refspecs.push(":".into());
        } else if refspecs.is_empty() && !words.may_have("--tags") {
            refspecs = match (config.get("push.default"), &checkout.branch) {
                _ if !configured.is_empty() => configured.iter().map(|&spec| spec.into()).collect(),
                (Some("matching"), _) => vec![":".into()],
                (_, Some(branch)) => vec![with_destination(branch, &[], checkout)],
                (_, None) => vec!["HEAD".into()],
            };
        }

        let unseen = Checkout::default();
        let mut updates = Vec::from_iter(refspecs.iter().enumerate().map(|(index, refspec)| {
            Update::of(refspec, change, if index > MAX_LOOKED_UP { &unseen } else { checkout })
        }));
        if words.may_have("--tags") {
            updates.push(many(Target::Tags, change));
        } else if words.may_have("--follow-tags") || config.is_on("push.followtags") {
            updates.push(many(Target::Tags, Change::Add));
        }
        updates.extend(words.may_have("--prune").then(|| many(Target::Pruned, Change::Delete)));
        let default_branch = remote.and_then(|remote| checkout.default_branch(remote));
        Self { remote: remote.map(String::from), updates, default_branch }
    }

    /// Whether `target` is a default branch, or includes one.
    pub fn reaches_default(&self, target: &Target) -> bool {
        // Some disks take `Main` for `main`.
        let is_default = |name: &str| {
            let known = self.default_branch.as_ref();
            fits(USUAL_DEFAULTS, name)
                || known.is_some_and(|known| known.eq_ignore_ascii_case(name))
        };
        matches!(target, Target::Branch(name) if is_default(name)) || *target == Target::Branches
    }
}

/// Adds the destination that the settings give to a branch that is named without one.
fn with_destination(refspec: &str, configured: &[&str], checkout: &Checkout) -> String {
    let name = refspec.trim_start_matches('+');
    let (plus, branch) = (&refspec[..refspec.len() - name.len()], branch_name(name));
    if name.contains(':') || is_head(name) {
        return refspec.to_owned();
    }
    let source = format!("refs/heads/{branch}");
    let mapped = configured.iter().find_map(|mapping| {
        let (from, to) = mapping.trim_start_matches('+').split_once(':')?;
        let to = match from.split_once('*') {
            Some((start, end)) => to.replace('*', source.strip_prefix(start)?.strip_suffix(end)?),
            None => (from == source).then(|| to.to_owned())?,
        };
        Some(format!("{}{source}:{to}", if mapping.starts_with('+') { "+" } else { plus }))
    });
    let config = &checkout.config;
    let follows_upstream = matches!(config.get("push.default"), Some("upstream" | "tracking"));
    let upstream = config.get(&format!("branch.{branch}.merge")).filter(|_| follows_upstream);
    let upstream = upstream.map(|upstream| format!("{plus}{source}:{upstream}"));
    mapped.or(upstream).unwrap_or_else(|| refspec.to_owned())
}

impl Update {
    /// Reads `[+]SOURCE[:DESTINATION]`. `change` is what the options ask for.
    fn of(refspec: &str, change: Change, checkout: &Checkout) -> Self {
        let plain = refspec.trim_start_matches('+');
        let (source, destination) = plain.rsplit_once(':').unwrap_or((plain, plain));
        let change = match (source, destination) {
            ("", name) if !name.is_empty() => Change::Delete,
            _ if plain != refspec => change.max(Change::Force),
            _ => change,
        };
        let is_tag = |name: &str| {
            checkout.has(&format!("refs/tags/{name}"))
                || (is_version(name) && !checkout.has(&format!("refs/heads/{name}")))
        };
        let tag = destination.trim_start_matches("refs/").strip_prefix("tags/");
        let target = match (tag, branch_name(destination)) {
            (Some(name), _) if name.contains('*') => Target::Tags,
            (Some(name), _) => Target::Tag(name.into()),
            (_, "" | "*" | "refs/*") => Target::Branches,
            (_, name) if is_head(name) && source == destination => {
                checkout.branch.clone().map_or(Target::Current, Target::Branch)
            }
            (_, name) if is_head(name) || fits("refs/*|remotes/*", name) => {
                Target::Other(name.into())
            }
            (_, name) if name == destination && is_tag(name) => Target::Tag(name.into()),
            (_, name) => Target::Branch(name.into()),
        };
        let source = checkout.branch.as_deref().filter(|_| is_head(source)).unwrap_or(source);
        Self { source: branch_name(source).into(), target, change }
    }
}

/// Git takes `main`, `heads/main` and `refs/heads/main` for the same branch.
fn branch_name(name: &str) -> &str {
    name.strip_prefix("refs/heads/").or(name.strip_prefix("heads/")).unwrap_or(name)
}

fn is_head(name: &str) -> bool {
    fits("HEAD|@", name)
}

/// Whether `name` is like `v1.2.3` or `2.0-rc1`.
fn is_version(name: &str) -> bool {
    name.trim_start_matches('v').split_once('.').is_some_and(|(major, rest)| {
        major.parse::<u32>().is_ok() && rest.starts_with(|c: char| c.is_ascii_digit())
    })
}
