//! Turns a script file's steps into the beats that are played.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use a2alab_wire::state::State;

use super::MockScript;
use super::step::{End, Pieces, Step};
use crate::script::{Action, Beat, Chunk, Scene, Script, Text};

struct Pacer {
    delay: Duration,
    jitter: f64,
    random: fastrand::Rng,
}

impl Pacer {
    fn vary(&mut self, pause: Duration) -> Duration {
        pause.mul_f64(1.0 + self.jitter * (2.0 * self.random.f64() - 1.0))
    }
}

impl MockScript {
    /// `delay` takes the place of the script's own, unless it is zero.
    pub(crate) fn scenes(&self, delay: Duration) -> Vec<Scene> {
        let delay = self
            .delay
            .filter(|_| delay.is_zero())
            .map_or(delay, |own| own.0);
        let jitter = self.jitter.map_or(0.0, |share| share.0);
        let mut pacer = Pacer {
            delay,
            jitter,
            random: fastrand::Rng::with_seed(self.seed),
        };
        let waits_for_user =
            |step: &Step| matches!(step, Step::Status(state, _) if state.is_interrupted());
        let scenes = self.replies.0.iter().map(|reply| {
            let mut turns: Vec<_> = reply.steps.split_inclusive(waits_for_user).collect();
            // A reply with no steps, and the answer to a closing question, just complete.
            turns.extend(
                reply
                    .steps
                    .last()
                    .is_none_or(waits_for_user)
                    .then_some(&[][..]),
            );
            let turns = turns
                .into_iter()
                .map(|steps| Arc::new(turn(steps, &mut pacer)))
                .collect();
            Scene {
                when: reply.when.clone(),
                turns,
            }
        });
        scenes.collect()
    }
}

fn turn(steps: &[Step], pacer: &mut Pacer) -> Script {
    let mut script = Script::built_in(Some(0), pacer.delay);
    let (mut opened, mut wait) = (HashSet::new(), Duration::ZERO);
    for step in steps {
        let action = match step {
            Step::Content {
                pieces,
                artifact,
                metadata,
                append,
            } => {
                let texts = match pieces {
                    Pieces::Texts(texts) => texts.iter().map(Text::from).collect(),
                    Pieces::Part(part) => vec![Text::Part(Box::new(part.clone()))],
                };
                let (name, metadata) = (Arc::<str>::from(&**artifact), Arc::new(metadata.clone()));
                for text in texts {
                    let is_open = !opened.insert(artifact);
                    let append = append.unwrap_or(is_open);
                    let chunk = Chunk {
                        name: name.clone(),
                        serial: 0,
                        text,
                        append,
                        last: false,
                        metadata: Some(metadata.clone()),
                    };
                    let wait = std::mem::take(&mut wait).saturating_add(pacer.vary(pacer.delay));
                    script.chunks.push(Beat {
                        wait,
                        ..Action::Chunk(chunk).into()
                    });
                }
                continue;
            }
            Step::Wait(pause) => {
                wait = wait.saturating_add(pacer.vary(pause.0));
                continue;
            }
            Step::HttpStatus(status) => {
                script.status = *status;
                continue;
            }
            Step::Status(state, text) => Action::Status(*state, text.clone()),
            Step::Message(text) => Action::Message(text.clone()),
            Step::Error(message) => Action::Error(message.clone()),
            Step::Raw(bytes) => Action::Raw(bytes.clone()),
            Step::End(End::Close) => Action::Raw(String::new()),
            Step::End(End::Cut) => Action::Cut,
        };
        script.chunks.push(Beat {
            wait: std::mem::take(&mut wait),
            ..action.into()
        });
        if matches!(step, Step::Error(_) | Step::End(_)) {
            break;
        }
    }
    close(&mut script, steps, wait);
    script
}

/// Seals the artifacts and completes the task, unless the steps have their own idea.
fn close(script: &mut Script, steps: &[Step], wait: Duration) {
    let breaks_off = steps
        .iter()
        .any(|step| matches!(step, Step::Error(_) | Step::End(_)));
    let ends_itself = steps
        .iter()
        .any(|step| matches!(step, Step::Status(state, _) if state.ends_turn()));
    let is_bare_message = matches!(
        &script.chunks[..],
        [Beat {
            action: Action::Message(_),
            ..
        }]
    );
    if !breaks_off {
        let mut sealed = HashSet::new();
        script
            .each_chunk()
            .rev()
            .for_each(|chunk| chunk.last = sealed.insert(chunk.name.clone()));
    }
    if is_bare_message {
        script.opening.clear();
    }
    let action = match breaks_off || ends_itself || is_bare_message {
        true => Action::Raw(String::new()),
        false => Action::Status(State::Completed, None),
    };
    script.closing = vec![Beat {
        wait,
        ..action.into()
    }];
}
