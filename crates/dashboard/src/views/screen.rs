//! The view of what a user had on screen at a given moment.

use std::time::Duration;

use a2alab_check::playback::{Moment, Playback, answer_pieces};
use a2alab_check::report::Run;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::clip::{clipped, clipped_to, clipped_to_end};
use super::word::is_model;

/// A long answer is sent in windows of this many pieces.
const WINDOW_PIECES: usize = 1000;
/// If a window has more bytes than this, each of its pieces is cut to an equal share of them.
const WINDOW_BYTES: usize = 256 * 1024;

/// How many of a model's tool calls are shown beside its answer.
const MAX_TOOL_CALLS: usize = 20;

/// The moment of a run that the page asks to see.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Moment")]
pub(crate) struct ScreenQuery {
    /// How many events had come, with the response still open. By default, it is the end.
    after: Option<u32>,
    /// The time, which matters only before the first event.
    at_ms: Option<u64>,
    /// The event whose text should be in the window. By default, the last.
    around: Option<u32>,
    clients: bool,
}

/// What a user had on screen at one moment.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Screen")]
pub(crate) struct ScreenView {
    state: Option<String>,
    /// The agent's question, or why the task failed.
    status_message: Option<String>,
    tools: Vec<String>,
    pieces: Vec<AnswerPiece>,
    earlier: Option<HiddenText>,
    later: Option<HiddenText>,
    /// Text that is kept out of the answer.
    non_answer: Vec<Aside>,
    /// Empty unless they were asked for, and for gRPC and the dialects.
    clients: Vec<ClientScreen>,
}

#[derive(Serialize, JsonSchema)]
struct AnswerPiece {
    event: u32,
    text: String,
}

/// Text outside the window.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Beyond")]
struct HiddenText {
    characters: usize,
    /// Of its nearest piece.
    event: u32,
}

#[derive(Serialize, JsonSchema)]
struct Aside {
    name: &'static str,
    text: String,
}

#[derive(Serialize, JsonSchema)]
struct ClientScreen {
    client: &'static str,
    text: String,
    error: Option<String>,
    is_the_answer: bool,
    hides_question: bool,
    /// An earlier client with the same text, which is then left out here.
    same_as: Option<&'static str>,
}

impl ScreenView {
    pub fn at(playback: &Playback, query: &ScreenQuery) -> Self {
        let moment = match (query.after, query.at_ms) {
            (Some(0), Some(time)) => Moment::BeforeEvents(Duration::from_millis(time)),
            (Some(events), _) => Moment::After(events),
            (None, _) if query.clients => Moment::Last,
            (None, _) => return Self::of(playback.run(), query.around),
        };
        Self::of(&playback.at(moment, query.clients), query.around)
    }

    fn of(run: &Run, around: Option<u32>) -> Self {
        let mut pieces: Vec<_> = answer_pieces(run).collect();
        // A CRLF is one line end, even if it came in two chunks.
        for index in 1..pieces.len() {
            if pieces[index].0.starts_with('\n') {
                let (text, _) = &mut pieces[index - 1];
                *text = text.strip_suffix('\r').unwrap_or(text);
            }
        }
        let (earlier, rest) = pieces.split_at(window_start(&pieces, around));
        let (shown, later) = rest.split_at(rest.len().min(WINDOW_PIECES));
        let shown_bytes: usize = shown.iter().map(|(text, _)| text.len()).sum();
        let share = if shown_bytes > WINDOW_BYTES {
            WINDOW_BYTES / shown.len()
        } else {
            WINDOW_BYTES
        };
        let clients = run.clients.iter().flatten().map(|view| {
            let has_text = !view.text.trim().is_empty();
            let same_as = run.earlier_client_like(view).filter(|_| has_text);
            ClientScreen {
                client: view.client,
                text: match same_as {
                    Some(_) => String::new(),
                    None => clipped_to_end(&view.text),
                },
                error: view.error.clone(),
                is_the_answer: view.text.trim() == run.answer.trim(),
                hides_question: view.hides_question,
                same_as,
            }
        });
        let before_failure = run
            .text_before_failure
            .as_ref()
            .map(|text| ("on screen before the failure", text));
        let kept_out = run
            .details
            .non_answer
            .iter()
            .map(|(name, text)| (*name, text));
        let tool_calls = run.tool_calls.iter().filter(|_| is_model(run));
        let tool_calls = tool_calls.take(MAX_TOOL_CALLS).map(|call| Aside {
            name: "tool call",
            text: clipped(&format!("{} {}", call.name, call.arguments)),
        });
        Self {
            state: run.state.clone(),
            tools: run.tools.clone(),
            status_message: run.status_message.as_deref().map(clipped),
            pieces: shown
                .iter()
                .map(|&(text, event)| AnswerPiece {
                    event,
                    text: clipped_to(share, text),
                })
                .collect(),
            earlier: HiddenText::of(earlier, earlier.last()),
            later: HiddenText::of(later, later.first()),
            non_answer: before_failure
                .into_iter()
                .chain(kept_out)
                .map(|(name, text)| Aside {
                    name,
                    text: clipped_to_end(text),
                })
                .chain(tool_calls)
                .collect(),
            clients: clients.collect(),
        }
    }
}

/// Returns the index of the first piece of the window that shows event `around`, or else the end.
fn window_start(pieces: &[(&str, u32)], around: Option<u32>) -> usize {
    let last_start = pieces.len().saturating_sub(WINDOW_PIECES);
    let Some(around) = around else {
        return last_start;
    };
    let nearest = pieces
        .iter()
        .enumerate()
        .min_by_key(|(_, (_, event))| event.abs_diff(around));
    let Some((index, _)) = nearest else {
        return last_start;
    };
    // Windows overlap by half, so the piece has text on both sides and the window seldom moves.
    let half = WINDOW_PIECES / 2;
    let start = index.saturating_sub(half / 2) / half * half;
    start.min(last_start)
}

impl HiddenText {
    fn of(pieces: &[(&str, u32)], nearest: Option<&(&str, u32)>) -> Option<Self> {
        let &(_, event) = nearest?;
        let characters = pieces.iter().map(|(text, _)| text.chars().count()).sum();
        Some(Self { characters, event })
    }
}
