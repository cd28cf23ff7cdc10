//! Programs that change the files they are given.

use Writes::{Copy, Download, InPlace, Move, Named, Operands, Tee, Unpack};

use crate::Judged;
use crate::arguments::{Arguments, among, fits};
use crate::invocation::{Invocation, Stream, Word};
use crate::judge::Judge;

enum Writes {
    /// Changes every operand.
    Operands,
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
        "rm|unlink|rmdir|shred|rimraf|trash|trash-put|touch|truncate|chmod|chown|chgrp|chattr|chflags|setfacl|rename|mkfifo",
        Operands,
    ),
    ("vi|vim|nvim|ex|ed|nano|emacs|patch|sd|dos2unix|unix2dos|gzip|bzip2|xz", Operands),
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

pub fn check(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> Judged {
    let Invocation { cwd, source, .. } = call;
    let parse = |valued| Arguments::parse(call.arguments(), valued);
    if program == "dd" {
        let output = |word: &Word| Some(word.with_text(word.text.strip_prefix("of=")?));
        let mut files = call.arguments().iter().filter_map(output);
        return files.try_for_each(|file| judge.write(cwd, &file, call.stdin.clone(), source));
    }
    let Some((_, writes)) = WRITERS.iter().find(|(programs, _)| among(programs, program)) else {
        return Ok(());
    };
    match writes {
        InPlace(options) if !parse("").may_have(options) => Ok(()),
        Operands | InPlace(_) => {
            parse("").words().try_for_each(|file| judge.change(cwd, file, source))
        }
        Named(options) => {
            parse(options).values(options).try_for_each(|file| judge.change(cwd, file, source))
        }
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
    let arguments = Arguments::parse(call.arguments(), target);
    let mut originals: Vec<_> = arguments.words().collect();
    let Some(destination) = arguments.values(target).next().or_else(|| originals.pop()) else {
        return Ok(());
    };
    judge.change(call.cwd, destination, call.source)?;
    for original in originals {
        if moves {
            judge.change(call.cwd, original, call.source)?;
        }
        let content = judge.content(call.cwd, original, call.stdin);
        let inside = destination.join(&original.with_text(original.file_name()));
        let names_a_file = destination.file_name().trim_start_matches('.').contains('.')
            && !destination.text.ends_with('/')
            && !judge.place.is_folder(call.cwd, destination);
        for file in [destination, &inside].into_iter().take(if names_a_file { 1 } else { 2 }) {
            match content {
                Stream::File(_) => judge.change(call.cwd, file, call.source)?,
                _ => judge.write(call.cwd, file, content.clone(), call.source)?,
            }
        }
    }
    Ok(())
}

fn unpack(judge: &mut Judge<'_>, call: Invocation<'_>, options: &str) -> Judged {
    let arguments = Arguments::parse(call.arguments(), options);
    let only_reads = call
        .arguments()
        .first()
        .is_some_and(|mode| fits("c*|-c*|t*|-t*|-l|--create|--list", &mode.text));
    if only_reads && call.program() != "unzip" {
        return Ok(());
    }
    let folder = arguments.values(options).next().cloned();
    folder.iter().try_for_each(|folder| judge.change(call.cwd, folder, call.source))?;
    let mut archives = arguments.words();
    if call.stdin.is_download()
        || archives.any(|archive| judge.content(call.cwd, archive, call.stdin).is_download())
    {
        judge.unpack_download(call.cwd, &folder.unwrap_or_else(|| Word::literal(".")));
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
