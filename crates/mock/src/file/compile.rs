//! Turns a script file's steps into the timed actions that are played.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use a2alab_wire::state::State;
use a2alab_wire::values::Fraction;

use super::step::{End, ScriptStep, StepContent};
use super::{MessageCondition, MockScript};
use crate::script::{ChunkContent, ScriptAction, ScriptedChunk, TimedAction, TurnScript};

/// The reply to one kind of message, ready to be played.
#[derive(Debug)]
pub(crate) struct ScriptedReply {
    pub when: MessageCondition,
    /// One script for each turn. Each but the last ends by asking the user.
    pub turns: Vec<Arc<TurnScript>>,
}

/// Draws the pauses of a script, with its jitter.
struct PausePicker {
    delay: Duration,
    jitter: Fraction,
    random: fastrand::Rng,
}

impl PausePicker {
    fn vary(&mut self, pause: Duration) -> Duration {
        self.jitter.vary(pause, self.random.f64())
    }
}

impl MockScript {
    /// Compiles the replies. `delay` takes the place of the script's own, unless it is zero.
    pub(crate) fn compile(&self, delay: Duration) -> Vec<ScriptedReply> {
        let delay = match self.delay {
            Some(own) if delay.is_zero() => own.0,
            _ => delay,
        };
        let jitter = self.jitter.unwrap_or_default();
        let mut pauses = PausePicker {
            delay,
            jitter,
            random: fastrand::Rng::with_seed(self.seed),
        };
        let replies = self.replies.0.iter().map(|reply| {
            let mut turns: Vec<_> = reply.steps.split_inclusive(waits_for_user).collect();
            // A reply with no steps, and the answer to a closing question, just complete.
            if reply.steps.last().is_none_or(waits_for_user) {
                turns.push(&[]);
            }
            let turns = turns
                .into_iter()
                .map(|steps| Arc::new(turn(steps, &mut pauses)))
                .collect();
            ScriptedReply {
                when: reply.when.clone(),
                turns,
            }
        });
        replies.collect()
    }
}

fn waits_for_user(step: &ScriptStep) -> bool {
    matches!(step, ScriptStep::Status(state, _) if state.is_interrupted())
}

fn turn(steps: &[ScriptStep], pauses: &mut PausePicker) -> TurnScript {
    let mut script = TurnScript::built_in(Some(0), pauses.delay);
    let mut opened = HashSet::new();
    let mut wait = Duration::ZERO;
    for step in steps {
        let action = match step {
            ScriptStep::Content {
                pieces,
                artifact,
                metadata,
                append,
            } => {
                let texts = match pieces {
                    StepContent::Texts(texts) => texts.iter().map(ChunkContent::from).collect(),
                    StepContent::Part(part) => vec![ChunkContent::Part(Box::new(part.clone()))],
                };
                let name = Arc::<str>::from(&**artifact);
                let metadata = Arc::new(metadata.clone());
                for text in texts {
                    let is_open = !opened.insert(artifact);
                    let append = append.unwrap_or(is_open);
                    let chunk = ScriptedChunk {
                        name: name.clone(),
                        serial: 0,
                        text,
                        append,
                        last: false,
                        metadata: Some(metadata.clone()),
                    };
                    let wait = std::mem::take(&mut wait).saturating_add(pauses.vary(pauses.delay));
                    script.chunks.push(TimedAction {
                        wait,
                        ..ScriptAction::Chunk(chunk).into()
                    });
                }
                continue;
            }
            ScriptStep::Wait(pause) => {
                wait = wait.saturating_add(pauses.vary(pause.0));
                continue;
            }
            ScriptStep::HttpStatus(status) => {
                script.status = *status;
                continue;
            }
            ScriptStep::Status(state, text) => ScriptAction::Status(*state, text.clone()),
            ScriptStep::Message(text) => ScriptAction::Message(text.clone()),
            ScriptStep::Error(message) => ScriptAction::Error(message.clone()),
            ScriptStep::Raw(bytes) => ScriptAction::Raw(bytes.clone()),
            ScriptStep::End(End::Close) => ScriptAction::Raw(String::new()),
            ScriptStep::End(End::Cut) => ScriptAction::Cut,
        };
        script.chunks.push(TimedAction {
            wait: std::mem::take(&mut wait),
            ..action.into()
        });
        if matches!(step, ScriptStep::Error(_) | ScriptStep::End(_)) {
            break;
        }
    }
    close(&mut script, steps, wait);
    script
}

/// Seals the artifacts and completes the task, unless the steps end the turn themselves.
fn close(script: &mut TurnScript, steps: &[ScriptStep], wait: Duration) {
    let breaks_off = steps
        .iter()
        .any(|step| matches!(step, ScriptStep::Error(_) | ScriptStep::End(_)));
    let ends_itself = steps
        .iter()
        .any(|step| matches!(step, ScriptStep::Status(state, _) if state.ends_turn()));
    let is_bare_message = matches!(
        &script.chunks[..],
        [TimedAction {
            action: ScriptAction::Message(_),
            ..
        }]
    );
    if !breaks_off {
        let mut sealed = HashSet::new();
        for chunk in script.chunks_mut().rev() {
            chunk.last = sealed.insert(chunk.name.clone());
        }
    }
    if is_bare_message {
        script.opening.clear();
        script.has_task = false;
    }
    let action = if breaks_off || ends_itself || is_bare_message {
        // It sends nothing, but keeps the stream open for a closing `wait`.
        ScriptAction::Raw(String::new())
    } else {
        ScriptAction::Status(State::Completed, None)
    };
    script.closing = vec![TimedAction {
        wait,
        ..action.into()
    }];
}
