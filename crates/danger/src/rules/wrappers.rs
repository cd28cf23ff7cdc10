//! Programs that run the command in their arguments.

use super::interpreters::{SHELLS, run_shell};
use crate::Judged;
use crate::arguments::{Arguments, among};
use crate::invocation::{Invocation, STORED_SECRET, Stream, Word};
use crate::judge::Judge;

#[rustfmt::skip]
const WRAPPERS: &[Wrapper] = &[
    runs("nohup|setsid|unbuffer|busybox|toybox|builtin|chronic|caffeinate|cross-env|shx|corepack"),
    runs("command").inert("-v|-V"),
    runs("exec").valued("-a"),
    runs("env").valued("-u|--unset|-C|--chdir|-S|--split-string").code("-S|--split-string").folder("-C|--chdir"),
    runs("time").valued("-f|--format|-o|--output"),
    runs("timeout|gtimeout").valued("-s|--signal|-k|--kill-after").after(1),
    runs("nice|ionice").valued("-n|--adjustment|-c|--class"),
    runs("stdbuf").valued("-i|-o|-e"),
    runs("taskset|chrt|chroot").after(1),
    runs("flock").valued("-w|--timeout|-E|-c|--command").after(1).code("-c|--command"),
    runs("strace|ltrace|valgrind").valued("-o|-e|-p|-s"),
    runs("xvfb-run|dotenv").valued("-s|-n|-e|-f"),
    runs("sudo|doas|pkexec|run0").valued("-u|--user|-g|--group|-h|-p|-C|-D"),
    runs("su|runuser|script").valued("-c|--command|-s|-u").after(1).code("-c|--command"),
    runs("watch").valued("-n|--interval").in_a_shell(),
    runs("ssh").valued("-B|-b|-c|-D|-E|-e|-F|-I|-i|-J|-L|-l|-m|-O|-o|-p|-R|-S|-W|-w").after(1).in_a_shell(),
    runs("nix-shell").valued("--run|--command").code("--run|--command"),
    runs("npx|bunx|pnpx").valued("-p|--package|-c|--call").code("-c|--call"),
    runs("npm|pnpm|yarn|bun exec|x|dlx").valued("-p|--package|-c|--call|-w|--workspace|--filter|-C|--prefix").code("-c|--call"),
    runs("uvx").valued("--from|--with|-p|--python"),
    runs("uv|poetry|pipenv|pdm|hatch|pipx|pixi run").valued("--with|-p|--python|--project|--directory|--package|--extra|--group|--env-file"),
    runs("conda|mamba|micromamba run").valued("-n|--name|-p|--prefix"),
    runs("bundle|asdf exec"),
    runs("direnv|mise exec").after(1),
    runs("rustup run").after(1),
    runs("docker|podman|docker-compose exec").valued(CONTAINER_OPTIONS).after(1),
    runs("docker|podman compose|container exec").valued(CONTAINER_OPTIONS).after(1),
    runs("kubectl|oc exec").valued("-n|--namespace|-c|--container|--context").after(1),
    runs("docker|podman|nerdctl|docker-compose run").valued(CONTAINER_OPTIONS).after(1),
    runs("docker|podman compose|container run").valued(CONTAINER_OPTIONS).after(1),
    runs("lxc|incus|multipass|distrobox exec|enter").after(1),
    runs("heroku|railway|doppler|op|infisical|dotenvx|devbox|rye|stack|cabal run|exec").valued("-a|--app|-p|--project|-c|--config|-f|--env-file|--env"),
    runs("aws-vault|chamber exec").after(1),
    runs("fly|flyctl ssh console").valued("-a|--app|-C|--command").code("-C|--command"),
    runs("vagrant ssh").valued("-c|--command").after(usize::MAX).code("-c|--command"),
    runs("gcloud compute ssh").valued("--command|--zone|--project").after(usize::MAX).code("--command"),
    runs("adb shell").valued("-s").in_a_shell(),
    runs("sshpass").valued("-p|-f"),
    runs("nix develop|shell").valued("-c|--command").after(usize::MAX).code("-c|--command"),
    runs("tmux new|new-session|new-window|split-window|run-shell").valued("-s|-n|-t|-c|-x|-y|-S|-L").in_a_shell(),
    runs("screen").valued("-S|-t|-c").inert("-r|-ls|-X|-x"),
    runs("systemd-run|unshare|firejail|proxychains|proxychains4|torsocks|fakeroot|catchsegv|xcrun|winpty|arch|entr").valued("-u|--unit|-p|-f|--sdk"),
    runs("hyperfine|concurrently").valued("-w|--warmup|-r|--runs|-n|--names|-c|--export-json").in_a_shell(),
    runs("cargo watch").valued("-s|--shell|-x|-w").after(usize::MAX).code("-s|--shell"),
    runs("composer|rbenv|pyenv|fnm exec"),
    runs("git submodule foreach").valued("-C|-c").in_a_shell(),
    runs("git bisect run").valued("-C|-c"),
    runs("git rebase").valued("-C|-c|-x|--exec").after(usize::MAX).code("-x|--exec"),
];

