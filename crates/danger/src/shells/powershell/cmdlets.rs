//! What is known of cmdlets: their aliases, and the rows of `cmdlets.txt`.

use super::parameters::Parameters;
use super::value::{self, Item};
use crate::Kind;
use crate::arguments::{among, fits};

const ALIASES: &[(&str, &str)] = &[
    ("rm|ri|del|erase|rd|rmdir", "remove-item"),
    ("cp|copy|cpi", "copy-item"),
    ("mv|move|mi", "move-item"),
    ("ren|rni", "rename-item"),
    ("ni|md|mkdir", "new-item"),
    ("ls|dir|gci", "get-childitem"),
    ("cat|type|gc", "get-content"),
    ("gi", "get-item"),
    ("si", "set-item"),
    ("sc", "set-content"),
    ("ac", "add-content"),
    ("clc", "clear-content"),
    ("cli", "clear-item"),
    ("sp", "set-itemproperty"),
    ("rp", "remove-itemproperty"),
    ("tee", "tee-object"),
    ("epcsv", "export-csv"),
    ("sls", "select-string"),
    ("cd|chdir|sl", "set-location"),
    ("pushd", "push-location"),
    ("popd", "pop-location"),
    ("pwd|gl", "get-location"),
    ("rvpa", "resolve-path"),
    ("echo|write", "write-output"),
    ("%|foreach", "foreach-object"),
    ("?|where", "where-object"),
    ("select", "select-object"),
    ("sort", "sort-object"),
    ("measure", "measure-object"),
    ("ft|fl|fw", "format-table"),
    ("iex", "invoke-expression"),
    ("icm", "invoke-command"),
    ("ii", "invoke-item"),
    ("ipmo", "import-module"),
    ("iwr|curl|wget", "invoke-webrequest"),
    ("irm", "invoke-restmethod"),
    ("start|saps", "start-process"),
    ("ps|gps", "get-process"),
    ("kill|spps", "stop-process"),
    ("gcm", "get-command"),
    ("sal|nal|new-alias", "set-alias"),
    ("set|sv|nv|new-variable", "set-variable"),
];

const KINDS: [Kind; 8] = [
    Kind::Disk,
    Kind::DeleteIndirect,
    Kind::Database,
    Kind::Privilege,
    Kind::Persistence,
    Kind::Secrets,
    Kind::PublishDeploy,
    Kind::InfraDelete,
];

/// A command with one of these before its dash is a cmdlet or a function, and not a program.
const VERBS: &str = "add|clear|compare|compress|convert|convertfrom|convertto|copy|deploy|destroy|disable|\
    drop|enable|expand|export|foreach|format|get|grant|group|import|initialize|install|invoke|join|measure|\
    move|new|out|pop|publish|purge|push|register|remove|rename|reset|resize|resolve|restart|restore|search|\
    select|send|set|sort|split|start|stop|suspend|switch|tee|test|uninstall|unpublish|unregister|update|\
    wait|where|write";

/// The full name of the cmdlet that `name`, in lower case, stands for.
pub fn full_name(name: &str) -> Option<&str> {
    // As in `Microsoft.PowerShell.Management\Remove-Item`.
    let bare = name.split_once('\\').filter(|(module, _)| module.starts_with(char::is_alphabetic));
    let bare = bare.map_or(name, |(_, bare)| bare);
    let is_cmdlet = bare.split_once('-').is_some_and(|(verb, noun)| {
        among(VERBS, verb) && noun.chars().all(|c| c.is_ascii_alphanumeric())
    });
    let alias = || ALIASES.iter().find(|(aliases, _)| among(aliases, name)).map(|(_, full)| *full);
    is_cmdlet.then_some(bare).or_else(alias)
}

/// The kind of the first row that fits.
pub fn danger(name: &str, parameters: &Parameters<'_>) -> Option<Kind> {
    let mut heading = "";
    let mut rows = include_str!("cmdlets.txt").lines().filter(|row| !row.starts_with('#'));
    rows.find(|row| {
        if let Some(next) = row.strip_prefix('[') {
            heading = next.trim_end_matches(']');
        }
        let mut terms = row.split(' ');
        terms.next().is_some_and(|names| fits(names, name))
            && terms.all(|term| holds(term, parameters))
    })?;
    KINDS.into_iter().find(|kind| kind.name() == heading)
}

fn holds(term: &str, parameters: &Parameters<'_>) -> bool {
    let any_fits =
        |values, given: &[Item]| value::words(given).iter().any(|word| fits(values, &word.text));
    match term.strip_prefix('-').map(|names| names.split_once('=').ok_or(names)) {
        Some(Ok((names, values))) => any_fits(values, &parameters.named(names)),
        Some(Err(names)) => parameters.has(names),
        None => any_fits(term, &parameters.values()),
    }
}
