//! Man pages and shell completions, made from a program's own command line.

use std::path::Path;
use std::{env, fs, io, process};

use clap::Command;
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
