//! Rules that a hold grants to a session. See `script` for the notation.

use protocol::{Danger, Origin, Request, RequestId, Rule, Stage};

use super::script::Run;
use crate::machine::{Cue, Effect, Event};
use crate::store::audit;

impl Run {
    /// `push:BRANCH` asks before a call that is only a push, and `line:BRANCH` before a longer one.
    /// `npm:NAME` is a prompt for a normal call. After a comma, `prompt` makes it the agent's prompt, and other words change one field.
    pub fn rule_step(&mut self, verb: &str, argument: &str) -> bool {
        match verb {
            "grants" => self.send(Event::SetPushGrants(argument == "on")),
            "npm" => self.ask(push(true, &format!("{argument},prompt,normal"), 0)),
            "revoke" => {
                let grant = argument.parse().ok().map(RequestId);
                self.send(Event::Revoke(audit::Source { grant, ..Default::default() }));
            }
            "off" => self.send(Event::SetOffUntil(Some(1))),
            "on" => self.send(Event::SetOffUntil(None)),
            "push" | "line" => self.ask(push(verb == "push", argument, self.answers.len())),
            _ => return false,
        }
        true
    }
}

fn push(is_whole_call: bool, argument: &str, id: usize) -> Request {
    let mut words = argument.split(',');
    let branch = words.next().unwrap();
    let mut danger = Danger::default().with_kind("git-push");
    let mut request = Request::new("", format!("git push origin {branch}"))
        .with_origin(Origin::default().with_session("s"))
        .with_rule(Rule::default().with_covers(branch).with_whole_call(is_whole_call))
        .with_stage(Stage::BeforeCall { id: id.to_string() });
    for word in words {
        match word {
            "prompt" => request.stage = Some(Stage::Prompt),
            "bare" => request.rule = None,
            "other" => request.origin.session = "other".into(),
            "nobody" => request.origin.session.clear(),
            "remote" => request.origin.machine = "box".into(),
            "grave" => danger.grave = true,
            "several" => danger.all = vec![danger.clone(); 2],
            "delete" => danger.kind = "delete-recursive".into(),
            "console" => danger.kind = "console".into(),
            "normal" => return request,
            _ => panic!("unknown change {word}"),
        }
    }
    request.with_danger(danger)
}

timelines! {
    a_hold_covers_the_same_rule_in_the_same_session: "
        push:a approve push:a push:a,prompt => yes yes yes
        push:a,prompt approve push:a => yes yes
        line:a approve push:a => yes yes
        push:a approve push:b => yes waiting
        push:a approve push:a,other => yes waiting
        push:a approve push:a,remote => yes waiting
        push:a approve push:a,bare => yes waiting
        push:a,bare approve push:a => yes waiting
        push:a,nobody approve push:a,nobody => yes waiting"

    at_a_normal_prompt_a_tap_is_once_and_a_hold_grants: "
        npm:a +300 tap:E4 npm:a => yes waiting
        npm:a +300 down:E4 +1499 up:E4 +70 npm:a => yes waiting
        npm:a approve npm:a npm:a npm:b => yes yes yes waiting
        npm:a npm:b npm:a approve => yes waiting yes
        npm:a approve npm:a,other npm:a,bare => yes waiting waiting
        npm:a approve push:a push:a,prompt => yes waiting waiting
        push:a approve npm:a => yes waiting
        push:a,normal approve push:a,normal => yes waiting
        npm:a +300 pedal:127 +1500 pedal:0 +70 npm:a => yes waiting
        unplug buddy npm:a +900 A npm:a => yes waiting
        grants:off npm:a approve npm:a => yes yes"

    a_grant_ends_when_it_is_revoked_or_the_console_is_off: "
        npm:a approve revoke:1 npm:a => yes waiting
        npm:a approve revoke:2 npm:a => yes yes
        npm:a approve revoke npm:a => yes waiting
        npm:a approve off on npm:a => yes waiting
        npm:a approve stop +1000 approve npm:a => yes waiting"

    while_it_is_off_only_hooks_are_left_to_their_agents: "
        off push:a npm:a => lifted handed_back
        npm:a ask off => handed_back waiting
        off ask:danger push:a,console push:a,normal => waiting waiting waiting
        off stop push:a => estop stopped
        off on push:a => waiting"

    a_longer_line_only_loses_its_hold: "
        push:a approve line:a => yes lifted
        push:a approve line:a line:a,prompt => yes lifted waiting
        push:a approve line:a line:a,prompt +1000 tap:E4 => yes lifted yes
        line:a approve line:a,prompt => yes yes
        push:a approve line:b,prompt +1000 tap:E4 => yes waiting"

    only_a_hold_that_is_on_disk_grants: "
        push:a +300 tap:E4 push:a => waiting waiting
        push:a +300 tap:C#3 push:a => no waiting
        push:a back:1 push:a => handed_back waiting
        push:a disk:full approve disk:good push:a => not_recorded waiting
        push:a disk:slow approve push:a => waiting waiting
        push:a disk:slow approve leave:1 disk:good push:a => withdrawn waiting
        unplug buddy push:a +900 A +3000 A push:a => yes waiting
        unplug buddy push:a +900 A +3000 A push:a,prompt push:a => yes yes waiting"

    what_a_grant_covers_is_on_disk_first: "
        push:a approve disk:full push:a line:a => yes not_recorded not_recorded
        push:a approve disk:slow push:a line:a stop => yes estop estop stopped"

    a_grant_ends_with_a_stop_the_session_or_the_setting: "
        push:a approve stop push:a => yes estop stopped
        push:a approve stop +1000 approve push:a => yes waiting
        push:a approve end push:a => yes waiting
        push:a approve end:0 push:a => yes yes
        push:a approve pause push:a resume push:a => yes paused yes
        push:a approve grants:off grants:on push:a => yes waiting
        push:a grants:off approve grants:on push:a => yes waiting
        grants:off push:a approve push:a => yes waiting"

    a_made_up_request_gains_nothing_for_another: "
        push:a approve push:a push:a,prompt,bare => yes yes waiting
        push:a approve push:a,grave push:a,several push:a,delete => yes waiting waiting waiting
        push:a,delete approve push:a => yes waiting
        push:a,several approve push:a => yes waiting"
}

#[test]
fn a_grant_and_each_use_of_it_are_logged_and_the_grant_is_listed() {
    let run = Run::of("push:a approve push:a line:a");
    let records = run.effects.iter().filter_map(|(_, effect)| match effect {
        Effect::Record(audit::Event::Request(record), _) => {
            Some((record.granted.as_deref(), record.source.grant))
        }
        _ => None,
    });
    let used = (None, Some(RequestId(1)));
    assert_eq!(Vec::from_iter(records), [(Some("a"), None), used, used]);
    let grants = &run.machine.status().sessions[0].grants;
    assert_eq!((grants.len(), grants[0].id, &*grants[0].summary), (1, RequestId(1), "a"));
}

#[test]
fn a_rule_that_a_hold_would_not_grant_is_not_shown() {
    let is_shown = |script| Run::of(script).machine.status().front.unwrap().rule.is_some();
    assert!(is_shown("push:a") && !is_shown("grants:off push:a") && !is_shown("push:a,nobody"));
}

#[test]
fn a_grave_danger_has_its_own_cue() {
    let sounds_grave = |script| {
        let effects = Run::of(script).effects;
        effects.iter().any(|(_, effect)| matches!(effect, Effect::Cue(Cue::Grave { .. })))
    };
    assert!(sounds_grave("push:a,grave") && !sounds_grave("push:a"));
}
