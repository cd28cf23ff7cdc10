//! Puts an agent's own multiple-choice questions to the white keys, one press at a time.

use agents::hook::{Answered, Choice, Question, Reply};
use protocol::Request;

/// Picking several takes one more key, to say that there are no more.
pub fn fits_the_keys(question: &Question) -> bool {
    (1..=Request::MAX_OPTIONS - usize::from(question.multiple)).contains(&question.options.len())
}

/// Asks each question in turn. `choose` gets a summary, a detail and the options, and gives the
/// index of the one picked, or else the reply that ends it all.
pub fn ask_all(
    questions: &[Question],
    mut choose: impl FnMut(&str, String, Vec<String>) -> Result<usize, Reply>,
) -> Result<Vec<Answered>, Reply> {
    let mut answers = Vec::new();
    for (number, question) in (1..).zip(questions) {
        let hint = if question.multiple {
            " Each key ticks or unticks an option; then pick Done."
        } else {
            ""
        };
        let detail = format!("Question {number} of {}.{hint}", questions.len());
        let mut picked = vec![false; question.options.len()];
        loop {
            let index = choose(&question.text, detail.clone(), shown(question, &picked))?;
            let Some(pick) = picked.get_mut(index) else { break };
            *pick = !*pick;
            if !question.multiple {
                break;
            }
        }
        let labels = question.options.iter().zip(picked).filter(|(_, picked)| *picked);
        answers.push((
            question.text.clone(),
            labels.map(|(option, _)| option.label.clone()).collect(),
        ));
    }
    Ok(answers)
}

fn shown(question: &Question, picked: &[bool]) -> Vec<String> {
    let options =
        question.options.iter().zip(picked).map(|(Choice { label, description }, picked)| {
            let tick = match (question.multiple, picked) {
                (false, _) => "",
                (true, true) => "[x] ",
                (true, false) => "[ ] ",
            };
            let colon = if description.is_empty() { "" } else { ": " };
            format!("{tick}{label}{colon}{description}")
        });
    options.chain(picked.contains(&true).then(|| "Done".to_owned())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn question(text: &str, labels: &str, multiple: bool) -> Question {
        let choice = |label: &str| Choice { label: label.into(), description: String::new() };
        Question { text: text.into(), options: labels.split(' ').map(choice).collect(), multiple }
    }

    #[test]
    fn one_key_answers_a_single_choice_and_done_ends_a_multiple_one() {
        let questions = [question("Colour?", "red blue", false), question("Sizes?", "S M L", true)];
        let (mut keys, mut seen) = ([1, 2, 1, 0, 1, 3].into_iter(), Vec::new());
        let answers = ask_all(&questions, |_, _, options| {
            seen.push(options.join("|"));
            Ok(keys.next().unwrap())
        });
        let picked: Vec<_> =
            answers.unwrap().into_iter().map(|(_, labels)| labels.join("+")).collect();
        assert_eq!(picked, ["blue", "S+L"]);
        assert_eq!(seen[..3], ["red|blue", "[ ] S|[ ] M|[ ] L", "[ ] S|[ ] M|[x] L|Done"]);
    }

    #[test]
    fn a_question_that_gets_no_key_ends_them_all() {
        let questions = [question("a", "x y", false), question("b", "x y", false)];
        let answers = ask_all(
            &questions,
            |text, _, _| if text == "a" { Ok(0) } else { Err(Reply::NoOpinion) },
        );
        assert_eq!(answers, Err(Reply::NoOpinion));
        assert!(!fits_the_keys(&question("c", "1 2 3 4 5 6 7", true)));
    }
}
