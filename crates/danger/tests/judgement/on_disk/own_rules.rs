use midi_console_danger::Action;

use super::Project;

const CONFIG: &str = "../console/config.toml";
const PROJECT_FILE: &str = ".midi-console.toml";

/// The manual's samples: the person's file, and a project's.
fn samples() -> Vec<&'static str> {
    let blocks =
        include_str!("../../../../../docs/everyday/danger-rules.md").split("```toml").skip(1);
    blocks.map(|block| block.trim_start_matches(" project").split("```").next().unwrap()).collect()
}

#[test]
fn the_manuals_samples_do_what_it_says() {
    let project = Project::with(&[(CONFIG, samples()[0]), (PROJECT_FILE, samples()[1])]);
    assert_eq!(project.place().problems(), [] as [&str; 0]);
    project.expect(
        "custom timeout 5 kubectl get pods --context=prod-eu
        normal echo kubectl prod
        normal git push origin feature/a
        git-push git push origin feature/a --force
        delete-recursive git push origin feature/a && rm -rf src
        persistence git push origin feature/a > ~/.bashrc
        normal rm -rf scratch/a
        delete-recursive rm -rf scratch/../src
        custom echo > migrations/1.sql
        normal cat migrations/1.sql
        custom cat ~/Documents/tax/a.txt
        custom npm run seed
        custom rm data/a.csv",
    );
    assert_eq!(project.kind(Action::Write("Migrations/2.sql", &serde_json::Value::Null)), "custom");
}

#[test]
fn a_wildcard_never_stands_for_another_destination_a_force_or_a_delete() {
    let rules = "[danger]\nnormal_commands = ['git push origin feature/*', 'git push fork *', \
        'git push -f up HEAD:wip/*', 'npm run *', 'make rewrite', 'rsync *']";
    let scripts = r#"{"scripts": {"plain": "git push", "forced": "git push -f"}}"#;
    let makefile = "rewrite:\n\tgit push -f\n";
    Project::with(&[(CONFIG, rules), ("package.json", scripts), ("Makefile", makefile)]).expect(
        "git-push git push origin feature/x:main
        git-push git push origin feature/x:
        normal git push fork -u main
        git-push git push fork +main
        git-push git push fork :main
        git-push git push fork a:main
        git-push git push fork main -uf
        git-push git push fork --del main
        git-push git push fork --mirror
        normal git push -f up HEAD:wip/a
        git-push git push -f up HEAD:wip/a:main
        normal npm run plain
        git-push npm run forced
        normal make rewrite
        delete-indirect rsync -a --delete a/ b/",
    );
}

#[test]
fn no_rule_makes_the_console_normal() {
    let everything =
        "[danger]\nnormal_commands = ['rm *', 'sh *', 'midi-console *']\nnormal_paths = ['/']";
    let project = Project::with(&[(CONFIG, everything)]);
    project.expect(
        "normal rm -rf src
        console rm ../console/config.toml
        console sh -c 'git push; echo > ../console/config.toml'
        console midi-console quit",
    );
    assert!(project.verdict("rm -rf src ../console").is_some());
    assert!(project.verdict("rm -rf ../*").is_some());
}

#[test]
fn a_broken_file_keeps_its_dangerous_rules_and_loses_its_normal_ones() {
    let rules =
        "[danger]\nnormal_commands = ['git push']\ndangerous_commands = [\n  \"ls\", # why\n]\n";
    for (file, text) in [
        (CONFIG, format!("{rules}oops")),
        (CONFIG, format!("version = 9\n{rules}")),
        (CONFIG, rules.replace("dangerous_commands", "dangerous_comands")),
        (CONFIG, rules.replace("\", # why", "")),
        (PROJECT_FILE, rules.to_owned()),
    ] {
        let project = Project::with(&[(file, &text)]);
        project.expect("custom ls\ngit-push git push\nnormal pwd");
        assert_eq!(project.place().problems().len(), 1, "{text}");
    }
    Project::with(&[(PROJECT_FILE, &" ".repeat(2 << 20))]).expect("unreadable pwd");
}
