//! Writes the SSE frames of one stream. Most frames append a text to the same artifact as the
//! last one, so only that text is serialized anew.

use a2alab_http::player::{Clock, Piece};
use a2alab_http::serve;
use a2alab_wire::a2a::types::{Artifact, Ids, Item, Part};
use axum::response::Response;
use futures_util::StreamExt;

use crate::backend::{TaskUpdate, TaskUpdates};
use crate::response::ResponseWriter;

/// Responds with the updates as an event stream.
pub(super) async fn event_stream(writer: ResponseWriter, updates: TaskUpdates) -> Response {
    let mut framer = Framer::new(writer, updates.ids);
    let pieces = updates.stream.map(move |update| match update {
        TaskUpdate::Cut => Piece::Cut.at_once(),
        update => Piece::Data(framer.frame(update).into()).at_once(),
    });
    let plan = serve::event_stream_plan(pieces).with_faults(updates.faults);
    plan.play(Clock::start()).await
}

struct Framer {
    writer: ResponseWriter,
    ids: Ids,
    last: Option<FrameTemplate>,
}

/// The frame of a chunk that appends one text, with a gap where the text goes.
struct FrameTemplate {
    /// The artifact that it appends to, without its parts.
    artifact: Artifact,
    before: String,
    after: String,
}

impl FrameTemplate {
    fn fits(&self, artifact: &Artifact) -> bool {
        let Artifact {
            id,
            name,
            metadata,
            parts: _,
        } = &self.artifact;
        *id == artifact.id && *name == artifact.name && *metadata == artifact.metadata
    }
}

impl Framer {
    fn new(writer: ResponseWriter, ids: Ids) -> Self {
        Self {
            writer,
            ids,
            last: None,
        }
    }

    fn frame(&mut self, update: TaskUpdate) -> String {
        let TaskUpdate::Item(Item::Artifact {
            mut artifact,
            append: true,
            last_chunk: false,
        }) = update
        else {
            return self.writer.frame(&self.ids, update);
        };
        let parts = std::mem::take(&mut artifact.parts);
        if let [Part::Text(text)] = &parts[..] {
            if self.last.as_ref().is_none_or(|last| !last.fits(&artifact)) {
                self.last = self.template(&artifact);
            }
            if let (Some(FrameTemplate { before, after, .. }), Ok(text)) =
                (&self.last, serde_json::to_string(text))
            {
                return [before, &text, after].map(String::as_str).concat();
            }
        }
        self.appending(Artifact { parts, ..artifact })
    }

    fn template(&self, artifact: &Artifact) -> Option<FrameTemplate> {
        // The placeholder is random, since the client chooses some of what else is in the frame.
        let placeholder = uuid::Uuid::new_v4().to_string();
        let frame = self.appending(Artifact {
            parts: vec![Part::Text(placeholder.clone())],
            ..artifact.clone()
        });
        let (before, after) = frame.split_once(&format!("\"{placeholder}\""))?;
        Some(FrameTemplate {
            artifact: artifact.clone(),
            before: before.to_owned(),
            after: after.to_owned(),
        })
    }

    fn appending(&self, artifact: Artifact) -> String {
        self.writer.frame(
            &self.ids,
            TaskUpdate::Item(Item::Artifact {
                artifact,
                append: true,
                last_chunk: false,
            }),
        )
    }
}

#[cfg(test)]
mod tests {
    use a2alab_wire::a2a::A2aVariant;

    use super::*;

    #[test]
    fn its_frames_are_those_written_whole() {
        let ids = Ids {
            task: Some("t".into()),
            context: Some("c".into()),
        };
        for writer in A2aVariant::all().map(|protocol| ResponseWriter {
            protocol,
            rpc_id: 1.into(),
        }) {
            let mut framer = Framer::new(writer.clone(), ids.clone());
            for (id, texts) in [
                ("a", &["one"][..]),
                ("a", &["\"é\"\n"]),
                ("a", &["x", "y"]),
                ("b", &[""]),
                ("b", &[]),
            ] {
                let parts = texts
                    .iter()
                    .map(|text| Part::Text((*text).into()))
                    .collect();
                let artifact = Artifact {
                    id: id.into(),
                    parts,
                    ..Artifact::default()
                };
                let update = || {
                    TaskUpdate::Item(Item::Artifact {
                        artifact: artifact.clone(),
                        append: true,
                        last_chunk: false,
                    })
                };
                assert_eq!(framer.frame(update()), writer.frame(&ids, update()));
            }
        }
    }
}
