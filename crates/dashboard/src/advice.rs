//! Rewords advice that was written for the command line, for someone who looks at the page.

/// The flags that the page has a control for.
const TOKEN_FLAGS: [&str; 1] = ["--token"];
const TOKEN_ADVICE: &str = "enter the agent's bearer token, with the lock above the conversation";
/// The flags that mean nothing to `ui`.
const FOREIGN_FLAGS: [&str; 5] = [
    "--wait",
    "--no-stream",
    "--metadata",
    "--context-id",
    "--limit",
];
const LAUNCH_ADVICE: &str = "start `a2alab ui` again to give it a flag";

/// Replaces or drops each clause of `advice` that names a flag, or says where the flag goes.
pub(crate) fn for_the_page(advice: &str) -> String {
    let mut clauses = Vec::new();
    let mut needs_a_launch = false;
    for clause in advice.split("; ") {
        let names_one_of = |known: &[&str]| flags_in(clause).any(|flag| known.contains(&flag));
        if names_one_of(&TOKEN_FLAGS) {
            clauses.push(TOKEN_ADVICE);
        } else if names_one_of(&FOREIGN_FLAGS) {
            clauses.extend(without_last_choice(clause));
        } else {
            needs_a_launch |= flags_in(clause).next().is_some();
            clauses.push(clause);
        }
    }
    if needs_a_launch {
        clauses.push(LAUNCH_ADVICE);
    }
    if clauses.is_empty() {
        return "the page cannot do that, but the commands of `a2alab` can".to_owned();
    }
    clauses.join("; ")
}

/// Lists the flags of `clause`, apart from those of a whole command in backticks.
fn flags_in(clause: &str) -> impl Iterator<Item = &str> {
    let outside_code = clause.split('`').step_by(2);
    let words = outside_code.flat_map(|text| text.split([' ', ',', '(', ')']));
    words.filter(|word| word.starts_with("--"))
}

/// Returns what comes before the last comma, if that names no flag.
fn without_last_choice(clause: &str) -> Option<&str> {
    let (start, _) = clause.rsplit_once(", ")?;
    flags_in(start).next().is_none().then_some(start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_is_replaced_dropped_or_placed() {
        for (advice, expected) in [
            ("pass it with --token, or set A2ALAB_TOKEN", TOKEN_ADVICE),
            ("check the port; --wait gives it time", "check the port"),
            ("correct its card, or pass --no-stream", "correct its card"),
            (
                "raise --timeout",
                "raise --timeout; start `a2alab ui` again to give it a flag",
            ),
            (
                "record with `a2alab trace --save`",
                "record with `a2alab trace --save`",
            ),
        ] {
            assert_eq!(for_the_page(advice), expected);
        }
    }
}
