//! Follows what is open in a run, and says where the client refuses an event for its place.

use std::collections::BTreeMap;

use super::events::{Action, Effect, Item};
use crate::protocols::official_client::shortened_id;

/// One step in the life of an item. An event takes none, one or several.
pub(super) struct Change {
    pub item: Item,
    pub action: Action,
    pub id: String,
    /// The subagent that the event names.
    pub subagent: Option<String>,
}

/// Why the client refuses an event, and a part of the error that it throws.
pub(super) struct Misplaced {
    pub reason: String,
    pub error: String,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Run {
    #[default]
    NotBegun,
    Active,
    Finished,
    Failed,
}

#[derive(Default)]
pub(super) struct Order {
    pub run: Run,
    /// For each kind of item, the ids that are open and the subagent that opened each.
    open: [BTreeMap<String, Option<String>>; Item::ALL.len()],
}

impl Misplaced {
    pub fn new(reason: impl Into<String>, error: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            error: error.into(),
        }
    }
}

impl Order {
    /// Checks that the event `name` may come at this stage of the run.
    pub fn admit(&self, name: &str, effect: Effect) -> Result<(), Misplaced> {
        Err(match (self.run, effect) {
            (Run::Active, Effect::StartRun) => Misplaced::new(
                "a run begins before the last one has ended",
                "Cannot send 'RUN_STARTED' while a run is still active",
            ),
            (Run::Active, _)
            | (_, Effect::StartRun)
            | (Run::NotBegun | Run::Finished, Effect::FailRun) => return Ok(()),
            (Run::NotBegun, _) => Misplaced::new(
                format!("the stream begins with {name}"),
                "First event must be 'RUN_STARTED'",
            ),
            (Run::Finished, _) => Misplaced::new(
                format!("{name} follows the end of the run"),
                "The run has already finished with 'RUN_FINISHED'",
            ),
            (Run::Failed, _) => Misplaced::new(
                format!("{name} follows the run's error"),
                "The run has already errored with 'RUN_ERROR'",
            ),
        })
    }

    pub fn start_run(&mut self) {
        *self = Self {
            run: Run::Active,
            ..Self::default()
        };
    }

    /// Checks that nothing is open.
    pub fn may_finish(&self) -> Result<(), Misplaced> {
        let first_open = |item: Item| Some((item, self.open[item as usize].keys().next()?));
        let Some((item, id)) = Item::ALL.into_iter().find_map(first_open) else {
            return Ok(());
        };
        let noun = item.noun();
        Err(Misplaced::new(
            format!("the run ends with the {noun} '{}' open", shortened_id(id)),
            format!("Cannot send 'RUN_FINISHED' while {noun}s are still active"),
        ))
    }

    pub fn apply(&mut self, change: &Change) -> Result<(), Misplaced> {
        let open = &mut self.open[change.item as usize];
        // Each subagent has steps of its own.
        let step_of_a_subagent = change
            .subagent
            .as_ref()
            .filter(|_| change.item == Item::Step);
        let own_key = step_of_a_subagent.map(|subagent| format!("{} of {subagent}", change.id));
        let key = own_key.as_ref().unwrap_or(&change.id);
        let opener = match change.action {
            Action::Open => {
                let earlier = open.insert(key.clone(), change.subagent.clone());
                return earlier.map_or(Ok(()), |_| Err(change.opened_twice()));
            }
            Action::Add => open.get(key).cloned(),
            Action::Close => open.remove(key),
        };
        let opener = opener.ok_or_else(|| change.not_open())?;
        // A call that names no subagent belongs to that of its message.
        let is_known = opener.is_some() || change.item != Item::ToolCall;
        if is_known && change.subagent.is_some() && change.subagent != opener {
            let noun = change.item.noun();
            let reason = format!("a subagent continues a {noun} that is not its own");
            return Err(Misplaced::new(reason, "does not match"));
        }
        Ok(())
    }
}

impl Change {
    fn opened_twice(&self) -> Misplaced {
        let (noun, id) = (self.item.noun(), shortened_id(&self.id));
        let error = match self.item {
            Item::Step => format!("Step \"{id}\" is already active"),
            Item::Subagent => format!("subagent '{id}' is already active"),
            _ => format!("A {noun} with ID '{id}' is already in progress"),
        };
        Misplaced::new(format!("a {noun} is started twice"), error)
    }

    fn not_open(&self) -> Misplaced {
        let (noun, id) = (self.item.noun(), shortened_id(&self.id));
        let error = match self.item {
            Item::Step => {
                format!("Cannot send 'STEP_FINISHED' for step \"{id}\" that was not started")
            }
            Item::Subagent => format!("no active subagent found with ID '{id}'"),
            // The client makes up an id for an event of the older kind, which has none.
            _ if id.is_empty() => format!("No active {noun} found"),
            _ => format!("No active {noun} found with ID '{id}'"),
        };
        let what = match self.action {
            Action::Close => "an end",
            _ => "content",
        };
        Misplaced::new(format!("{what} comes for a {noun} that is not open"), error)
    }
}
