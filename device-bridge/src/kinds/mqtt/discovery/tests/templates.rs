//! Which templates are understood, and as what.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::kinds::mqtt::discovery::template::{Frame, Selector, with_only};

const PAYLOAD: &str = r#"{"a":{"b c":[1,21.46]},"word":"On","yes":true,"zero":0,"none":null}"#;

#[test]
fn the_common_forms_are_read() {
    let json = serde_json::from_str(PAYLOAD).ok();
    for (template, expected) in [
        ("{{ value }}", Some(PAYLOAD)),
        ("{{value_json.word}}", Some("On")),
        (r#" {{ value_json [ "word" ] | lower }} "#, Some("on")),
        ("{{ value_json.a['b c'][1] | float(0) | round(1) }}", Some("21.5")),
        ("{{ value_json.a['b c'][1] | int }}", Some("21")),
        ("{{ value_json.yes }}", Some("True")),
        ("{% if value_json.yes %}true{% else %}false{% endif %}", Some("true")),
        ("{% if value_json.zero %}true{% else %}false{% endif %}", Some("false")),
        ("{{'up' if value_json.yes else 'down'}}", Some("up")),
        (r#"{{ "up" if value_json.zero else "down" }}"#, Some("down")),
        ("{{ 'up' if value_json.zero == 0 else 'down' }}", Some("up")),
        ("{{ 'up' if value_json.zero == '0' else 'down' }}", Some("down")),
        ("{{ 'up' if value_json.word != 'On' else 'down' }}", Some("down")),
        ("{% if value_json.yes == true %}up{% else %}down{% endif %}", Some("up")),
        // What the device has not said is never made up.
        ("{% if value_json.none %}true{% else %}false{% endif %}", Some("")),
        ("{{ value_json.word | int(0) }}", Some("")),
        ("{{ value_json.missing | default('OFF') }}", None),
    ] {
        let picked = Selector::parse(template).unwrap().pick(PAYLOAD, json.as_ref());
        assert_eq!(picked.as_deref(), expected, "{template}");
    }
}

#[test]
fn no_other_form_is_half_understood() {
    for template in [
        "{{ value_json.a * 10 }}",
        "{{ value_json.a }} {{ value_json.b }}",
        "{{ value_json.a | replace('x', 'y') }}",
        "{{ value_json.a | round(1, 'ceil') }}",
        "{{ value_json.a | int(base=16) }}",
        "{{ value.split(',')[0] }}",
        "{{ value_json[key] }}",
        "{{ 'ON' if value_json.a else 'OFF' | lower }}",
        "{{ 'ON' if value_json.a and value_json.b else 'OFF' }}",
        "{{ 'ON' if value_json.a == 1.5 else 'OFF' }}",
        "{{ 'ON' if value_json.a }}",
        "{% if value_json.a > 1 %}ON{% else %}OFF{% endif %}",
        "{% if value_json.a %}{{ value }}{% else %}OFF{% endif %}",
        "{% if value in ('56') %}ON{% endif %}",
        "{% set x = value %}{{ x }}",
        "{{ value_json.a",
        "ON",
    ] {
        assert_eq!(Selector::parse(template), None, "{template}");
    }
}

#[test]
fn a_command_is_fixed_text_around_one_value() {
    let around = |template| Frame::parse(template, "value").map(|frame| frame.around(7));
    assert_eq!(around(r#"{"to": {{value}}}"#).unwrap(), r#"{"to": 7}"#);
    for template in ["ON", "{{ value * 2 }}", "{{ value }}{{ code }}", "{% if x %}{{ value }}"] {
        assert_eq!(around(template), None, "{template}");
    }
}

const PIECES: &str = "{{|}}|{%|%}|if |else|endif| in |(|)|[|]|,|==|!=|'a'|'|\"|1|value|value_json|.a|.get(|is_number(| is defined|brightness| |é|round";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(25), ..ProptestConfig::default() })]

    #[test]
    fn no_slip_in_a_template_panics_or_makes_more_than_it_was_given(
        template in select(vec![
            "{% if value in ('5','6') %}3{% else %}{{value}}{% endif %}",
            "{%if is_number(value_json.get('zero'))%}{{value_json.zero}}{%endif%}",
            "{{ 'up' if value_json.word != 'On' else 'down' }}",
            "on{%if brightness is defined%},{{brightness}}{%endif%}",
        ]),
        slips in vec((any::<Index>(), 0..4_usize, select(Vec::from_iter(PIECES.split('|')))), 0..4),
    ) {
        let mut letters = Vec::from_iter(template.chars());
        for (place, removed, piece) in slips {
            let start = place.index(letters.len());
            letters.splice(start..(start + removed).min(letters.len()), piece.chars());
        }
        let (template, json) = (String::from_iter(letters), PAYLOAD.parse().ok());
        let picked = Selector::parse(&template).and_then(|selector| selector.pick(PAYLOAD, json.as_ref()));
        prop_assert!(picked.unwrap_or_default().len() <= PAYLOAD.len().max(template.len()));
        prop_assert!(with_only(Some("brightness"), &template).unwrap_or_default().len() <= template.len());
    }
}
