//! Two common hand-written clients. They stand for no one library, so they read what a2alab reads.

use a2alab_wire::decoder::{Decoder, Event};
use a2alab_wire::event::{Block, Kind, Target};
use a2alab_wire::frames::LARGEST_MAX_EVENT_SIZE;

use super::display::{Display, Update};
use super::{Raised, Reply};

/// Prints every text from the agent as it comes, whatever its flags say.
pub(super) fn join_everything(reply: &Reply<'_>, display: &mut Display) -> Result<(), Raised> {
    each_event(reply, |event| {
        let texts = artifacts_of(event).map(|(_, text)| text);
        display.apply(Update::Message(texts.chain([message_of(event)]).collect()));
    })
}

/// Waits, then shows the task as a server would have stored it, or the one Message.
pub(super) fn final_task(reply: &Reply<'_>, display: &mut Display) -> Result<(), Raised> {
    each_event(reply, |event| {
        let update = match event.kind {
            Kind::Task => Update::Task {
                artifacts: artifacts_of(event)
                    .map(|(block, text)| (block.id.to_owned(), text))
                    .collect(),
                status: message_of(event),
            },
            Kind::Status => Update::Status(message_of(event)),
            Kind::Artifact if let Some((block, text)) = artifacts_of(event).next() => {
                Update::Chunk {
                    id: block.id.to_owned(),
                    text,
                    append: block.appends,
                }
            }
            Kind::Artifact => return,
            _ if event.number == 1 => Update::Message(message_of(event)),
            _ => return,
        };
        display.apply(update);
    })
}

fn each_event(reply: &Reply<'_>, mut show: impl FnMut(&Event<'_>)) -> Result<(), Raised> {
    let (mut decoder, mut outcome) = (Decoder::new(LARGEST_MAX_EVENT_SIZE, None, None), Ok(()));
    let mut read = |event: &Event<'_>, _: &_| match event.kind {
        _ if outcome.is_err() => {}
        Kind::Error => outcome = Err(Raised::by_agent()),
        _ => show(event),
    };
    decoder.feed(reply.body, None, &mut read);
    decoder.finish(&mut read);
    outcome.and(reply.end())
}

/// Each artifact of an event, with all its text.
fn artifacts_of<'a>(event: &Event<'a>) -> impl Iterator<Item = (Block<'a>, String)> {
    event.contents().filter_map(|content| match content.target {
        Target::Block(block) => Some((block, content.text())),
        _ => None,
    })
}

/// The text of the agent's message.
fn message_of(event: &Event<'_>) -> String {
    match event.message() {
        Some(message) if !message.is_from_user() => message.text(),
        _ => String::new(),
    }
}
