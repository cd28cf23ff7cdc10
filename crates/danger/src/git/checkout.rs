//! The branches and remotes of one working tree.

use std::path::{Path, PathBuf};

use super::config::Config;
use super::{branch_of, folders_of, root_of, text_of};
use crate::disk::{self, read_start};

const MAX_PACKED_REFS_BYTES: usize = 8 * 1024 * 1024;

/// The default stands for a repository that cannot be seen, and knows nothing.
#[derive(Debug, Default)]
pub struct Checkout {
    /// The top of the working tree, with links followed.
    pub root: PathBuf,
    pub config: Config,
    /// The branch that is checked out.
    pub branch: Option<String>,
    common: Option<PathBuf>,
}

impl Checkout {
    /// The working tree that git would find from `folder`, for the person whose home is `user`.
    pub fn around(folder: &Path, user: &Path) -> Option<Self> {
        let folder = disk::real(folder)?;
        let root = root_of(&folder)?;
        let (own, common) = folders_of(root)?;
        // Git would stop at a bare repository on the way up, and go past a broken one.
        let mut below_root = folder.ancestors().take_while(|above| *above != root);
        if below_root.any(|above| above.join("HEAD").exists())
            || !["objects", "refs"].iter().all(|name| common.join(name).is_dir())
        {
            return None;
        }
        let branch = branch_of(&own);
        let mut config = Config::load(user, Some(&(own, common.clone())));
        config.is_doubtful |= branch.is_none();
        Some(Self { root: root.to_owned(), config, branch, common: Some(common) })
    }

    /// The default branch of `remote`, as of the last clone or `git remote set-head`.
    pub fn default_branch(&self, remote: &str) -> Option<String> {
        let head = self.loose(&format!("refs/remotes/{remote}/HEAD"))?;
        head.trim().strip_prefix(&format!("ref: refs/remotes/{remote}/")).map(String::from)
    }

    /// Whether the ref `name` exists, and is not just another name for some other ref.
    pub fn has(&self, name: &str) -> bool {
        if let Some(text) = self.loose(name) {
            return !text.starts_with("ref:");
        }
        self.common.as_ref().is_some_and(|common| packed_ref(common, name).is_some())
    }

    fn loose(&self, name: &str) -> Option<String> {
        let file = self.common.as_ref().filter(|_| !name.contains(".."))?.join(name);
        // Git once kept symbolic refs as links, and still follows them.
        let text = if file.is_symlink() { "ref:".to_owned() } else { text_of(&file) };
        (!text.is_empty()).then_some(text)
    }

    /// The remote that a push goes to when it names none.
    pub fn push_remote(&self) -> Option<&str> {
        self.common.as_ref()?;
        let of_branch = |name| self.config.get(&format!("branch.{}.{name}", self.branch.as_ref()?));
        let mut remotes = self.config.each("remote", "url").map(|(remote, _)| remote);
        let only = remotes.next().filter(|first| remotes.all(|other| other == *first));
        let chosen = of_branch("pushremote").or(self.config.get("remote.pushdefault"));
        chosen.or(of_branch("remote")).or(only).or(Some("origin"))
    }

    /// Each URL that a push to the configured `remote` goes to.
    pub fn push_urls(&self, remote: &str) -> Vec<String> {
        let given = |name| self.config.all(&format!("remote.{remote}.{name}"));
        let (urls, push_urls) = (given("url"), given("pushurl"));
        let for_pushes = urls.iter().filter_map(|url| self.rewritten(url, "pushinsteadof"));
        let for_pushes = Vec::from_iter(for_pushes);
        if push_urls.is_empty() && !for_pushes.is_empty() {
            return for_pushes;
        }
        let urls = if push_urls.is_empty() { urls } else { push_urls };
        let usual = |url: &str| self.rewritten(url, "insteadof").unwrap_or_else(|| url.to_owned());
        urls.into_iter().map(usual).collect()
    }

    /// `url` with its start replaced, by the setting called `name` that matches most of it.
    fn rewritten(&self, url: &str, name: &str) -> Option<String> {
        let fitting = self.config.each("url", name);
        let fitting = fitting.filter_map(|(base, start)| Some((base, url.strip_prefix(start)?)));
        fitting.min_by_key(|(_, rest)| rest.len()).map(|(base, rest)| format!("{base}{rest}"))
    }
}

/// The object that the ref `name` points to, if it is among the packed ones in `common`.
pub fn packed_ref(common: &Path, name: &str) -> Option<String> {
    let refs = read_start(&common.join("packed-refs"), MAX_PACKED_REFS_BYTES).ok()?;
    let end = memchr::memmem::find(&refs, format!(" {name}\n").as_bytes())?;
    String::from_utf8(refs[..end].rsplit(|&byte| byte == b'\n').next()?.to_vec()).ok()
}
