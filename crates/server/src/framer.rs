//! Writes the frames of one stream. Most are a chunk like the last one, so only their text is written anew.

use a2alab_wire::a2a::types::{Artifact, Ids, Item, Part};

use super::{Asker, Update};

pub(super) struct Framer {
    asker: Asker,
    ids: Ids,
    last: Option<Stencil>,
}

/// The frame of a chunk that appends one text, around that text.
struct Stencil {
    /// With no parts.
    artifact: Artifact,
    before: String,
    after: String,
}

impl Stencil {
    fn fits(
        &self,
        Artifact {
            id,
            name,
            metadata,
            parts: _,
        }: &Artifact,
    ) -> bool {
        (id, name, metadata)
            == (
                &self.artifact.id,
                &self.artifact.name,
                &self.artifact.metadata,
            )
    }
}

impl Framer {
    pub fn new(asker: Asker, ids: Ids) -> Self {
        Self {
            asker,
            ids,
            last: None,
        }
    }

    pub fn frame(&mut self, update: Update) -> String {
        let Update::Item(Item::Artifact {
            mut artifact,
            append: true,
            last_chunk: false,
        }) = update
        else {
            return self.asker.frame(&self.ids, update);
        };
        let parts = std::mem::take(&mut artifact.parts);
        if let [Part::Text(text)] = &parts[..] {
            if self.last.as_ref().is_none_or(|last| !last.fits(&artifact)) {
                self.last = self.stencil(&artifact);
            }
            if let (Some(Stencil { before, after, .. }), Ok(text)) =
                (&self.last, serde_json::to_string(text))
            {
                return [before, &text, after].map(String::as_str).concat();
            }
        }
        self.appending(Artifact { parts, ..artifact })
    }

    fn stencil(&self, artifact: &Artifact) -> Option<Stencil> {
        // Random, since the client chooses some of what else is in the frame.
        let hole = uuid::Uuid::new_v4().to_string();
        let frame = self.appending(Artifact {
            parts: vec![Part::Text(hole.clone())],
            ..artifact.clone()
        });
        let (before, after) = frame.split_once(&format!("\"{hole}\""))?;
        Some(Stencil {
            artifact: artifact.clone(),
            before: before.to_owned(),
            after: after.to_owned(),
        })
    }

    fn appending(&self, artifact: Artifact) -> String {
        self.asker.frame(
            &self.ids,
            Update::Item(Item::Artifact {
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
        for asker in A2aVariant::all().map(|protocol| Asker {
            protocol,
            rpc_id: 1.into(),
        }) {
            let mut framer = Framer::new(asker.clone(), ids.clone());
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
                    Update::Item(Item::Artifact {
                        artifact: artifact.clone(),
                        append: true,
                        last_chunk: false,
                    })
                };
                assert_eq!(framer.frame(update()), asker.frame(&ids, update()));
            }
        }
    }
}