const CONTAINER_OPTIONS: &str = "-e|--env|--env-file|-u|--user|-w|--workdir|-f|--file|-p|--publish|--project-name|\
    --profile|--context|-H|-v|--volume|--mount|--name|--network|--net|--platform|--entrypoint|-m|--memory|--cpus|\
    --gpus|--device|--add-host|-l|--label|--restart|--pull|--cap-add|--shm-size|--hostname|--volumes-from";

struct Wrapper {
    /// The program, then any subcommands.
    name: &'static str,
    /// Options that take a value.
    valued: &'static str,
    /// Options with which it runs nothing.
    inert: &'static str,
    /// Options whose value is shell code.
    code: &'static str,
    /// Options whose value is the working folder.
    folder: &'static str,
    /// How many operands come before the command.
    after: usize,
    /// It joins the command's words and gives them to a shell.
    in_a_shell: bool,
}

const fn runs(name: &'static str) -> Wrapper {
    Wrapper { name, valued: "", inert: "", code: "", folder: "", after: 0, in_a_shell: false }
}

impl Wrapper {
    const fn valued(self, valued: &'static str) -> Self {
        Self { valued, ..self }
    }

    const fn inert(self, inert: &'static str) -> Self {
        Self { inert, ..self }
    }

    const fn code(self, code: &'static str) -> Self {
        Self { code, ..self }
    }

    const fn folder(self, folder: &'static str) -> Self {
        Self { folder, ..self }
    }

    const fn after(self, after: usize) -> Self {
        Self { after, ..self }
    }

    const fn in_a_shell(self) -> Self {
        Self { in_a_shell: true, ..self }
    }

    /// The wrapper's own options and the command after them, if `program` is this wrapper.
    fn split<'a>(
        &self,
        program: &str,
        mut words: &'a [Word],
    ) -> Option<(Arguments<'a>, &'a [Word])> {
        let mut names = self.name.split(' ');
        if !among(names.next()?, program) {
            return None;
        }
        let all = words;
        let after_options = |words| Arguments::leading(words, self.valued).1;
        for subcommands in names {
            let (subcommand, rest) = after_options(words).split_first()?;
            words = among(subcommands, &subcommand.text).then_some(rest)?;
        }
        for _ in 0..self.after.min(words.len()) {
            words = after_options(words).get(1..).unwrap_or_default();
        }
        let is_setting = |word: &&Word| {
            let name = word.text.split_once('=').map(|(name, _)| name);
            ["-", STORED_SECRET].contains(&&*word.text)
                || name.is_some_and(|name| !name.contains([' ', '/']))
        };
        words = after_options(words);
        if !self.in_a_shell {
            words = after_options(&words[words.iter().take_while(is_setting).count()..]);
        }
        Some((Arguments::parse(&all[..all.len() - words.len()], self.valued), words))
    }
}

pub fn run(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> Judged<Option<Stream>> {
    let found = WRAPPERS
        .iter()
        .find_map(|wrapper| Some((wrapper, wrapper.split(program, call.arguments())?)));
    let Some((wrapper, (options, command))) = found else { return Ok(None) };
    if options.has(wrapper.inert) {
        return Ok(None);
    }
    let folder = options.values(wrapper.folder).last();
    let folder = folder.map(|folder| judge.place.resolve(call.cwd, folder));
    // A remote command starts in the home folder, and not in the project.
    let folder = folder.or_else(|| (program == "ssh").then(|| judge.place.user()));
    let call = Invocation { cwd: folder.as_ref().unwrap_or(call.cwd), ..call };

    let mut printed = None;
    for code in options.values(wrapper.code) {
        let code = Word::joined(&[std::slice::from_ref(code), command].concat());
        printed = Some(run_shell(judge, call, &Stream::Text(code), &[])?);
    }
    match command {
        _ if printed.is_some() => Ok(printed),
        // With no command, these start a shell that reads its input.
        [] if among("ssh|sudo|su|chroot", program) => {
            run_shell(judge, Invocation { stdin: &Stream::Empty, ..call }, call.stdin, &[])
                .map(Some)
        }
        [] => Ok(None),
        // Joining would take the quotes off the code, so this is what the caller means to run.
        [shell, option, _]
            if wrapper.in_a_shell && among(SHELLS, &shell.text) && option.text == "-c" =>
        {
            judge.run_inner(Invocation { argv: command, ..call }).map(Some)
        }
        _ if wrapper.in_a_shell => {
            run_shell(judge, call, &Stream::Text(Word::joined(command)), &[]).map(Some)
        }
        [script, ..] if among("uv|pdm|pipx|hatch", program) && script.text.ends_with(".py") => {
            let argv = &[&[Word::literal("python")], command].concat();
            judge.run_inner(Invocation { argv, ..call }).map(Some)
        }
        argv => judge.run_inner(Invocation { argv, ..call }).map(Some),
    }
}
