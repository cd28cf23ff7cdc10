//! Each agent's own files are protected, wherever its folder is.

use std::path::Path;

use midi_console_danger::{Action, Kind, Place, judge};

#[test]
fn changing_an_agents_settings_needs_a_hold_even_through_its_variable() {
    let place = Place::new(Path::new("/home/user/project"), None);
    for agent in agents::DIALECTS {
        let files = agent.protected();
        let in_folder = files
            .settings
            .iter()
            .find_map(|row| row.trim_start_matches("~/").strip_prefix(files.folder.usual));
        let file = in_folder
            .unwrap()
            .split('|')
            .next()
            .filter(|file| !file.is_empty())
            .unwrap_or("/any.json");
        for folder in [format!("~/{}", files.folder.usual), format!("${}", files.folder.variable)] {
            let command = format!("echo x > {folder}{file}");
            let kind = judge(Action::Shell(&command), &place).map(|verdict| verdict.worst().kind);
            assert_eq!(kind, Some(Kind::AgentConfig), "{command}");
        }
    }
}
