//! Tells from the name of a variable, option, header or field whether its value is a secret.

/// These count at the end of any word too, as in `PGPASSWORD` and `authtoken`.
const ENDINGS: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "passcode",
    "secret",
    "token",
    "credential",
    "credentials",
    "apikey",
    "accesskey",
    "secretkey",
    "authkey",
    "privatekey",
    "authorization",
    "cookie",
    "pwd",
    "storepass",
    "keypass",
    "sshpass",
    "sessionid",
    "psk",
];
/// These name a secret at the end of a longer name, as in `DB_PASS`. Alone they only may.
const SHORT_FORMS: &[&str] = &["pass", "pw", "pat", "auth", "creds"];
const KINDS_OF_KEY: &[&str] = &[
    "access",
    "account",
    "admin",
    "api",
    "app",
    "auth",
    "client",
    "deploy",
    "encryption",
    "license",
    "master",
    "private",
    "service",
    "shared",
    "signing",
    "subscription",
];
const DOUBTFUL: &[&str] = &["key", "sig", "signature", "sid", "session", "code", "login", "salt"];
/// A name that ends so is about a secret, as `TOKEN_FILE` is.
const ABOUT: &[&str] = &[
    "arn", "command", "count", "dir", "endpoint", "env", "expiry", "fd", "file", "header",
    "helper", "id", "jar", "length", "limit", "name", "path", "stdin", "ttl", "type", "url",
];
/// A name that starts so is a switch, as `--no-password` is.
const SWITCHES: &[&str] = &["ask", "has", "is", "no", "show", "skip", "use", "with"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Meaning {
    Secret,
    /// As with `key`, it depends on the value.
    Doubtful,
    Plain,
}

impl Meaning {
    pub fn of(name: &str) -> Self {
        let parts = parts(name);
        let (Some(first), Some(last)) = (parts.first(), parts.last()) else { return Self::Plain };
        if is_among(last, ABOUT) || is_among(first, SWITCHES) {
            return Self::Plain;
        }
        // `STRIPE_KEY` is a secret, and `sort_key` is not.
        let is_variable = !name.contains(char::is_lowercase);
        let is_secret_key = |pair: &[&str]| {
            pair[1].eq_ignore_ascii_case("key") && (is_variable || is_among(pair[0], KINDS_OF_KEY))
        };
        if parts.iter().any(|part| ENDINGS.iter().any(|ending| ends_with(part, ending)))
            || parts.windows(2).any(is_secret_key)
            || is_among(last, SHORT_FORMS) && (parts.len() > 1 || name.starts_with('-'))
        {
            Self::Secret
        } else if is_among(last, DOUBTFUL) || is_among(last, SHORT_FORMS) {
            Self::Doubtful
        } else {
            Self::Plain
        }
    }

    /// Whether `value` is a secret under a name with this meaning.
    pub fn covers(self, value: &str) -> bool {
        self == Self::Secret || self == Self::Doubtful && looks_like_a_password(value)
    }
}

/// Letters and digits together, which no word, number, file or version is.
pub(super) fn looks_like_a_password(value: &str) -> bool {
    value.len() >= 6
        && value.contains(|c: char| c.is_ascii_digit())
        && value.contains(|c: char| c.is_ascii_alphabetic())
        && !value.contains(['/', '.', '-', '_', ':', ' ', '(', '[', '=', '>', '\\'])
}

pub(super) fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.')
}

pub(super) fn is_among(word: &str, list: &[&str]) -> bool {
    list.iter().any(|listed| listed.eq_ignore_ascii_case(word))
}

fn ends_with(word: &str, ending: &str) -> bool {
    word.len() >= ending.len() && word[word.len() - ending.len()..].eq_ignore_ascii_case(ending)
}

/// The words of a name such as `X-Api-Key`, `apiKey` or `API_KEY_2`.
fn parts(name: &str) -> Vec<&str> {
    let (mut parts, bytes) = (Vec::new(), name.as_bytes());
    let is_one_word = |a: &u8, b: &u8| {
        a.is_ascii_uppercase() && b.is_ascii_alphabetic()
            || a.is_ascii_lowercase() && b.is_ascii_lowercase()
    };
    for part in bytes.chunk_by(is_one_word).filter(|part| part[0].is_ascii_alphabetic()) {
        parts.extend(str::from_utf8(part));
    }
    parts
}
