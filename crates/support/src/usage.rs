//! Man pages and shell completions, made from a program's own command line.

use std::path::Path;
use std::{env, fs, io, process};

use clap::{Arg, ArgAction, Command};
use clap_complete::{Generator, Shell};

const FLAG: &str = "--write-usage";

/// Each shell, and where it looks below a `share` folder. PowerShell looks nowhere.
const COMPLETIONS: [(Shell, &str); 4] = [
    (Shell::Bash, "bash-completion/completions"),
    (Shell::Fish, "fish/vendor_completions.d"),
    (Shell::Zsh, "zsh/site-functions"),
    (Shell::PowerShell, "powershell"),
];

/// If the command line is `--write-usage DIR`, writes the files for `programs` there, and exits.
pub fn write_if_asked<const N: usize>(programs: impl FnOnce() -> [Command; N]) {
    let arguments = Vec::from_iter(env::args_os().skip(1));
    let share = match &arguments[..] {
        [flag, folder] if flag == FLAG => Path::new(folder),
        _ => return,
    };
    if let Err(error) = programs().into_iter().try_for_each(|program| write(program, share)) {
        eprintln!("cannot write in {}: {error}; give {FLAG} a folder of yours", share.display());
        process::exit(1);
    }
    process::exit(0);
}

fn write(mut program: Command, share: &Path) -> io::Result<()> {
    let folder = |name: &str| fs::create_dir_all(share.join(name)).map(|()| share.join(name));
    clap_mangen::generate_to(program.clone(), folder("man/man1")?)?;

    let name = program.get_name().to_owned();
    program.set_bin_name(&name);
    program.build();
    for (shell, place) in COMPLETIONS {
        let mut script = Vec::new();
        shell.try_generate(&program, &mut script)?;
        // For bash, clap spells a name with a hyphen in two ways, and then finds no subcommand.
        let script = String::from_utf8_lossy(&script)
            .replace(&name.replace('-', "__subcmd__"), &name.replace('-', "__"));
        fs::write(folder(place)?.join(shell.file_name(&name)), script)?;
    }
    Ok(())
}

/// The command line of a program that does without clap, read from help in clap's layout.
pub fn from_help(name: &'static str, help: &'static str) -> Command {
    let (about, rest) = help.split_once("\n\nUsage: ").unwrap_or((help, ""));
    let usage = rest.lines().next().unwrap_or_default();
    let program = Command::new(name).version(env!("CARGO_PKG_VERSION"));
    let program = program.about(about.split("\n\n").next().unwrap_or_default()).long_about(about);
    let options = rest.split("\n      --").skip(1).filter_map(option);
    program.args(usage.split(' ').filter_map(choice)).args(options)
}

/// As in `this|that`.
fn choice(word: &'static str) -> Option<Arg> {
    let choices = Vec::from_iter(word.split('|'));
    (choices.len() > 1).then(|| Arg::new(word).required(true).value_parser(choices))
}

/// As in `name <VALUE>  What it does`, perhaps with more lines. Clap adds `-h` and `-V` by itself.
fn option(entry: &'static str) -> Option<Arg> {
    let (names, help) = entry.split("\n  -").next()?.split_once("  ")?;
    let help = Vec::from_iter(help.split_whitespace()).join(" ");
    let (long, value) = names.split_once(' ').unwrap_or((names, ""));
    let option = Arg::new(long).long(long).help(help);
    Some(match value.trim_matches(['<', '>']) {
        "" => option.action(ArgAction::SetTrue),
        value => option.value_name(value),
    })
}
