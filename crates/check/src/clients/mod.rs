//! Predicts what the user of each client ends up with.
//!
//! The official clients frame, validate and assemble a stream each in its own way, so each mirror
//! reads the raw body for itself. `interop/tests/test_mirror.py` holds them to the real SDKs, and
//! `interop/frameworks` to the real frameworks.

mod adk;
mod error;
mod framing;
pub mod front_end;
mod harm;
mod javascript;
mod payload;
mod plain;
mod python;
mod response;
mod screen;
mod sdk_models;
mod strands;
mod validation;

use a2alab_wire::a2a::JsonEncoding;
use error::SdkError;
pub use harm::{Reading, attribute};
pub use response::{Delivery, ReceivedResponse};
use screen::ClientScreen;

use crate::report::ClientView;
use crate::rules::lifecycle::no_terminal_state;
use crate::text::spacing;

/// The largest body that is kept by default, so that findings can say which clients they hurt.
pub const SMALL_BODY: usize = a2alab_wire::MIB;

const PYTHON_0_3: &str = "python-0.3";
const PYTHON_1: &str = "python-1";
const JAVASCRIPT: &str = "javascript";
const JOIN_EVERYTHING: &str = "join-everything";
const FINAL_TASK: &str = "final-task";
const ONLY_ARTIFACTS: &str = "only-artifacts";
const LAST_ARTIFACT: &str = "last-artifact";
const ADK: &str = "adk";
const STRANDS: &str = "strands";

/// The SDKs. They hand every status to the application, which decides what to show of it.
const SDKS: [&str; 3] = [PYTHON_0_3, PYTHON_1, JAVASCRIPT];

/// How many characters of a text are looked for in a client's text.
const RECOGNISABLE_CHARACTERS: usize = 40;

/// A function that reads a response as one SDK does, and stops where that SDK raises.
type SdkMirror = fn(&ReceivedResponse<'_>, &mut ClientScreen) -> Result<(), SdkError>;

/// What one client ends up with.
#[derive(Debug, Default)]
struct Outcome {
    text: String,
    error: Option<SdkError>,
}

impl Outcome {
    fn failure(error: SdkError) -> Self {
        Self {
            text: String::new(),
            error: Some(error),
        }
    }

    fn of_sdk(mirror: SdkMirror, response: &ReceivedResponse<'_>) -> Self {
        let mut screen = ClientScreen::default();
        let result = response
            .check_status()
            .and_then(|()| mirror(response, &mut screen));
        Self {
            text: screen.into_text(),
            error: result.err(),
        }
    }

    fn into_view(self, client: &'static str, encoding: JsonEncoding) -> ClientView {
        let (error, causes) = self
            .error
            .map(|error| (error.message, error.causes))
            .unzip();
        ClientView {
            client,
            text: self.text,
            error,
            hides_question: false,
            causes: causes.unwrap_or_default(),
            baseline: baseline(client, encoding),
        }
    }
}

/// Returns what each client would show for `response`, and the error that it would raise.
pub fn predict(response: &ReceivedResponse<'_>) -> Vec<ClientView> {
    let plain = plain::read(response);
    let outcomes = [
        (PYTHON_0_3, Outcome::of_sdk(python::version_0_3, response)),
        (PYTHON_1, Outcome::of_sdk(python::version_1, response)),
        (JAVASCRIPT, Outcome::of_sdk(javascript::version_1, response)),
        (JOIN_EVERYTHING, plain.join_everything),
        (FINAL_TASK, plain.final_task),
        (ONLY_ARTIFACTS, plain.only_artifacts),
        (LAST_ARTIFACT, plain.last_artifact),
        (ADK, adk::read(response)),
        (STRANDS, strands::read(response)),
    ];
    outcomes
        .map(|(client, outcome)| outcome.into_view(client, response.encoding))
        .into()
}

/// Marks the clients that never show `question`, the text of a status that waits for the user.
pub fn mark_hidden_question(question: &str, views: &mut [ClientView]) {
    let start = recognisable_start(question);
    for view in views {
        view.hides_question = view.error.is_none()
            && !SDKS.contains(&view.client)
            && !spacing::contains(&view.text, &start);
    }
}

/// Takes from `views` what only the end of a stream brings, for a stream that is still open.
pub fn leave_open(views: &mut [ClientView], is_answered: bool) {
    for view in views {
        let is_waiting = match view.client {
            ADK | STRANDS => true,
            FINAL_TASK | ONLY_ARTIFACTS | LAST_ARTIFACT => !is_answered,
            _ => false,
        };
        if is_waiting {
            view.text.clear();
        }
        let is_about_the_end = view
            .causes
            .iter()
            .any(|rule| rule.id == no_terminal_state::RULE.id);
        if is_about_the_end || (is_waiting && !view.causes.is_empty()) {
            view.error = None;
        }
    }
}

/// For a client that loses text even from a sound stream, returns one that accepts the same events
/// and keeps them all.
fn baseline(client: &str, encoding: JsonEncoding) -> Option<&'static str> {
    match client {
        ADK => Some(PYTHON_1),
        STRANDS => Some(PYTHON_0_3),
        ONLY_ARTIFACTS | LAST_ARTIFACT => Some(FINAL_TASK),
        JAVASCRIPT if encoding == JsonEncoding::Proto03 => Some(FINAL_TASK),
        _ => None,
    }
}

/// Returns the start of `text`. That is enough to recognise it by, and other text may have come
/// between its chunks.
fn recognisable_start(text: &str) -> String {
    text.trim().chars().take(RECOGNISABLE_CHARACTERS).collect()
}

#[cfg(test)]
mod fix_tests;
#[cfg(test)]
mod harm_tests;
#[cfg(test)]
mod tests;
