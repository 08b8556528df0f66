//! Mirrors two common hand-written clients. They stand for no one library, so they read what a2alab
//! reads.

use a2alab_wire::decoder::{Decoder, Event};
use a2alab_wire::event::{Block, Kind, Target};
use a2alab_wire::frames::LARGEST_MAX_EVENT_SIZE;

use super::error::SdkError;
use super::response::ReceivedResponse;
use super::screen::{ClientScreen, ScreenUpdate};

/// Prints every text from the agent as it comes, whatever its flags say.
pub(super) fn join_everything(
    response: &ReceivedResponse<'_>,
    screen: &mut ClientScreen,
) -> Result<(), SdkError> {
    each_event(response, |event| {
        let texts = artifacts_of(event).map(|(_, text)| text);
        screen.apply(ScreenUpdate::Message(
            texts.chain([message_of(event)]).collect(),
        ));
    })
}

/// Waits, then shows the task as a server would have stored it, or the one Message.
pub(super) fn final_task(
    response: &ReceivedResponse<'_>,
    screen: &mut ClientScreen,
) -> Result<(), SdkError> {
    each_event(response, |event| {
        let update = match event.kind {
            Kind::Task => ScreenUpdate::Task {
                artifacts: artifacts_of(event)
                    .map(|(block, text)| (block.id.to_owned(), text))
                    .collect(),
                status: message_of(event),
            },
            Kind::Status => ScreenUpdate::Status(message_of(event)),
            Kind::Artifact if let Some((block, text)) = artifacts_of(event).next() => {
                ScreenUpdate::Chunk {
                    id: block.id.to_owned(),
                    text,
                    append: block.appends,
                }
            }
            Kind::Artifact => return,
            _ if event.number == 1 => ScreenUpdate::Message(message_of(event)),
            _ => return,
        };
        screen.apply(update);
    })
}

/// Calls `show` for each event up to the first error.
fn each_event(
    response: &ReceivedResponse<'_>,
    mut show: impl FnMut(&Event<'_>),
) -> Result<(), SdkError> {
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
fn artifacts_of<'a>(event: &Event<'a>) -> impl Iterator<Item = (Block<'a>, String)> {
    event.contents().filter_map(|content| match content.target {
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
