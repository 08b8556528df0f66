use crate::hops::has_broken_arguments;
use crate::rules::prelude::*;

declare_rule! {
    /// A service runs a tool although its model's arguments broke off.
    ///
    /// Fires when the JSON of a tool call stops in the middle of a value, and the tool or the peer is
    /// called all the same. A lenient parser turns `{"city": "Os` into a city named "Os".
    ///
    /// It does not fire if the service or the tool refuses the arguments, or if they lack only their
    /// closing brackets.
    id: "broken-arguments",
    level: Severity::Error,
    group: Group::Hops,
    scope: Scope::Agents,
    inherited: Inherited::Failure,
    effect: "a tool acts on a value that nobody gave it, and the answer looks sound",
    fix: "parse a tool call's arguments strictly once the reply is over; if they are not JSON, tell the model and do not run the tool",
}

#[derive(Default)]
pub(in crate::rules) struct HopChecker;

impl HopCheck for HopChecker {
    fn hop(&mut self, hop: Hop<'_>) -> Option<HopDraft> {
        let mut ran = hop.children().filter(|call| !call.went_wrong());
        ran.find_map(|call| {
            let (model, fitting) = call.asked_for_by()?;
            if !fitting.iter().all(|wanted| has_broken_arguments(wanted)) {
                return None;
            }
            let message = format!(
                "{} ran the tool {}, though its model's arguments broke off",
                hop.name(),
                quoted(&fitting[0].name)
            );
            let sent = fitting[0].arguments.as_str().unwrap_or_default();
            let used = match call.run.tool_calls.first() {
                Some(made) if call.kind == HopKind::Tool => made.arguments.to_string(),
                _ => call.run.message.clone().unwrap_or_default(),
            };
            let label = format!("what {} got", call.name());
            let draft = Draft::new(message)
                .at_end_of(sent, "the model's arguments end here")
                .with_excerpt(Excerpt::of_text(&used, 0..used.len(), label));
            Some(HopDraft::new(&RULE, draft).began_in(model))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::hops::*;

    fn ran(arguments: &str, with: &str) -> TestHop {
        front(
            ANSWER,
            [
                model(ASK).wants_raw("timetable", arguments),
                tool("timetable", with).says("At noon."),
                model(ASK).given("timetable", "At noon.").says(ANSWER),
            ],
        )
    }

    #[test]
    fn a_tool_is_run_on_half_a_value() {
        for arguments in [r#"{"text": "Os"#, r#"{"text": 12"#, r#"{"te"#] {
            fires(ran(arguments, "Os"), &RULE, "front", "model");
        }
    }

    #[test]
    fn arguments_that_are_refused_or_safely_repaired() {
        let asked_again = front(
            ANSWER,
            [
                model(ASK).wants_raw("timetable", r#"{"text": "Os"#),
                model(ASK)
                    .given("timetable", "Invalid JSON")
                    .wants("timetable", "Oslo"),
                tool("timetable", "Oslo").says("At noon."),
                model(ASK).given("timetable", "At noon.").says(ANSWER),
            ],
        );
        is_clean(asked_again);
        is_clean(front(
            ANSWER,
            [
                model(ASK).wants_raw("timetable", r#"{"text": "Os"#),
                tool("timetable", "").says("A port is required.").fails(),
                model(ASK)
                    .given("timetable", "A port is required.")
                    .says(ANSWER),
            ],
        ));
        is_clean(ran(r#"{"text": "Oslo""#, "Oslo"));
        is_clean(ran("{'text': 'Oslo'}", "Oslo"));
    }
}
