use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::rules::prelude::*;
use crate::text::pattern;
use crate::text::prompt::Prompt;
use crate::text::words::{contains_any, ends_a_sentence, first_bytes, words};
use crate::transcript::Artifact;

declare_rule! {
    /// The task completes, but its answer is an error.
    ///
    /// Fires when the answer is in essence a stack trace, an exception or a model provider's error.
    ///
    /// An answer that quotes an error in order to explain it is fine, as is an error that the user
    /// asked about. So are a failed task, a log file, and an error in a progress note that the agent
    /// recovered from. An error that may be the answer's subject is a warning.
    id: "error-as-answer",
    level: Severity::Error,
    group: Group::Content,
    scope: Scope::Agents,
    harm: Harm::InAnswer,
    inherited: Inherited::ErrorText,
    effect: "a raw error passes for the answer, and callers count the task as a success",
    fix: "catch the error and end the task as `failed`, with a message meant for people",
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

/// How many bytes of an answer are inspected. A longer one is judged by its start.
const INSPECTED_LENGTH: usize = 16 * 1024;
/// How many bytes at the start of an answer are searched for a word that names an error.
const OPENING_LENGTH: usize = 120;
/// A program's error must start within this many bytes of a lead-in to belong to it.
const MAX_LEAD_IN_LENGTH: usize = 160;
/// Text before an error that is this share of the answer or more is an answer in its own right.
const MAX_PRECEDING_PERCENT: usize = 40;
/// The fewest words of a closing paragraph that counts as prose.
const MIN_PROSE_WORDS: usize = 10;
/// The same for a remark that follows an error at once.
const MIN_REMARK_WORDS: usize = 7;

/// Matches an error as a program prints it, as opposed to how a person would write it.
static MACHINE_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"
        Traceback\x20\(most\x20recent\x20call\x20last\) | Exception\x20in\x20thread | panic:\x20 | thread\x20'[^'\n]*'\x20panicked
        | [\w.]* [A-Za-z] (?: Error | Exception ) (?: :\x20 | \( ['"] | \x20-\x20 | \x20\[ )
        | [Ee]rror\x20code:\x20? [45]\d\d | API\x20[Ee]rror | [Ss]tatus[\x20_]code:?\x20[45]\d\d | \[Errno\x20-?\d+\]
        | An\x20error\x20occurred\x20\(\w+\) | (?: Client | Server ) \x20error\x20'[45]\d\d | rpc\x20error:\x20code
        | (?: HTTP\x20(?:Error\x20)? )? [45]\d\d :?\x20 (?: [A-Z]+_[A-Z_]+ | UNAVAILABLE | Internal\x20Server\x20Error | Bad\x20(?:Gateway|Request)
              | Too\x20Many\x20Requests | Service\x20Unavailable | Gateway\x20Time | Unauthorized | (?:Client|Server)\x20Error )
        | \{ \s* (?: ["']type["']:\x20?["']error["'],\s* )? ["']error["']: \s* [{"']
        | ECONN(?:REFUSED|RESET) | ETIMEDOUT | ENOTFOUND
        "#,
    )
});

/// Matches the words that a catch block puts in front of what it caught. The group `sure` needs no
/// further evidence.
static LEAD_IN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i) \A \W{0,8} (?: (?:i'm\x20|i\x20am\x20)? sorry\W+ (?:but\x20)? | i\x20apologi[sz]e\W+ (?:but\x20)? )?
        (?: (?<sure> (?: (?:agent|model|llm|api|internal|unexpected|unhandled|fatal|execution)\x20 )? (?:error|exception) \]? :
                   | (?: an?\x20(?:\w+\x20)?(?:error|exception)\x20(?:has\x20)?occurred | i\x20(?:encountered|ran\x20into)\x20an\x20(?:\w+\x20)?error
                       | error\x20(?:processing|calling|running|executing|invoking|generating|during|while|communicating)
                       | (?:agent|task|request|execution)\x20(?:\w+\x20)?failed ) [^:\n.]{0,80} : )
          | error | failed | something\x20went\x20wrong | unable\x20to | could\x20not | an\x20error | i\x20encountered )",
    )
});

/// Matches the words of an answer that explains an error to the user.
static EXPLANATION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i) \x20 (?: means | indicates | usually | typically | happens\x20(?:when|because|if) | occurs\x20(?:when|because|if)
        | is\x20(?:raised|thrown|caused|what|the\x20(?:error|status|message)) | tells\x20you | telling\x20you | this\x20(?:happens|occurs) | the\x20(?:likely\x20)?cause | likely\x20cause | comes\x20from | to\x20fix | the\x20fix ) \b
        | \b (?: to\x20fix | fix: | your\x20(?:code|program|script|function) )",
    )
});

