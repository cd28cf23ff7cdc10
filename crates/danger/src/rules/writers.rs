//! Programs that change the files they are given.

use Writes::{Copy, Download, InPlace, Move, Named, NoText, Operands, Tee, Unpack};

use super::deletes;
use super::pattern::SHREDDERS;
use crate::Judged;
use crate::arguments::{Arguments, among};
use crate::invocation::{Invocation, Stream, Word};
use crate::judge::Judge;
use crate::judge::agent_texts::Change;
use crate::loss::rescue::Loss;

enum Writes {
    /// Changes every operand.
    Operands,
    /// Changes every operand, and adds no text to it.
    NoText,
    /// Changes every operand, given one of these options.
    InPlace(&'static str),
    /// Writes the file or folder that one of these options names.
    Named(&'static str),
    /// Unpacks an archive here, or in the folder that one of these options names.
    Unpack(&'static str),
    /// Writes its input to every operand.
    Tee,
    /// Copies its operands to the last one.
    Copy,
    /// As `Copy`, and lets the originals be changed or lost.
    Move,
    /// Saves a URL as one of these options says, or under the URL's own name.
    Download(&'static str),
}

const WRITERS: &[(&str, Writes)] = &[
    (
        "rm|unlink|rmdir|shred|rimraf|trash|trash-put|touch|truncate|chmod|chown|chgrp|chattr|chflags|setfacl|mkfifo",
        NoText,
    ),
    ("vi|vim|nvim|ex|ed|nano|emacs|patch|sd|dos2unix|unix2dos|gzip|bzip2|xz|rename", Operands),
    ("sed|gsed|perl|ruby|yq|awk|gawk", InPlace("-i|--in-place|--inplace")),
    ("prettier|biome", InPlace("-w|--write")),
    ("sort|pv|gpg|base64|envsubst", Named("-o|--output")),
    ("unzip", Unpack("-d")),
    ("tar|gtar|bsdtar", Unpack("-C|--directory")),
    ("tee|sponge", Tee),
    ("cp|install|rsync|scp|ditto", Copy),
    ("mv|ln", Move),
    ("curl", Download("-o|--output|--output-dir")),
    ("wget", Download("-O|--output-document|-P|--directory-prefix")),
    ("aria2c|http|https|xh", Download("-o|--out|--output")),
];

/// One slip in the script of these empties a file, and the call does not show what was in it.
const SCRIPTED_EDITORS: &str = "sed|gsed|perl|ruby|yq|awk|gawk|sd|ed|ex";
/// Options of rsync whose value could be taken for the destination.
const RSYNC_VALUED: &str = "-e|--rsh|-f|--filter|--exclude|--include|--exclude-from|--include-from|\
    --files-from|--chmod|--chown|--bwlimit|--timeout|--max-size|--min-size|--backup-dir|--suffix";

pub fn check(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> Judged {
    let Invocation { cwd, source, .. } = call;
    let parse = |valued| Arguments::parse(call.arguments(), valued);
    if program == "dd" {
        let output = |word: &Word| Some(word.with_text(word.text.strip_prefix("of=")?));
        let mut files = call.arguments().iter().filter_map(output);
        return files.try_for_each(|file| judge.write(cwd, &file, call.stdin.clone(), source));
    }
    let lose: Option<fn(Word) -> Loss> = match program {
        "truncate" => Some(Loss::Overwritten),
        _ if among(SHREDDERS, program) => Some(Loss::Shredded),
        "rm" if parse("").has("-P") => Some(Loss::Shredded),
        _ => None,
    };
    for (file, loss) in parse("").words().filter_map(|file| Some((file, lose?))) {
        judge.lose(cwd, file, loss);
    }
    let Some((_, writes)) = WRITERS.iter().find(|(programs, _)| among(programs, program)) else {
        return Ok(());
    };
    match writes {
        InPlace(options) if !parse("").may_have(options) => Ok(()),
        Operands | NoText | InPlace(_) => {
            let change = match writes {
                NoText => Some(Change::Whole("")),
                InPlace(_) if among("prettier|biome", program) => Some(Change::Appended("")),
                InPlace(_) => Some(Change::Somewhere(source)),
                _ => None,
            };
            parse("").words().try_for_each(|file| {
                if among(SCRIPTED_EDITORS, program) {
                    judge.lose(cwd, file, Loss::Overwritten);
                }
                judge.edit(cwd, file, change.as_ref(), source)
            })
        }
        Named(options) => parse(options).values(options).try_for_each(|file| {
            judge.lose(cwd, file, Loss::Overwritten);
            judge.change(cwd, file, source)
        }),
        Unpack(options) => unpack(judge, call, options),
        Tee if parse("").may_have("-a|--append") => parse("")
            .words()
            .try_for_each(|file| judge.append(cwd, file, call.stdin.clone(), source)),
        Tee => parse("")
            .words()
            .try_for_each(|file| judge.write(cwd, file, call.stdin.clone(), source)),
        Copy => copy(judge, program, call, false),
        Move => copy(judge, program, call, true),
        Download(options) => download(judge, program, call, options),
    }
}

fn copy(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>, moves: bool) -> Judged {
    let target = if program == "rsync" { "" } else { "-t|--target-directory" };
    let arguments =
        Arguments::parse(call.arguments(), if program == "rsync" { RSYNC_VALUED } else { target });
    let mut originals: Vec<_> = arguments.words().collect();
    let Some(destination) = arguments.values(target).next().or_else(|| originals.pop()) else {
        return Ok(());
    };
    let (place, Invocation { cwd, source, .. }) = (judge.place, call);
    let names_a_file = destination.file_name().trim_start_matches('.').contains('.')
        && !destination.text.ends_with('/')
        && !place.is_folder(cwd, destination);
    if program == "mv" {
        move_to_temp(judge, call, &originals, destination)?;
    }
    if originals.is_empty() {
        judge.change(cwd, destination, source)?;
    }
    for original in originals {
        // With a last slash, rsync copies what is in a folder, and not the folder.
        let is_contents = arguments.has("-T|--no-target-directory")
            || (program == "rsync" && original.text.ends_with('/'));
        let from = place.resolve(
            cwd,
            &if is_contents && !moves {
                original.join(&Word::literal("."))
            } else {
                original.clone()
            },
        );
        judge.lose(cwd, destination, |to| Loss::Copied { from, to, moves: program == "mv" });
        let is_agent_text = judge.is_agent_text(cwd, original) && program != "ln";
        if moves && !is_agent_text {
            judge.change(cwd, original, source)?;
        }
        let content = judge.content(cwd, original, call.stdin);
        let inside = destination.join(&original.with_text(original.file_name()));
        let into_texts = !names_a_file && judge.is_agent_text(cwd, &inside);
        let files = [(!into_texts).then_some(destination), (!names_a_file).then_some(&inside)];
        for file in files.into_iter().flatten() {
            match &content {
                // A text that the agent has already gains nothing by moving.
                Stream::File(_) if is_agent_text && judge.is_agent_text(cwd, file) => {}
                Stream::File(_) if program == "ln" || !judge.is_agent_text(cwd, file) => {
                    judge.change(cwd, file, source)?;
                }
                _ => judge.write(cwd, file, content.clone(), source)?,
            }
        }
    }
    Ok(())
}

/// What is in a temp folder may be deleted unasked, so moving the project's files there is a delete.
fn move_to_temp(
    judge: &mut Judge<'_>,
    call: Invocation<'_>,
    originals: &[&Word],
    destination: &Word,
) -> Judged {
    let (place, cwd) = (judge.place, call.cwd);
    if !place.is_in_temp(&place.resolve(cwd, destination)) && !place.is_scratch(cwd, destination) {
        return Ok(());
    }
    let may_be_folder = |path: &&Word| match place.look_at(cwd, path) {
        Some(found) => found.is_dir(),
        None => !path.file_name().contains('.') || path.text.ends_with('/'),
    };
    let mark = judge.mark();
    deletes::check_targets(judge, call, originals, originals.iter().any(may_be_folder))?;
    for finding in judge.found_since(mark) {
        finding.reason = finding.reason.replacen("deletes", "moves", 1) + " to a temporary folder";
    }
    Ok(())
}

fn unpack(judge: &mut Judge<'_>, call: Invocation<'_>, options: &str) -> Judged {
    let is_zip = call.program() == "unzip";
    let valued =
        if is_zip { options.into() } else { format!("{options}|-f|--file|--strip-components") };
    let arguments = Arguments::parse(call.arguments(), &valued);
    // The first word may hold tar's options without a dash.
    let has_x =
        |mode: &Word| !mode.text.starts_with('-') && mode.text.contains('x') || !mode.is_known();
    if !is_zip
        && !arguments.may_have("-x|--extract|--get")
        && !call.arguments().first().is_some_and(has_x)
    {
        return Ok(());
    }
    let folder = arguments.values(options).next().cloned();
    folder.iter().try_for_each(|folder| judge.change(call.cwd, folder, call.source))?;
    let folder = folder.unwrap_or_else(|| Word::literal("."));
    let named = Vec::from_iter(arguments.values("-f|--file").chain(arguments.words()));
    if !(is_zip && arguments.has("-l|-t|-p|-v|-Z|-n")) {
        let count =
            arguments.values("--strip-components").last().and_then(|count| count.text.parse().ok());
        let strips = (!is_zip || !arguments.has("-j")).then_some(count.unwrap_or(0));
        let piped = if let Stream::File(file) = call.stdin { Some(file) } else { None };
        let with_ending = named
            .first()
            .filter(|_| is_zip)
            .map(|name| name.with_text(format!("{}.zip", name.text)));
        // The archive is one of the first two operands. Any others name its members.
        for archive in named.iter().copied().take(2).chain(piped).chain(&with_ending) {
            let archive = judge.place.resolve(call.cwd, archive);
            judge.lose(call.cwd, &folder, |folder| Loss::Unpacked { archive, folder, strips });
        }
    }
    let mut archives = named.iter();
    if call.stdin.is_download()
        || archives.any(|archive| judge.content(call.cwd, archive, call.stdin).is_download())
    {
        judge.unpack_download(call.cwd, &folder);
    }
    Ok(())
}

fn download(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>, options: &str) -> Judged {
    let arguments = Arguments::parse(call.arguments(), options);
    let mut files: Vec<_> = arguments.values(options).cloned().collect();
    let keeps_name = match program {
        "curl" => arguments.has("-O|--remote-name|--remote-name-all"),
        _ => !arguments.has("-O|--output-document|-o|--out|--output"),
    };
    let folder = files.first().cloned().unwrap_or_else(|| Word::literal("."));
    for url in arguments.words().filter(|_| keeps_name) {
        let url = url.with_text(url.text.split(['?', '#']).next().unwrap_or_default());
        judge.spend(folder.text.len(), call.source)?;
        files.push(folder.join(&Word::literal(url.file_name())));
    }
    files.iter().try_for_each(|file| judge.write(call.cwd, file, Stream::Download, call.source))
}
