//! Follows a word of an answer down to the call that first said it.

use std::sync::Arc;

use a2alab_check::playback::answer_pieces;
use a2alab_check::report::Run;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::call_tree::CallTree;
use crate::id::Id;
use crate::passage::WordInContext;
use crate::state::DashboardState;

/// The text on each side of a point in an answer. An offset would not do, since the page's text is
/// escaped and cut.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct WordQuery {
    before: String,
    after: String,
}

/// The call that first said a word.
#[derive(Serialize, JsonSchema)]
pub(crate) struct WordSource {
    word: String,
    /// The run that has the call's reply.
    run: Id,
    service: String,
    outcome: String,
    /// It made calls, and none of their replies has the word.
    wrote_it_itself: bool,
    /// The words that its reply shares with the answer. Null if it is the run that was asked about.
    passage: Option<String>,
    /// The event of `run` that brought the word.
    event: Option<u32>,
}

/// A reply that has the word.
struct WordMatch {
    /// The position of its call in the tree.
    position: usize,
    passage: String,
    /// The word's offset, if it is in the reply's answer.
    in_answer: Option<usize>,
}

/// Searches the replies of one trace.
struct Search<'a> {
    state: &'a DashboardState,
    tree: &'a CallTree,
    word: WordInContext<'a>,
}

impl WordSource {
    /// Returns `None` if run `id` is in no trace, or the text has no word.
    pub fn find(state: &DashboardState, id: Id, query: &WordQuery) -> Option<Self> {
        let tree = state.read(|data| data.exchanges.get(&id)?.finished.as_ref()?.tree.clone())?;
        let text = format!("{}{}", query.before, query.after);
        let search = Search {
            state,
            tree: &tree,
            word: WordInContext::at(&text, query.before.len())?,
        };
        let start = tree.position_of(id)?;
        let first = search.among(search.sources_of(start));
        let deeper = |found: &WordMatch| search.among(tree.children(found.position));
        let deepest = std::iter::successors(first, deeper).last();

        let position = deepest.as_ref().map_or(start, |found| found.position);
        let call = &tree.calls[position];
        let offset = deepest.as_ref().and_then(|found| found.in_answer);
        Some(Self {
            word: search.word.word().to_owned(),
            run: call.reply,
            service: call.service.clone(),
            outcome: call.outcome.clone(),
            wrote_it_itself: !tree.children(position).is_empty(),
            passage: deepest.map(|found| found.passage),
            event: offset.and_then(|offset| event_at(state, call.reply, offset)),
        })
    }
}

impl Search<'_> {
    fn reply_of(&self, position: usize) -> Option<Arc<Run>> {
        let id = self.tree.calls[position].reply;
        self.state
            .read(|data| Some(data.exchanges.get(&id)?.finished.as_ref()?.run.clone()))
    }

    /// A model makes no calls, and draws on those that its caller made before.
    fn sources_of(&self, position: usize) -> Vec<usize> {
        let children = self.tree.children(position);
        if children.is_empty() && self.reply_of(position).is_some_and(|run| is_model(&run)) {
            return self.tree.earlier_siblings(position);
        }
        children
    }

    /// Returns the earliest of `calls` that has the word. What callers seldom pass on counts last:
    /// a try that failed, and any text but an answer.
    fn among(&self, mut calls: Vec<usize>) -> Option<WordMatch> {
        calls.retain(|position| !self.tree.calls[*position].is_routine);
        calls.sort_by_key(|position| self.tree.calls[*position].is_retried);
        let look = |text_of: fn(&Run) -> String, is_answer: bool| {
            calls.iter().find_map(|&position| {
                let text = text_of(&*self.reply_of(position)?);
                let passage = self.word.find_in(&text)?;
                Some(WordMatch {
                    position,
                    passage: text[passage.shared].to_owned(),
                    in_answer: is_answer.then_some(passage.word_start),
                })
            })
        };
        look(|run| run.answer.clone(), true).or_else(|| look(other_text, false))
    }
}

/// Returns whether `run` is a call to a model.
pub(super) fn is_model(run: &Run) -> bool {
    let asked = run.request.as_ref();
    asked.is_some_and(|asked| asked.method.is_none())
}

/// Joins all that a reply says beside its answer.
fn other_text(run: &Run) -> String {
    let mut texts = Vec::new();
    texts.extend(run.text_before_failure.clone());
    texts.extend(run.status_message.clone());
    texts.extend(run.details.refusal.iter().map(|why| why.message.clone()));
    texts.extend(run.details.non_answer.iter().map(|(_, text)| text.clone()));
    if is_model(run) {
        let arguments = run.tool_calls.iter().map(|call| call.arguments.to_string());
        texts.extend(arguments.map(|json| json.replace("\\n", " ")));
    }
    texts.join("\n")
}

/// Returns the event that brought the byte at `offset` of the answer of run `id`.
fn event_at(state: &DashboardState, id: Id, offset: usize) -> Option<u32> {
    let cached = state.playback(id, None).ok()?;
    let mut end = 0;
    answer_pieces(cached.playback.run()).find_map(|(text, event)| {
        end += text.len();
        (offset < end).then_some(event)
    })
}