/// The word "means", in other languages that models often answer in.
const EXPLANATION_WORDS: [&str; 11] = [
    "表示",
    "意味",
    "意思是",
    "说明",
    "의미",
    " означает",
    " bedeutet",
    " signifie",
    " significa",
    " betekent",
    " oznacza",
];

/// Words of a message that is about an error, whose answer may then well start with one.
const ABOUT_ERRORS: &str = "error|exception|traceback|stack trace|crash|fail|bug|mistake|the log| print|status code|\
    fehler|erreur|errore|erro |ошибк|错误|报错|エラー|오류";
/// Words of a message that asks to be shown an error.
const ASKS_FOR_AN_ERROR: &str = "error message|example|sample|last error|latest error|the log";
/// Words that an error's own advice has, and an explanation seldom does.
const SERVICE_ADVICE: &str = "please|quota|billing|api key|http://|https://|contact|later";
const APOLOGIES: &str = "sorry|apolog|occurred|encountered|went wrong";
const ADDRESSES_THE_READER: &str = " you |your | check | make sure| try ";

/// Matches what identifies an error: its class, its status code or its errno.
static IDENTIFIER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b (?: [A-Z]\w+ (?:Error|Exception) | [45]\d\d | E[A-Z]{5,} ) \b"));

impl Check for Checker {
    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let answer = context.answer;
        let whole = answer.text.as_str();
        let inspected = first_bytes(whole, INSPECTED_LENGTH);
        if context.transcript.claims_success()
            && let Some(start) = error_start(inspected)
            && !answer.artifacts.first().is_some_and(|first| is_log(first))
            && let Some(ceiling) = ceiling(&inspected[start..], context.prompt)
        {
            findings.report_at_most(ceiling, &RULE, || {
                let line_end = whole[start..]
                    .find('\n')
                    .map_or(whole.len(), |length| start + length);
                Draft::new("the task completed, but its answer is an error").at_text(
                    &answer.text,
                    start..line_end,
                    "",
                )
            });
        }
    }
}

/// Returns whether `text` has an error as a program prints it.
pub(crate) fn has_machine_error(text: &str) -> bool {
    MACHINE_ERROR.is_match(text.as_bytes())
}

fn is_log(artifact: &Artifact) -> bool {
    artifact
        .name
        .as_ref()
        .is_some_and(|name| name.ends_with(".log"))
}

/// Returns the highest severity that a text which starts with an error supports, or `None` if the
/// error is its subject.
fn ceiling(text: &str, prompt: &Prompt<'_>) -> Option<Severity> {
    let is_asked_about = IDENTIFIER
        .find_iter(text.as_bytes())
        .any(|found| prompt.quotes(&text[found.range()]));
    let is_about_errors = is_asked_about || prompt.has_any(ABOUT_ERRORS);
    let remark = remark_after_error(text).map(str::to_lowercase);
    let first_line = text.lines().next().unwrap_or_default().to_lowercase();
    let is_apology = contains_any(&first_line, APOLOGIES);
    let explains = remark.filter(|remark| !is_apology && !contains_any(remark, SERVICE_ADVICE));
    let is_advice = |remark: &str| {
        contains_any(&format!(" {remark}"), ADDRESSES_THE_READER)
            && !first_line.starts_with("error:")
    };
    match explains {
        Some(_) if is_about_errors => None,
        Some(remark) if !prompt.is_known() && is_advice(&remark) => None,
        Some(_) => Some(Severity::Warning),
        None if !is_about_errors => Some(Severity::Error),
        None => {
            let is_printed = has_machine_error(text);
            let is_wanted = is_asked_about || !is_printed || prompt.has_any(ASKS_FOR_AN_ERROR);
            (!is_wanted).then_some(Severity::Warning)
        }
    }
}

