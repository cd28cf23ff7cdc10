//! Finds secrets by their place among a command's words.

use super::names::{Meaning, is_among, is_name_character, looks_like_a_password};
use super::words::{self, unquoted};
use super::{Found, literal};

/// How far to follow a command that is quoted in another, as in `ssh box "sh -c '…'"`.
const DEPTH: usize = 4;

/// Where a program takes a secret that no name gives away.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Place {
    /// The value of this option.
    Option(&'static str),
    /// The same, but only in one word with it: `mysql -p shop` names a database.
    Joined(&'static str),
    /// The password in this option's `USER:PASSWORD`.
    Login(&'static str),
    /// The operand with this index. The word that named the place is followed by operand 0.
    Operand(usize),
    /// The command's last word.
    Last,
    /// The word after any secret's name.
    Settings,
    /// The value of any `NAME=VALUE`.
    Assignments,
    /// Its standard input.
    Input,
}

/// The places that a program or subcommand brings, given the word that follows it.
fn places(word: &str, next: &str) -> &'static [Place] {
    use Place::*;
    match (word, next) {
        ("curl", _) => &[
            Login("-u"),
            Login("-U"),
            Login("--user"),
            Login("--proxy-user"),
            Option("--oauth2-bearer"),
            Option("-b"),
        ],
        ("http" | "https" | "xh", _) => &[Login("-a")],
        ("lftp", _) => &[Login("-u")],
        ("smbclient" | "rpcclient", _) => &[Login("-U"), Login("--user")],
        ("mysqladmin", _) => &[Joined("-p"), Settings],
        ("mysql" | "mysqldump" | "mysqlimport" | "mysqlcheck" | "mariadb" | "mariadb-dump", _) => {
            &[Joined("-p")]
        }
        ("7z" | "7za" | "7zz" | "rar" | "unrar", _) => &[Joined("-p")],
        ("mongo" | "mongosh" | "mongodump" | "mongorestore" | "mongoexport" | "mongoimport", _) => {
            &[Option("-p")]
        }
        ("sshpass" | "twine" | "cypher-shell" | "cqlsh" | "useradd" | "usermod", _) => {
            &[Option("-p")]
        }
        (
            "zip" | "unzip" | "sqlcmd" | "bcp" | "ipmitool" | "mosquitto_pub" | "mosquitto_sub",
            _,
        ) => &[Option("-P")],
        ("redis-cli" | "valkey-cli", _) => &[Option("-a"), Settings],
        ("ldapsearch" | "ldapadd" | "ldapmodify" | "ldapdelete" | "ldapwhoami", _) => {
            &[Option("-w")]
        }
        ("security", _) if next.starts_with("add-") => &[Option("-w")],
        ("security", _) if next.ends_with("-keychain") => &[Option("-p")],
        ("ssh-keygen", _) => &[Option("-N"), Option("-P")],
        ("openssl", "passwd") => &[Last],
        ("openssl", _) => {
            &[Option("-k"), Option("-K"), Option("-hmac"), Login("-passin"), Login("-passout")]
        }
        ("htpasswd" | "mosquitto_passwd", _) if next.starts_with('-') && next.contains('b') => {
            &[Last]
        }
        ("wpa_passphrase" | "add_user" | "change_password", _) => &[Operand(1)],
        ("nuget", _) => &[Option("-k")],
        ("put-parameter", _) => &[Option("--value")],
        ("sqlplus" | "unseal", _) => &[Operand(0)],
        ("net", "user") => &[Operand(2)],
        ("ConvertTo-SecureString", _) => &[Operand(0), Option("-String"), Option("-AsPlainText")],
        ("cargo" | "vault" | "wandb", "login") => &[Operand(1)],
        ("login", _) => &[Option("-p"), Input],
        ("secret" | "secrets" | "user-secrets" | "kv", "set" | "put" | "create" | "add") => {
            &[Operand(2), Option("-b"), Option("--body"), Option("--value"), Assignments, Input]
        }
        ("create", "secret") => &[Assignments],
        ("set" | "setx" | "setenv" | "env:set" | "config" | "configure", _) => &[Settings],
        ("nmcli" | "ngrok" | "machine", _) => &[Settings],
        ("sudo", "-S") | ("env", "add") | ("chpasswd" | "passwd" | "cryptsetup", _) => &[Input],
        ("--password-stdin" | "--with-token" | "--passphrase-fd", _) => &[Input],
        _ => &[],
    }
}

pub(super) fn find<'a>(text: &'a str, found: &mut Found<'a>) {
    find_nested(text, DEPTH, found);
}

fn find_nested<'a>(text: &'a str, depth: usize, found: &mut Found<'a>) {
    let commands = words::split(text);
    for (index, command) in commands.iter().enumerate() {
        let reads_secret = find_in_words(&command.words, found);
        let is_input = match command.operator {
            "|" => reads_secret,
            ">" | ">>" => command.words.first().is_some_and(|file| is_secret_file(file)),
            _ => false,
        };
        if is_input {
            found.extend(echoed(&commands[index - 1].words).filter_map(literal));
        }
        if let Some(next) = commands.get(index + 1).filter(|next| next.operator == "<<<") {
            found
                .extend(next.words.first().filter(|_| reads_secret).and_then(|word| literal(word)));
        }
        for word in command.words.iter().filter(|word| depth > 0 && word.contains(' ')) {
            words::quotations(word).for_each(|inside| find_nested(inside, depth - 1, found));
        }
    }
}

