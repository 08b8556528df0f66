//! What a stream has amounted to so far. It grows with the text, not with the events.

mod answer;
mod artifact_names;
mod artifacts;
mod budget;
mod masking;
mod messages;
mod notes;
mod restatement;
mod sourced_text;
mod state;
mod task_content;
mod timing;
mod tools;
mod turn;

pub use answer::{Answer, AnswerSource, EarlierArtifact};
pub use artifacts::{Artifact, Replacement};
pub use budget::{Budget, Overflow};
pub use sourced_text::{EventPosition, SourcedText};
pub use state::{Transcript, state_name};
pub use task_content::TaskContent;
pub use tools::ToolCall;
pub use turn::{TurnEnd, TurnStart};

#[cfg(test)]
mod tests;