/// Returns the sentences that follow an error's own, if they are prose and end the text.
fn remark_after_error(text: &str) -> Option<&str> {
    let text = text.trim_end();
    let end = [". ", "。", "\n", " — ", " – "]
        .iter()
        .filter_map(|stop| Some(text.find(stop)? + stop.len()))
        .min()?;
    let remark = &text[end..];
    let is_prose = words(remark).count() >= MIN_REMARK_WORDS
        && ends_a_sentence(remark)
        && !remark.starts_with([' ', '\t'])
        && !has_machine_error(remark);
    is_prose.then_some(remark)
}

/// Returns the offset at which an error starts, if the text is one and does not just discuss one.
fn error_start(text: &str) -> Option<usize> {
    let start = text.len() - text.trim_start().len();
    let machine = MACHINE_ERROR
        .find(text.as_bytes())
        .map(|found| found.start());
    // Most answers name no error at all, and need no further pattern built.
    let opening =
        text[start..text.floor_char_boundary(start + OPENING_LENGTH)].to_ascii_lowercase();
    let names_an_error = ["error", "exception", "failed"]
        .iter()
        .any(|word| opening.contains(word));
    if machine.is_none() && !names_an_error {
        return None;
    }
    let lead_in = LEAD_IN.captures(&text.as_bytes()[start..]);
    let start = match (lead_in, machine) {
        (Some(lead_in), _) if lead_in.name("sure").is_some() => start,
        (Some(_), Some(at))
            if at - start < MAX_LEAD_IN_LENGTH && !text[..at].ends_with(['`', '"']) =>
        {
            start
        }
        (_, Some(at)) if stands_alone(&text[..at], text.len()) => at,
        _ => return None,
    };
    let is_explained = EXPLANATION.is_match(text.as_bytes())
        || EXPLANATION_WORDS.iter().any(|word| text.contains(word));
    (!is_explained && !ends_in_prose(&text[start..])).then_some(start)
}

/// Returns whether nothing comes before an error but a fence, or a few words of an answer that then
/// broke off. `length` is that of the whole text.
fn stands_alone(before: &str, length: usize) -> bool {
    let is_bare = !before.contains(char::is_alphanumeric)
        || (before.trim_start().starts_with("```") && before.trim().lines().count() == 1);
    let is_introduced = before.trim_end().ends_with([':', '`', '"', ','])
        || before.ends_with(' ')
        || before.contains("```")
        || before.contains(">>> ");
    (is_bare && !before.ends_with(['`', '"', '*']))
        || (!is_introduced && before.len() * 100 < length * MAX_PRECEDING_PERCENT)
}

/// Returns whether a paragraph of ordinary sentences follows the error, which was then only the
/// answer's subject.
fn ends_in_prose(text: &str) -> bool {
    let Some((_, last)) = text.trim_end().rsplit_once('\n') else {
        return false;
    };
    let is_apology = ["try again", "retry", "contact", "for more information"]
        .iter()
        .any(|words| last.to_lowercase().contains(words));
    !last.starts_with([' ', '\t'])
        && !has_machine_error(last)
        && words(last).count() >= MIN_PROSE_WORDS
        && !is_apology
        && ends_a_sentence(last)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn traces_exceptions_and_provider_errors_are_reported() {
        let texts = [
            "TypeError: Cannot read properties of undefined\n    at run (agent.js:4:11)",
            "java.lang.NullPointerException: name is null\n\tat Agent.run(Agent.java:4)",
            "litellm.RateLimitError: OpenAIException - quota exceeded",
            "An error occurred: Connection error.",
            "Sorry, something went wrong. 503 Service Unavailable",
            r#"{"error": {"message": "overloaded"}}"#,
            "```\nTraceback (most recent call last):\n  File \"a.py\", line 1\nKeyError: 'a'\n```",
            "The capital of\nopenai.APIConnectionError: the connection was closed by the peer",
        ];
        for text in texts {
            answer(text).fires(&RULE);
        }
    }

    #[test]
    fn talking_about_errors_is_fine() {
        let texts = [
            "KeyError: 'price' means that the dictionary has no such key.",
            "The log shows ValueError: invalid literal on line 3.",
            "Error handling in Rust: use Result.",
            "`TypeError: x is undefined` appears twice in the log.",
            "ValueError: bad input\n\nConvert the string to a number before you pass it to the function.",
            "429 Too Many Requests is the status that a server sends to slow you down.",
        ];
        for text in texts {
            answer(text).passes();
        }
    }
}
