//! Finds logins and webhook keys in URLs. The values in a query are [fields](super::fields).

use super::{Found, literal};

pub(super) fn find<'a>(text: &'a str, found: &mut Found<'a>) {
    for (before, after) in text.split("://").zip(text.split("://").skip(1)) {
        let url = after.split([' ', '\n', '"', '\'']).next().unwrap_or(after);
        let is_web = before.ends_with("http") || before.ends_with("https");
        found.extend(
            [login(url, is_web), webhook_key(url)].into_iter().flatten().filter_map(literal),
        );
    }
    // Go's MySQL driver takes `USER:PASSWORD@tcp(HOST)`.
    for before in text.split_inclusive("@tcp(").filter(|before| before.ends_with("@tcp(")) {
        let url = before.rsplit([' ', '\n', '"', '\'']).next();
        found.extend(url.and_then(|url| login(url, false)).and_then(literal));
    }
}

fn login(url: &str, is_web: bool) -> Option<&str> {
    let authority = url.split(['/', '?', '#']).next()?;
    let is_port = |port: &str| {
        port.starts_with('$') || !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit())
    };
    let (login, _) = match authority.rsplit_once('@') {
        Some(parts) => parts,
        // A password with a `/` in it cuts the authority short.
        None if !is_port(authority.rsplit_once(':')?.1) => url.rsplit_once('@')?,
        None => return None,
    };
    match login.split_once(':') {
        Some((key, "" | "x-oauth-basic")) => Some(key),
        Some((_, password)) => Some(password),
        // Elsewhere a lone name is a user, as in `ssh://git@host`.
        None => is_web.then_some(login),
    }
}

/// The key in `HOST/webhooks/ID/KEY`, `hooks.HOST/…/KEY` and `HOST/botID:KEY/…`.
fn webhook_key(url: &str) -> Option<&str> {
    let segments: Vec<&str> = url.split(['?', '#', ';']).next()?.split('/').collect();
    let is_hook = |segment: &&str| segment.starts_with("hooks.") || *segment == "webhooks";
    match segments.iter().position(is_hook) {
        Some(index) => segments.get(index + 2..)?.last().copied().filter(|key| !key.contains('.')),
        None => Some(segments.get(1)?.strip_prefix("bot")?.split_once(':')?.1),
    }
}
