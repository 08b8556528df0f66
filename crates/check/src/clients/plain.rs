//! Mirrors four common hand-written clients. They stand for no one library, so they read what a2alab
//! reads.

use a2alab_wire::decoder::{Decoder, Event};
use a2alab_wire::event::{Block, Kind, Target};
use a2alab_wire::frames::LARGEST_MAX_EVENT_SIZE;

use super::Outcome;
use super::error::SdkError;
use super::response::ReceivedResponse;
use super::screen::{ClientScreen, ScreenUpdate};

/// What each of the clients ends up with.
pub(super) struct PlainOutcomes {
    /// It prints every text from the agent as it comes, whatever its flags say.
    pub join_everything: Outcome,
    /// It waits, then shows the task as a server would have stored it, or the one Message.
    pub final_task: Outcome,
    /// It shows the artifacts of that task, and no message.
    pub only_artifacts: Outcome,
    /// It shows only the last of those artifacts.
    pub last_artifact: Outcome,
}

/// Reads the response once for all four.
pub(super) fn read(response: &ReceivedResponse<'_>) -> PlainOutcomes {
    let mut joined = String::new();
    let mut task = ClientScreen::default();
    let result = each_event(response, |event| {
        joined.extend(artifacts_of(event).map(|(_, text)| text));
        joined += &message_of(event);
        if let Some(update) = task_update(event) {
            task.apply(update);
        }
    });
    let outcome = |text| Outcome {
        text,
        error: result.clone().err(),
    };
    PlainOutcomes {
        join_everything: outcome(joined),
        only_artifacts: outcome(task.artifacts_text()),
        last_artifact: outcome(task.last_artifact_text()),
        final_task: outcome(task.into_text()),
    }
}

/// Returns what an event changes in the stored task. A Message counts only as the first event.
fn task_update(event: &Event<'_>) -> Option<ScreenUpdate> {
    match event.kind {
        Kind::Task => Some(ScreenUpdate::Task {
            artifacts: artifacts_of(event)
                .map(|(block, text)| (block.id.to_string(), text))
                .collect(),
            status: message_of(event),
        }),
        Kind::Status => Some(ScreenUpdate::Status(message_of(event))),
        Kind::Artifact => {
            let (block, text) = artifacts_of(event).next()?;
            Some(ScreenUpdate::Chunk {
                id: block.id.to_string(),
                text,
                append: block.appends,
            })
        }
        _ => (event.number == 1).then(|| ScreenUpdate::Message(message_of(event))),
    }
}

/// Calls `show` for each event up to the first error.
fn each_event(
    response: &ReceivedResponse<'_>,
    mut show: impl FnMut(&Event<'_>),
) -> Result<(), SdkError> {
    response.check_status()?;
    let mut decoder = Decoder::new(LARGEST_MAX_EVENT_SIZE, None, None);
    let mut has_error = false;
    let mut read = |event: &Event<'_>, _: &_| {
        has_error |= event.kind == Kind::Error;
        if !has_error {
            show(event);
        }
    };
    decoder.feed(response.body, None, &mut read);
    decoder.finish(&mut read);
    if has_error {
        return Err(SdkError::by_agent());
    }
    response.read_to_end()
}

/// Returns each artifact of an event, with all its text.
fn artifacts_of<'a>(event: &Event<'a>) -> impl Iterator<Item = (&'a Block<'a>, String)> {
    event
        .contents()
        .filter_map(|content| match &content.target {
            Target::Block(block) => Some((block, content.text())),
            _ => None,
        })
}

/// Returns the text of the event's message, or nothing if the user sent it.
fn message_of(event: &Event<'_>) -> String {
    match event.message() {
        Some(message) if !message.is_from_user() => message.text(),
        _ => String::new(),
    }
}
