//! Finds the statements that destroy data, in SQL and in the languages that borrow from it.

mod tokens;

use crate::arguments::fits;
use crate::judge::Judge;
use crate::{Finding, Judged, Kind};
use tokens::Token::{self, Directive, Text, Word};

const DROPPED: &str = "table|tables|database|schema|keyspace|view|materialized|index|sequence|type|\
    function|procedure|trigger|extension|user|role|owned|tablespace|foreign|external|measurement|\
    series|shard|retention|dictionary|warehouse|stage|catalog|columnfamily|publication|subscription";
/// What `ALTER ... DROP` can remove without losing a row or a column.
const RULES: &str = "constraint|default|not|index|key|primary|foreign|check|identity|expression";
/// Statements that only name other statements.
const INERT: &str = "grant|revoke|show|describe|desc|help|comment";
/// After one of these, `DELETE` or `UPDATE` is part of a clause.
const IN_A_CLAUSE: &str = "on|for|do|key|then|before|after|of|or";
const AFTER_CONDITION: &str = "returning|order|go|select";

/// Judges `sql`, and returns the lines in it that are meant for the client itself.
pub fn check<'a>(judge: &mut Judge<'_>, sql: &'a str, source: &str) -> Judged<Vec<&'a str>> {
    judge.descend(source)?;
    judge.spend(sql.len(), source)?;
    let mut directives = Vec::new();
    for has_escapes in [false, true].into_iter().take(1 + usize::from(sql.contains('\\'))) {
        let tokens = tokens::of(sql, has_escapes).ok_or_else(|| Finding::too_complex(source))?;
        let mut temporary = Vec::new();
        for statement in
            tokens.split(|token| is(Some(token), ";|go") || matches!(token, Directive(_)))
        {
            check_statement(judge, statement, &mut temporary, source)?;
        }
        directives.extend(tokens.iter().filter_map(|token| match token {
            Directive(line) if !has_escapes => Some(*line),
            _ => None,
        }));
    }
    judge.ascend();
    Ok(directives)
}

/// Whether `token` is one of `keywords`.
fn is(token: Option<&Token<'_>>, keywords: &str) -> bool {
    matches!(token, Some(Word(word)) if fits(keywords, word))
}

/// `temporary` holds the names of the temporary tables that were made so far.
fn check_statement<'a>(
    judge: &mut Judge<'_>,
    statement: &[Token<'a>],
    temporary: &mut Vec<&'a str>,
    source: &str,
) -> Judged {
    let starts = |keywords| is(statement.first(), keywords);
    let opens_with = |keywords| statement.iter().take(5).any(|token| is(Some(token), keywords));
    if starts("create") && opens_with("temp|temporary") {
        temporary.extend(subject(statement));
    }
    let defines_code = starts("create") && opens_with("trigger|function|procedure|rule|policy");
    if starts(INERT) || defines_code || (starts("explain") && !opens_with("analy?e")) {
        return Ok(());
    }
    for (at, token) in statement.iter().enumerate() {
        let (before, rest) = (statement[..at].last(), &statement[at + 1..]);
        if let Text(code) = token
            && (starts("do") || is(before, "execute|exec|immediate|sp_executesql"))
        {
            check(judge, code, source)?;
        }
        if !is(Some(token), "drop|truncate|delete|update") {
            continue;
        }
        judge.spend(size_of_val(rest) + size_of_val(&temporary[..]), source)?;
        let next = rest.first();
        let destroys = match () {
            () if is(Some(token), "drop") && starts("alter") => !is(next, RULES),
            () if is(Some(token), "drop") => is(next, DROPPED),
            () if is(Some(token), "truncate") => {
                (at == 0 || is(next, "table") || is(before, "begin|then")) && next.is_some()
            }
            () if is(before, IN_A_CLAUSE) => false,
            // Cypher narrows a match with properties too.
            () if starts("match") => !statement.iter().any(|token| is(Some(token), "where|{")),
            () if is(Some(token), "delete") => {
                (at == 0 || is(next, "from|where")) && next.is_some() && !is_narrowed(rest)
            }
            () => rest.iter().any(|token| is(Some(token), "set")) && !is_narrowed(rest),
        };
        let is_temporary =
            |name: &str| fits("#*|temp.*|pg_temp.*", name) || temporary.contains(&name);
        let is_alone = !rest.contains(&Word(",")) || is(Some(token), "update");
        if destroys && !(is_alone && subject(rest).is_some_and(is_temporary)) {
            let finding = Finding::new(Kind::Database, source);
            return judge.note(match reason(statement, at) {
                Some(reason) => finding.because(reason),
                None => finding,
            });
        }
    }
    Ok(())
}

/// What the destroying verb at `at` does, as in "drops the table users".
fn reason(statement: &[Token<'_>], at: usize) -> Option<String> {
    let (verb, rest) = (statement.get(at), &statement[at + 1..]);
    Some(match rest {
        _ if is(statement.first(), "alter") => {
            format!("drops part of {}", subject(&statement[1..])?)
        }
        [Word(thing), rest @ ..] if is(verb, "drop") => {
            format!("drops the {} {}", thing.to_lowercase(), subject(rest)?)
        }
        _ if is(verb, "update") => format!("changes every row of {}", subject(rest)?),
        _ if is(statement.first(), "match") => return None,
        _ => format!("deletes every row of {}", subject(rest)?),
    })
}

/// The first name among `tokens`.
fn subject<'a>(tokens: &[Token<'a>]) -> Option<&'a str> {
    const KEYWORDS: &str = "create|temp|temporary|table|view|if|not|exists|from|only";
    match tokens.iter().find(|token| !is(Some(token), KEYWORDS))? {
        Word(name) => Some(name),
        _ => None,
    }
}

/// Whether the rest of a statement has a `WHERE` of its own that leaves some rows out.
fn is_narrowed(rest: &[Token<'_>]) -> bool {
    let (mut depth, mut clause) = (0_usize, None::<Vec<Token<'_>>>);
    for token in rest {
        match (token, &mut clause) {
            (Word("("), _) => depth += 1,
            (Word(")"), _) if depth == 0 => break,
            (Word(")"), _) => depth -= 1,
            _ if depth == 0 && is(Some(token), AFTER_CONDITION) => break,
            (_, Some(clause)) => clause.push(*token),
            _ if depth == 0 && is(Some(token), "where") => clause = Some(Vec::new()),
            _ => {}
        }
    }
    let is_always_true = |test: &[Token<'_>]| match test {
        [only] => is(Some(only), "true|1"),
        [left, Word("="), right] => left == right,
        _ => test.is_empty(),
    };
    clause.is_some_and(|clause| {
        let mut choices = clause.split(|token| is(Some(token), "or"));
        !choices.any(|choice| choice.split(|token| is(Some(token), "and")).all(is_always_true))
    })
}