/// Also says whether the command reads a secret from its input.
///
/// Any word can be the program, so `sudo`, `docker exec` and the like need no rules.
fn find_in_words<'a>(words: &[&'a str], found: &mut Found<'a>) -> bool {
    // Each with the count of operands since it was named.
    let mut active: Vec<(Place, usize)> = Vec::new();
    for (index, &written) in words.iter().enumerate() {
        let (word, next) = (unquoted(written), words.get(index + 1).copied());
        let before = index.checked_sub(1).map_or("", |index| unquoted(words[index]));
        let value = next.filter(|next| !unquoted(next).starts_with('-'));
        if value.is_some_and(|value| introduces(before, word, value)) {
            found.extend(value.and_then(literal));
        }
        let is_operand = !word.starts_with('-') && !before.starts_with('-');
        for (place, operands) in &mut active {
            let secret = match *place {
                Place::Option(option) => {
                    value_of(option, word, value).filter(|value| !is_port_mapping(value))
                }
                Place::Joined(option) => value_of(option, word, None),
                Place::Login(option) => value_of(option, word, value).and_then(password_in),
                Place::Operand(wanted) => {
                    (is_operand && *operands == wanted && !word.contains('=')).then_some(written)
                }
                Place::Last => next.is_none().then_some(written),
                Place::Settings => value.filter(|_| {
                    !word.contains('=') && (Meaning::of(word) == Meaning::Secret || word == "AUTH")
                }),
                Place::Assignments => assigned(word),
                Place::Input => None,
            };
            *operands += usize::from(is_operand);
            found.extend(secret.and_then(literal));
        }
        let program = program_in(word);
        if program == "ssh" {
            // Its `-p` is a port, even after `sshpass`.
            active.clear();
        }
        for &place in places(program, next.map_or("", unquoted)) {
            if !active.iter().any(|(known, _)| *known == place) {
                active.push((place, 0));
            }
        }
    }
    active.iter().any(|(place, _)| *place == Place::Input)
}

/// Whether `word` says, for any program, that `value` after it is a secret.
fn introduces(before: &str, word: &str, value: &str) -> bool {
    let bare = unquoted(value);
    if !word.chars().all(is_name_character) {
        false
    } else if word.starts_with('-') {
        Meaning::of(word).covers(bare)
    } else if word.eq_ignore_ascii_case("by") {
        before.eq_ignore_ascii_case("identified") || before.ends_with("_password")
    } else if is_among(word, &["password", "passphrase", "bearer", "token"]) {
        // As SQL writes it. In prose, the next word is seldom a secret.
        value.starts_with('\'') && word.eq_ignore_ascii_case("password")
            || looks_like_a_password(bare)
    } else {
        false
    }
}

/// The `mysql` of `/usr/bin/mysql`, `$(mysql` and `run(["mysql.exe"`.
fn program_in(word: &str) -> &str {
    let name = word.trim_end_matches(['"', '\'']).rsplit(['/', '\\', '(', '`', '"', '\'']).next();
    name.filter(|_| !word.contains("://")).unwrap_or_default().trim_end_matches(".exe")
}

/// The value of `option`, if `word` is that option: `-u VALUE`, `-su VALUE`, `-uVALUE`, `--user=VALUE`.
fn value_of<'a>(option: &str, word: &'a str, next: Option<&'a str>) -> Option<&'a str> {
    let is_letter = option.len() == 2;
    let is_cluster = is_letter
        && word.len() <= 5
        && word.ends_with(&option[1..])
        && word.strip_prefix('-').is_some_and(|all| all.chars().all(|c| c.is_ascii_alphabetic()));
    match word.strip_prefix(option) {
        Some("") => next,
        Some(rest) => rest.strip_prefix('=').or(is_letter.then_some(rest)),
        None => next.filter(|_| is_cluster),
    }
}

/// A user with an empty password is itself the key.
fn password_in(login: &str) -> Option<&str> {
    let login = unquoted(login);
    let (user, password) = login.split_once(':').or_else(|| login.split_once(['%', ',']))?;
    (!is_among(user, &["env", "file"])).then_some(if password.is_empty() { user } else { password })
}

/// The value in `NAME=VALUE` or `--from-literal=NAME=VALUE`.
fn assigned(word: &str) -> Option<&str> {
    let assignment = word.strip_prefix("--from-literal=").unwrap_or(word);
    unquoted(assignment)
        .split_once('=')
        .filter(|_| !assignment.starts_with('-'))
        .map(|(_, value)| value)
}

/// As in `docker run --name mongo -p 27017:27017`.
fn is_port_mapping(value: &str) -> bool {
    value.contains(':') && value.chars().all(|c| c.is_ascii_digit() || ":.".contains(c))
}

fn is_secret_file(path: &str) -> bool {
    let name = program_in(unquoted(path));
    Meaning::of(name.strip_suffix(".txt").unwrap_or(name).rsplit('.').next().unwrap_or(name))
        == Meaning::Secret
}

/// What the command prints, if it is an `echo` or a `printf`.
fn echoed<'a>(words: &[&'a str]) -> impl Iterator<Item = &'a str> {
    let arguments = words.iter().skip_while(|word| !matches!(program_in(word), "echo" | "printf"));
    let is_text = |word: &&str| !matches!(unquoted(word), "-n" | "-e" | "%s" | r"%s\n");
    arguments.skip(1).copied().filter(is_text)
}
