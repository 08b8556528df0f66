//! Turns each event into the changes that it stands for. A chunk opens and closes items by itself.

use std::collections::BTreeMap;

use super::events::{Action, Effect, EventType, Item, SUBAGENT_KEY};
use super::order::{Change, Misplaced};
use crate::json::Json;
use crate::protocols::reply::{owned_text, str_or_empty};

/// The items that chunks have opened.
#[derive(Default)]
pub(super) struct Chunks {
    /// The agent and each subagent have at most one.
    open: BTreeMap<Option<String>, (Item, String)>,
    /// Whose the latest chunk was. A later one need not say so again.
    latest_sender: Option<String>,
}

impl Chunks {
    /// Adds the changes that `event` makes to `changes`.
    pub fn expand(
        &mut self,
        event_type: &EventType,
        event: Json<'_>,
        changes: &mut Vec<Change>,
    ) -> Result<(), Misplaced> {
        let subagent = owned_text(event, SUBAGENT_KEY);
        match event_type.effect {
            Effect::Chunk(item) => return self.expand_chunk(event_type.name, item, event, changes),
            Effect::StartRun | Effect::FinishRun | Effect::FailRun | Effect::Messages => {
                changes.extend(std::mem::take(&mut self.open).into_iter().map(closing));
            }
            Effect::Nothing | Effect::Activity | Effect::Piece(Item::Subagent, Action::Open) => {}
            _ => changes.extend(self.open.remove_entry(&subagent).map(closing)),
        }
        if let Effect::Piece(item, action) = event_type.effect {
            changes.push(Change {
                item,
                action,
                id: str_or_empty(event, item.id_key()).into_owned(),
                subagent,
            });
        }
        Ok(())
    }

    fn expand_chunk(
        &mut self,
        name: &str,
        item: Item,
        chunk: Json<'_>,
        changes: &mut Vec<Change>,
    ) -> Result<(), Misplaced> {
        let id = owned_text(chunk, item.id_key());
        let continued_for = |sender: &Option<String>| {
            let (open_item, open_id) = self.open.get(sender)?;
            let is_it = *open_item == item && id.as_ref().is_none_or(|id| id == open_id);
            is_it.then(|| (sender.clone(), open_id.clone()))
        };
        let named = owned_text(chunk, SUBAGENT_KEY);
        let continued = match named {
            Some(_) => continued_for(&named),
            None => continued_for(&None).or_else(|| continued_for(&self.latest_sender)),
        };
        let opens = continued.is_none();
        let (sender, id) = continued.unwrap_or((named, id.unwrap_or_default()));
        let change = |action| Change {
            item,
            action,
            id: id.clone(),
            subagent: sender.clone(),
        };
        if opens {
            let earlier = self.open.insert(sender.clone(), (item, id.clone()));
            changes.extend(earlier.map(|earlier| closing((sender.clone(), earlier))));
            changes.push(change(Action::Open));
        }
        changes.push(change(Action::Add));
        self.latest_sender = sender;

        let tool_name = (item == Item::ToolCall).then_some("toolCallName");
        let mut needed = std::iter::once(item.id_key()).chain(tool_name);
        match needed.find(|key| opens && chunk.get(key).is_none()) {
            Some(key) => Err(Misplaced::new(
                format!("the first chunk of a {} has no `{key}`", item.noun()),
                format!("First {name} must have a {key}"),
            )),
            None => Ok(()),
        }
    }
}

fn closing((subagent, (item, id)): (Option<String>, (Item, String))) -> Change {
    Change {
        item,
        action: Action::Close,
        id,
        subagent,
    }
}
