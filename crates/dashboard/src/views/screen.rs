//! What a user had on screen at one moment.

use a2alab_check::playback::{Playback, answer_pieces};
use a2alab_check::report::Run;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{LONGEST_TEXT, clipped, clipped_to};

/// A long answer is sent in windows of this many pieces.
const WINDOW: usize = 1000;
/// The pieces of a window that is larger than this are each cut to their share of it.
const WINDOW_SIZE: usize = 256 * 1024;

#[derive(Deserialize, JsonSchema)]
pub struct Moment {
    /// How many events had come. By default, all.
    after: Option<u32>,
    /// The event whose text should be in the window. By default, the last.
    around: Option<u32>,
    clients: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Screen {
    state: Option<String>,
    /// The agent's question, or why the task failed.
    status_message: Option<String>,
    tools: Vec<String>,
    pieces: Vec<AnswerPiece>,
    earlier: Option<Beyond>,
    later: Option<Beyond>,
    /// Text that is kept out of the answer.
    asides: Vec<Aside>,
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
struct Beyond {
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
}

impl Screen {
    pub fn at(playback: &Playback, moment: &Moment) -> Self {
        match moment.after.filter(|after| *after < playback.run().events) {
            None if !moment.clients => Self::of(playback.run(), moment.around),
            after => Self::of(
                &playback.after(after.unwrap_or(u32::MAX), moment.clients),
                moment.around,
            ),
        }
    }

    fn of(run: &Run, around: Option<u32>) -> Self {
        let pieces: Vec<_> = answer_pieces(run).collect();
        let nearest =
            |around: u32| (0..pieces.len()).min_by_key(|index| pieces[*index].1.abs_diff(around));
        // Windows overlap by half, so that the piece has text on both sides and the window seldom moves.
        let half = WINDOW / 2;
        let centred = around
            .and_then(nearest)
            .map(|index| index.saturating_sub(half / 2) / half * half);
        let start = centred
            .unwrap_or(usize::MAX)
            .min(pieces.len().saturating_sub(WINDOW));
        let (earlier, rest) = pieces.split_at(start);
        let (shown, later) = rest.split_at(rest.len().min(WINDOW));
        let is_large = shown.iter().map(|(text, _)| text.len()).sum::<usize>() > WINDOW_SIZE;
        let share = if is_large {
            WINDOW_SIZE / shown.len()
        } else {
            WINDOW_SIZE
        };
        let clients = run.clients.iter().flatten().map(|view| ClientScreen {
            client: view.client,
            text: ending(&view.text),
            error: view.error.clone(),
            is_the_answer: view.text.trim() == run.answer.trim(),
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
            earlier: Beyond::of(earlier, earlier.last()),
            later: Beyond::of(later, later.first()),
            asides: run
                .details
                .asides
                .iter()
                .map(|(name, text)| Aside {
                    name,
                    text: ending(text),
                })
                .collect(),
            clients: clients.collect(),
        }
    }
}

impl Beyond {
    fn of(pieces: &[(&str, u32)], nearest: Option<&(&str, u32)>) -> Option<Self> {
        Some(Self {
            event: nearest?.1,
            characters: pieces.iter().map(|(text, _)| text.chars().count()).sum(),
        })
    }
}

/// The end is what changes from one moment to the next.
fn ending(text: &str) -> String {
    match text.ceil_char_boundary(text.len().saturating_sub(LONGEST_TEXT)) {
        0 => text.to_owned(),
        start => format!("…{}", &text[start..]),
    }
}
