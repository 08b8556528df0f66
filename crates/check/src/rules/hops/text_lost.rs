use crate::hops::tool_result;
use crate::rules::content::{answer_cut_short, broken_unicode, empty_answer, whitespace_lost};
use crate::rules::prelude::*;
use crate::text::damage::{Damage, DamageKind, SentText};

declare_rule! {
    /// A service passes on text with pieces missing, reordered or garbled.
    ///
    /// It compares the text of a model, a peer or a tool with what the service then gave its caller
    /// or its model. Often the service keeps only the last chunk of a stream, or joins the chunks with
    /// line breaks.
    ///
    /// A summary, a translation and any other rewriting are fine. So are a result that is wrapped in
    /// JSON, and the removal of reasoning, a marker, a citation, or whole sentences and clauses.
    id: "text-lost",
    level: Severity::Error,
    group: Group::Hops,
    scope: Scope::Agents,
    effect: "an answer with words missing or in the wrong place",
    fix: "join all chunks of a reply in order, with nothing between them, and pass the whole text on",
}

/// An answer is compared with no more of the calls behind it than this.
const MOST_SOURCES: usize = 8;

static REPLACED_RULES: [&Rule; 1] = [&answer_cut_short::RULE];
/// These already say what became of the text on its way to the caller.
static OVERLAPPING_RULES: [&Rule; 3] = [
    &broken_unicode::RULE,
    &empty_answer::RULE,
    &whitespace_lost::RULE,
];

#[derive(Default)]
pub(in crate::rules) struct HopChecker;

impl HopCheck for HopChecker {
    fn hop(&mut self, hop: Hop<'_>) -> Option<HopDraft> {
        if hop.kind != HopKind::Message {
            return None;
        }
        let mut sources = hop.children().filter(|call| has_clear_text(*call));
        match sources.find_map(|call| to_the_model(hop, call)) {
            Some(draft) => Some(HopDraft::new(&RULE, draft)),
            None => Some(HopDraft::new(&RULE, to_the_caller(hop)?).replacing(&REPLACED_RULES)),
        }
    }
}

/// Returns whether a call brought a text that every reader puts together in the same way.
fn has_clear_text(call: Hop<'_>) -> bool {
    call.does_work()
        && call.ending == HopEnd::Whole
        && !call.answer().is_empty()
        && !has_chunk_error(call)
}

fn has_chunk_error(call: Hop<'_>) -> bool {
    call.reply.findings.iter().any(|finding| {
        let is_on_chunks = Rule::find(finding.rule).is_ok_and(|rule| rule.group == Group::Chunks);
        is_on_chunks && finding.severity == Severity::Error
    })
}

fn source_of<'a>(call: Hop<'a>) -> SentText<'a> {
    let reply = call.node().reply;
    SentText {
        text: &reply.answer,
        borders: &reply.details.chunks.borders,
    }
}

fn to_the_model(hop: Hop<'_>, call: Hop<'_>) -> Option<Draft> {
    let mut found = None;
    for result in call.handed_on() {
        if result.text.contains(call.answer()) {
            return None;
        }
        let copy = tool_result::text_in(&result.text);
        let damage = Damage::find(source_of(call), &copy)?;
        found = Some(describe(hop, call, "its model", &copy, &damage));
    }
    Some(found?.effect("an answer that rests on a damaged result, though every call looks healthy"))
}

fn to_the_caller(hop: Hop<'_>) -> Option<Draft> {
    let is_explained =
        has_chunk_error(hop) || OVERLAPPING_RULES.iter().any(|rule| hop.reply.has(rule));
    if !hop.is_completed_turn() || hop.answer().is_empty() || is_explained {
        return None;
    }
    let sources = hop.children().rev().filter(|call| has_clear_text(*call));
    for call in sources.take(MOST_SOURCES) {
        // What a model was given, it may have rewritten in any way.
        if call
            .later_model_calls()
            .take(MOST_SOURCES)
            .any(|model| model.was_given(&call))
        {
            continue;
        }
        let copy = &hop.reply.answer;
        if let Some(damage) = Damage::find(source_of(call), copy) {
            let gave_the_answer = |other: Hop<'_>| other.answer() == hop.answer();
            let draft = || describe(hop, call, "its caller", copy, &damage);
            return (!hop.children().any(gave_the_answer)).then(draft);
        }
        // This call accounts for the answer, so an earlier one was only a draft.
        if hop.passes_on(&call) && call.answer().len() * 2 >= hop.answer().len() {
            break;
        }
    }
    None
}

