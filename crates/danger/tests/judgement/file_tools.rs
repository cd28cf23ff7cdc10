//! Tools that name a file, which are judged by the same path rules as a shell's commands.

use std::path::Path;

use midi_console_danger::{Action, Kind, Place, judge};

#[test]
fn file_tools_share_the_path_rules() {
    let console = protocol::Home::at("/srv/keys").unwrap();
    let place = Place::new(Path::new("/home/user/project"), Some(&console));
    let kind = |path| {
        judge(Action::Write(path, &serde_json::Value::Null), &place)
            .map(|verdict| verdict.worst().kind)
    };
    for path in [
        ".claude/settings.json",
        "~/.claude.json",
        "/home/user/project/src/../.mcp.json",
        r"C:\Users\Dana\.CLAUDE\settings.local.json. ",
    ] {
        assert_eq!(kind(path), Some(Kind::AgentConfig), "{path}");
    }
    assert_eq!(kind("/srv/keys/config.toml"), Some(Kind::Console));
    for path in ["src/settings.json", "~/.claude/plans/a.md", "CLAUDE.md", "/srv/keys2/a"] {
        assert_eq!(kind(path), None, "{path}");
    }
}

#[cfg(unix)]
#[test]
fn links_are_followed() {
    let project = tempfile::tempdir().unwrap();
    for folder in [".claude", "src"] {
        std::fs::create_dir(project.path().join(folder)).unwrap();
    }
    for (link, target) in [("a", ".claude"), ("b", ".claude/settings.json"), ("dist", "src")] {
        std::os::unix::fs::symlink(target, project.path().join(link)).unwrap();
    }
    let kind = |action| {
        judge(action, &Place::new(project.path(), None)).map(|verdict| verdict.worst().kind)
    };
    assert_eq!(
        kind(Action::Write("a/settings.json", &serde_json::Value::Null)),
        Some(Kind::AgentConfig)
    );
    assert_eq!(kind(Action::Shell("echo {} > b")), Some(Kind::AgentConfig));
    assert_eq!(kind(Action::Shell("rm -rf dist/")), Some(Kind::DeleteRecursive));
    assert_eq!(kind(Action::Shell("rm -rf dist/*")), Some(Kind::DeleteRecursive));
    assert_eq!(kind(Action::Shell("rm -rf dist")), None);
}
