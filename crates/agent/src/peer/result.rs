//! Turns a peer's reply into the text that the model gets as the tool's result.

use a2alab_client::api::{Part, Reply, State};

use super::{LONGEST_ANSWER, PeerError};

pub(super) fn tool_result(reply: Reply) -> Result<String, PeerError> {
    if let Some(state) = reply.state {
        if state.waits_for_user()
            && let Some(task_id) = &reply.task_id
        {
            // A question often refers to what came before it, such as a list to choose from.
            let question = reply.question().map(str::to_owned);
            let said = joined(reply.answer, &reply.attachments, question)?;
            return Ok(format!("[remote agent {state} task={task_id}] {said}"));
        }
        if state != State::Completed && !state.is_terminal() {
            return Err(PeerError::Unfinished(state));
        }
    }
    if let Some(problem) = a2alab_runner::reply_problem(&reply) {
        return Err(PeerError::Unsuccessful(problem.message));
    }
    joined(reply.answer, &reply.attachments, None)
}

fn joined(
    answer: String,
    attachments: &[Part],
    question: Option<String>,
) -> Result<String, PeerError> {
    let mut texts = vec![answer];
    let mut size = 0;
    for text in attachments.iter().map(attachment_as_text) {
        size += text.len();
        if size > LONGEST_ANSWER {
            return Err(PeerError::AnswerTooLong);
        }
        texts.push(text);
    }
    texts.extend(question);
    texts.retain(|text| !text.is_empty());
    Ok(texts.join("\n"))
}

fn attachment_as_text(part: &Part) -> String {
    match part {
        Part::Text(text) => text.clone(),
        Part::RawData(data) => data.as_str().to_owned(),
        Part::File(file) => format!("[file {}]", file.name.as_deref().unwrap_or("with no name")),
        _ => String::new(),
    }
}
