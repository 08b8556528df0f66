//! Two common hand-written clients. They stand for no one library, so they read what a2alab reads.

use a2alab_wire::a2a::read::Decoder;
use a2alab_wire::event::{Artifact, Event, Kind, Part};
use a2alab_wire::frames::LARGEST_MAX_EVENT_SIZE;

use super::display::{Display, Update};
use super::{Raised, Reply};

/// Prints every text from the agent as it comes, whatever its flags say.
pub(super) fn join_everything(reply: &Reply<'_>, display: &mut Display) -> Result<(), Raised> {
    each_event(reply, |event| {
        display.apply(Update::Message(
            event
                .artifacts
                .iter()
                .map(text_of)
                .chain([message_of(event)])
                .collect(),
        ));
    })
}

/// Waits, then shows the task as a server would have stored it, or the one Message.
pub(super) fn final_task(reply: &Reply<'_>, display: &mut Display) -> Result<(), Raised> {
    each_event(reply, |event| {
        let mut artifacts = event
            .artifacts
            .iter()
            .map(|artifact| (artifact.id.value.to_string(), text_of(artifact)));
        let update = match event.kind {
            Kind::Task => Some(Update::Task {
                artifacts: artifacts.collect(),
                status: message_of(event),
            }),
            Kind::Status => Some(Update::Status(message_of(event))),
            Kind::Artifact => artifacts.next().map(|(id, text)| Update::Chunk {
                id,
                text,
                append: event.append.is_set,
            }),
            _ => Some(Update::Message(message_of(event))).filter(|_| event.number == 1),
        };
        update.into_iter().for_each(|update| display.apply(update));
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

fn text_of(artifact: &Artifact<'_>) -> String {
    artifact.parts.iter().filter_map(Part::text).collect()
}

fn message_of(event: &Event<'_>) -> String {
    event
        .message
        .as_ref()
        .filter(|message| !message.from_user)
        .map(|message| message.text())
        .unwrap_or_default()
}
