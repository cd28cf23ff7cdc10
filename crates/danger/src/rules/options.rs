//! What options mean for nearly every program, whichever rule is asking.

use crate::arguments::{Arguments, among};
use crate::invocation::Invocation;

/// For git, every option that can take a value is listed, so no other hides a subcommand.
const GIT_VALUED: &str = "-C|-c|--git-dir|--work-tree|--namespace|--config-env|--attr-source|\
    -m|--message|-e|--exclude|-o|--push-option|--repo|--receive-pack|--exec|-b|-B|--source|--orphan";

/// Programs that take `--dry-run` and carry on regardless.
const IGNORE_DRY_RUN: &str = "yarn";
/// Programs that pass `--help` and `--dry-run` on to another, having done their part.
const ALWAYS_ACT: &str = "sudo|doas|su|pkexec|run0|runuser|gsudo|runas";
/// Programs for which a last `-h` does not ask for help.
const SHORT_H_ACTS: &str = "shutdown|halt|rsync";

/// The arguments of `call`, sorted into options and operands.
pub fn arguments_of<'a>(program: &str, call: Invocation<'a>) -> Arguments<'a> {
    let is_git = program == "git";
    let mut arguments = Arguments::parse(call.arguments(), if is_git { GIT_VALUED } else { "" });
    for operand in &mut arguments.operands {
        operand.may_be_value &= !is_git;
    }
    arguments
}

/// Whether the call asks only for help, a version or a dry run.
pub fn only_rehearses(program: &str, call: Invocation<'_>) -> bool {
    const DRY_RUN: &str = "--dry-run|--dryrun|--dry_run|--what-if";
    let (arguments, words) = (arguments_of(program, call), call.arguments());
    let undone = arguments.may_have("--no-dry-run")
        || arguments.values(DRY_RUN).any(|value| !among("true|client|server", &value.text))
        || arguments
            .operands
            .iter()
            .any(|operand| operand.may_be_value && operand.word.text == "false");
    let last_is = |names| words.last().is_some_and(|word| among(names, &word.text));
    let informs = arguments.has("--help|-help")
        || (last_is("-h") && arguments.has("-h") && !among(SHORT_H_ACTS, program))
        || last_is("/?")
        || (program == "aws" && last_is("help"))
        || (words.len() == 1 && last_is("--version"));
    let rehearses = arguments.has(DRY_RUN) && !undone && !among(IGNORE_DRY_RUN, program);
    (informs || rehearses) && !among(ALWAYS_ACT, program)
}
