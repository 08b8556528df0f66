//! Recognises the words that a wrapper sends when it has no answer, for the rule `empty-answer`.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::severity::Severity;
use crate::text::pattern;
use crate::text::prompt::Prompt;
use crate::text::words::{contains_any, is_one_of};

/// No notice is longer than this many bytes.
const MAX_LENGTH: usize = 120;

/// Matches a notice that there is no answer. The group `bare` could also be a person's whole reply.
static NO_ANSWER: LazyLock<Regex> = LazyLock::new(|| {
    let source = r"\A (?: (?:sorry|error|warning) \x20 )? (?:
        (?<bare> no \x20 (?: ANSWER | results? ) (?: \x20 (?:received|available|yet) )? )
      | (?: no | empty ) \x20 (?: (?:final|text|agent|model) \x20 )? ANSWER (?: \x20 (?:content|text) )?
            (?: \x20 (?: was | could\x20be ) )? (?: \x20 MADE )? (?: \x20 (?:from|by) \x20 SENDER )?
      | (?: SENDER | i ) \x20 (?: did\x20not | didn\x20t | could\x20not | couldn\x20t | failed\x20to | was\x20unable\x20to )
            \x20 (?: respond | (?:return|produce|generate|provide) \x20 (?: an? | any ) \x20 ANSWER )
      | i \x20 have \x20 no \x20 response (?: \x20to\x20give )?
      | SENDER \x20 (?: MADE | gave | has | had ) \x20 (?: no | an\x20empty ) \x20 ANSWER
      | (?: SENDER | (?:the\x20)? task ) \x20 (?: completed | finished ) (?: \x20 successfully )? \x20
            (?: with\x20no | without (?: \x20 (?:an?|any) )? | but (?: \x20 MADE )? \x20no | no )
            \x20 (?: text\x20 )? ANSWER (?: (?: \x20 was )? \x20 MADE )?
    ) (?: \x20 please\x20try\x20again )? \z"
        .replace("ANSWER", "(?:reply|response|answer|output|content|text|message)")
        .replace("SENDER", r"(?:the\x20)?(?:remote\x20)?(?:agent|model|llm|assistant)")
        .replace("MADE", "(?:generated|produced|returned|received|provided|available)");
    pattern(&source)
});

/// Matches a notice that says only that the work is over, or under way.
static ONLY_STATUS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\A (?: (?: (?:the|your) \x20 )? (?: (?: agent | task | request | response | processing | execution | run | workflow ) \x20 ){1,2}
                 (?: (?: has\x20been | has | was | is ) \x20 )? (?: successfully \x20 )?
                 (?: completed? | finished | done | processed | executed ) (?: \x20 (?: processing | running | execution ) )?
                 (?: \x20 (?: the | your ) \x20 (?: task | request ) )? (?: \x20 successfully )?
             | (?: finished | done | completed ) \x20 processing (?: \x20 (?: the | your ) \x20 request )?
             | (?: processing | working\x20on ) \x20 (?: your | the ) \x20 request | processing | thinking ) \z",
    )
});

/// Words of which each notice that the patterns match has one. Most answers need no pattern built.
const KEY_WORDS: &str = "no |empty|agent|model|llm|assistant|task|request|process|execut|run|workflow|\
    thinking|generate|provide|produce|return|respon";
const TRANSLATED: &str = "keine antwort|keine antwort generiert|keine antwort erhalten|aufgabe abgeschlossen|\
    aucune réponse|aucune réponse générée|pas de réponse|tâche terminée|sin respuesta|tarea completada|\
    sem resposta|tarefa concluída|nessuna risposta|нет ответа|задача выполнена|无回复|无响应|没有回复|\
    任务完成|任务已完成|応答なし|応答がありません|タスクが完了しました|응답 없음";
/// How Python, JavaScript and Go print a missing value.
const MISSING_VALUES: &str = "None|null|undefined|<nil>";
/// Words of a question to which a missing value is a true answer.
const ASKS_FOR_A_VALUE: &str = "which|how many|how much| any|what are|list |return|value|print|typeof|\
    evaluate|json|python|javascript|one word|allerg|left";

/// If `answer` is only a stock notice, returns the highest severity that it supports.
pub(super) fn judge(answer: &str, prompt: &Prompt<'_>) -> Option<Severity> {
    let answer = answer.trim();
    if answer.len() > MAX_LENGTH {
        return None;
    }
    let lower_case = answer.to_lowercase();
    let words: Vec<_> = lower_case
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let words = words.join(" ");
    let is_bracketed = answer
        .trim_start_matches(['*', '_'])
        .starts_with(['(', '[', '<', '（']);

    let (ceiling, expected_after) = if is_one_of(answer, MISSING_VALUES) {
        (Severity::Warning, ASKS_FOR_A_VALUE)
    } else if is_one_of(&words, TRANSLATED) || (is_bracketed && words == "empty") {
        (Severity::Warning, "status")
    } else if !contains_any(&words, KEY_WORDS) {
        return None;
    } else if let Some(groups) = NO_ANSWER.captures(words.as_bytes()) {
        match groups.name("bare") {
            Some(_) if is_bracketed => (Severity::Error, ""),
            // A search that finds nothing has an answer.
            Some(_) if words.contains("result") => return None,
            Some(_) => (
                Severity::Warning,
                "did |has |have | any |is there|output| ping",
            ),
            None => (Severity::Error, ""),
        }
    } else if ONLY_STATUS.is_match(words.as_bytes()) {
        (Severity::Warning, " task| mark ")
    } else {
        return None;
    };
    (!prompt.quotes(&words) && !prompt.has_any(expected_after)).then_some(ceiling)
}
