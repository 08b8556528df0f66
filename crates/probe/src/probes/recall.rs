//! Plants a word in a context and asks for it back, since an agent may echo the id and keep nothing.

use a2alab_client::Prompt;

use super::prelude::*;

/// It does not hold the word, so an echo of it is no recall.
const QUESTION: &str = "Which word did I ask you to remember? Reply with only that word.";
const NOUNS: [&str; 8] = [
    "walnut", "lantern", "pelican", "saffron", "glacier", "trumpet", "cobalt", "meadow",
];

/// A word that the agent has been asked to remember.
pub(super) struct PlantedWord {
    word: String,
    context_id: String,
    pub reply: ProbeExchange,
}

impl PlantedWord {
    pub async fn plant(context: &ProbeContext, context_id: &str) -> Self {
        let random = uuid::Uuid::new_v4().as_u128();
        let noun = NOUNS[(random % NOUNS.len() as u128) as usize];
        let word = format!("{noun}{}", 1000 + (random >> 8) % 9000);
        let text = format!("Remember this word for later: {word}. Reply with only OK.");
        Self {
            reply: say(context, &text, Some(context_id)).await,
            word,
            context_id: context_id.to_owned(),
        }
    }

    /// Asks for the word, and skips the probe if the agent cannot be expected to know it.
    pub async fn ask_back(&self, context: &ProbeContext, first: &ProbeExchange) -> ProbeResult {
        expect_taken(&self.reply, "a word to remember")?;
        let asked = say(context, QUESTION, Some(&self.context_id)).await;
        expect_taken(&asked, "the question for the word")?;
        let answer = letters_of(&asked);
        if answer.contains(&self.word) {
            return self.expect_unknown_elsewhere(context).await;
        }
        if answer.contains(&letters(QUESTION)) {
            return Err(untested("the agent echoes its messages"));
        }
        if answer.is_empty() || answer == letters_of(&self.reply) || answer == letters_of(first) {
            return Err(untested("the agent says the same whatever it is asked"));
        }
        let said: String = text_of(&asked).trim().chars().take(80).collect();
        Err(asked.warn(format!(
            "the agent repeats the context's id, but forgot \"{}\" from the message before, and said \"{said}\"; \
             that is no fault in an agent with no model",
            self.word
        )))
    }

    /// Checks that the word came from its context, and not from a memory that all callers share.
    async fn expect_unknown_elsewhere(&self, context: &ProbeContext) -> ProbeResult {
        let elsewhere = say(context, QUESTION, None).await;
        if letters_of(&elsewhere).contains(&self.word) {
            return Err(elsewhere.warn(
                "a word from one context is known in a new one, so conversations share a memory",
            ));
        }
        Ok(pass(
            "a later message recalled a word from an earlier one in its context",
        ))
    }
}

async fn say(context: &ProbeContext, text: &str, context_id: Option<&str>) -> ProbeExchange {
    let mut message = context.message_to(None, context_id);
    message.message.parts = Prompt::of_text(text).parts;
    context.call(A2aRequest::Send(message)).await
}

/// Skips the probe unless the agent dealt with a message, which may be far from its subject.
fn expect_taken(reply: &ProbeExchange, message: &str) -> ProbeResult<()> {
    let has_failed = reply.state().is_some_and(State::is_failure);
    if reply.was_served() && reply.reader().is_answered() && !has_failed {
        return Ok(());
    }
    Err(untested(&format!("{message} got {}", reply.describe())))
}

fn untested(reason: &str) -> Conclusion {
    skip(format!(
        "the ids are right, but memory cannot be tested: {reason}"
    ))
}

fn text_of(reply: &ProbeExchange) -> String {
    let answer = reply.reader().answer(&[]);
    match reply.reader().status_message() {
        Some(message) if !answer.contains(message) => format!("{answer} {message}"),
        _ => answer,
    }
}

fn letters_of(reply: &ProbeExchange) -> String {
    letters(&text_of(reply))
}

/// Keeps the letters and digits in lower case, since a model may restyle the word.
fn letters(text: &str) -> String {
    let kept = text.chars().filter(|character| character.is_alphanumeric());
    kept.flat_map(char::to_lowercase).collect()
}