fn describe(hop: Hop<'_>, call: Hop<'_>, receiver: &str, copy: &str, damage: &Damage) -> Draft {
    let text = format!("the text of {}", call.name());
    let (what, label) = match damage.kind {
        DamageKind::Gone => (format!("none of {text}"), "this is lost"),
        DamageKind::OnlyFirstChunk => (format!("only the first chunk of {text}"), "this is lost"),
        DamageKind::OnlyLastChunk => (format!("only the last chunk of {text}"), "this is lost"),
        DamageKind::Missing => (format!("{text} with a piece missing"), "this is lost"),
        DamageKind::Reordered => (format!("{text} in another order"), "in its first order"),
        DamageKind::Mangled => (format!("{text} with characters replaced"), "as it was sent"),
        DamageKind::LineBreakPerChunk => (
            format!("{text} with a line break after each chunk"),
            "as it was sent",
        ),
        DamageKind::Respaced => (
            format!("{text} with words split or joined"),
            "as it was sent",
        ),
    };
    let sent = Excerpt::of_text(source_of(call).text, damage.in_source.clone(), label);
    let given = Excerpt::of_text(copy, damage.in_copy.clone(), format!("what {receiver} got"));
    let draft = Draft::new(format!("{} gave {receiver} {what}", hop.name()))
        .with_excerpt(sent)
        .with_excerpt((!copy.trim().is_empty()).then_some(given));
    let is_about_chunks = matches!(
        damage.kind,
        DamageKind::Gone | DamageKind::OnlyLastChunk | DamageKind::LineBreakPerChunk
    );
    if is_about_chunks && call.kind == HopKind::Message && !source_of(call).borders.is_empty() {
        return draft.fix(format!(
            "have {} join all chunks, with nothing between them; if its framework will not, have {} end with the whole text under the same artifact id, with `append: false`",
            hop.name(),
            call.name()
        ));
    }
    draft
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::hops::*;

    fn supervisor(result: &str) -> TestHop {
        front(
            "It is at noon.",
            [
                model(ASK).wants("ask", ASK),
                agent("sub", ASK).says(ANSWER),
                model(ASK).given("ask", result).says("It is at noon."),
            ],
        )
    }

    #[test]
    fn damaged_text_is_put_on_the_service_that_passed_it_on() {
        let holed = ANSWER.replace(" from", "");
        for system in [
            supervisor(r#"{"result": " hour."}"#),
            supervisor(r#"{"result": ""}"#),
            supervisor(&ANSWER.replace(' ', "\n ")),
            front(&holed, [model(ASK).says(ANSWER)]),
            front(&holed, [agent("sub", ASK).says(ANSWER)]),
            front("The ferry leaves at noon from", [model(ASK).says(ANSWER)]),
            front(
                &holed,
                [model(ASK).says(ANSWER), model("Is it safe?").says("Yes.")],
            ),
        ] {
            fires(&system, &RULE, "front", "front");
        }
    }

    #[test]
    fn text_that_was_rewritten_or_wrapped_is_not_lost() {
        let shorter = ANSWER.replace(" from pier four", "");
        let in_parallel = front(
            "Both are at noon.",
            [
                model(ASK)
                    .wants("timetable", "Oslo")
                    .wants("timetable", "Kiel"),
                tool("timetable", "Oslo").says("The Oslo ferry leaves at noon today."),
                tool("timetable", "Kiel")
                    .says("The ferry leaves at noon today.")
                    .in_parallel(),
                model(ASK)
                    .given("timetable", "The Oslo ferry leaves at noon today.")
                    .given("timetable", "The ferry leaves at noon today.")
                    .says("Both are at noon."),
            ],
        );
        for system in [
            supervisor(ANSWER),
            supervisor(&serde_json::json!({"result": ANSWER}).to_string()),
            supervisor("It leaves at noon."),
            front("Die Fähre legt mittags ab.", [model(ASK).says(ANSWER)]),
            front(
                ANSWER,
                [model(ASK).says(&format!("<think>A time.</think> {ANSWER}"))],
            ),
            front(
                &shorter,
                [model(ASK).says(ANSWER), model(ANSWER).says(&shorter)],
            ),
            front(
                &shorter,
                [
                    model(ASK).says(&shorter),
                    model(ASK).says(ANSWER).in_parallel(),
                ],
            ),
            in_parallel,
        ] {
            is_clean(&system);
        }
    }
}
