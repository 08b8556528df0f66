//! Renders tasks, conversations and an agent's status.

use std::fmt::Display;

use a2alab_check::{count_of, safe};
use a2alab_client::api::{History, HistoryMessage, HistorySize, Part, Reply, State, Status, Task};
use anstyle::Style;

use super::quote::write_quote;
use crate::macros::put;
use crate::style;
use crate::style::{ACCENT, BOLD, DIM, ERROR, GOOD, PLAIN, WARNING};
use crate::versioned::{ApprovalList, Done, Printable, TaskList};
use crate::view::View;

impl Printable for Status {
    const KIND: &'static str = "status";

    fn text(&self, _: View) -> String {
        let style = style::of_success(self.up);
        let word = if self.up { "up" } else { "not up" };
        let mut out = format!("{style}{word}{style:#}");
        if let Some(name) = &self.name {
            out += &format!("  {BOLD}{}{BOLD:#}", safe::start(name, 60));
        }
        put!(out);

        write_optional_field("problem", self.problem.as_ref(), &mut out);
        write_optional_field("protocol", self.protocol, &mut out);
        if let Some(millis) = self.latency_ms {
            write_field("latency", format!("{millis:.1} ms"), &mut out);
        }
        if self.needs_credentials {
            write_field("credentials", "needed, and none given", &mut out);
        }
        write_optional_field("health", self.health.as_ref(), &mut out);
        for model in self.models.iter().flatten() {
            match &model.role {
                Some(role) => write_field("model", format!("{} ({role})", model.name), &mut out),
                None => write_field("model", &model.name, &mut out),
            }
        }
        for peer in self.peers.iter().flatten() {
            let tools = peer.tools.map(|count| count_of(count, "tool"));
            let facts = [
                peer.state.as_deref(),
                tools.as_deref(),
                peer.error.as_deref(),
            ];
            let facts: Vec<_> = facts.into_iter().flatten().collect();
            write_field(
                "peer",
                format!("{}: {}", peer.name, facts.join(", ")),
                &mut out,
            );
        }
        out
    }
}

impl Printable for Reply {
    const KIND: &'static str = "reply";

    fn text(&self, _: View) -> String {
        let mut blocks = vec![safe::block(self.answer.trim_end_matches('\n'))];
        if self.answer.trim().is_empty() {
            blocks.extend(self.attachments.iter().filter_map(|part| match part {
                Part::RawData(data) => Some(crate::json::to_string(data).trim_end().to_owned()),
                _ => None,
            }));
        }
        blocks.extend(self.question().map(safe::block));
        blocks.retain(|block| !block.is_empty());
        blocks.join("\n") + "\n"
    }
}

impl Printable for Task {
    const KIND: &'static str = "task";

    fn text(&self, view: View) -> String {
        let id = safe::line(&self.id);
        let style = state_style(self.state);
        let mut out = format!("{BOLD}{id}{BOLD:#}  {style}{}{style:#}\n", self.state);
        write_optional_field("context", self.context_id.as_ref(), &mut out);
        write_optional_field("updated", self.updated_at.as_ref(), &mut out);
        for part in self.artifacts.iter().flat_map(|artifact| &artifact.parts) {
            write_attachment(part, view, &mut out);
        }
        put!(out);
        for message in &self.history {
            if view.verbose || message.role == "user" {
                write_message(message, view, &mut out);
            }
        }
        write_titled_quote("answer", &self.answer, view, &mut out);
        if let Some(message) = &self.status_message
            && *message != self.answer
        {
            write_titled_quote("status message", message, view, &mut out);
        }
        out
    }
}

impl Printable for TaskList {
    const KIND: &'static str = "tasks";

    fn text(&self, view: View) -> String {
        let mut out = String::new();
        for task in &self.tasks {
            put!(out, "{}", task_line(task, view).trim_end());
        }
        put!(out, "{DIM}{}{DIM:#}", count_of(self.tasks.len(), "task"));
        out
    }
}

impl Printable for History {
    const KIND: &'static str = "history";

    fn text(&self, view: View) -> String {
        let mut out = String::new();
        for message in &self.messages {
            write_message(message, view, &mut out);
        }
        let mut total = count_of(self.messages.len(), "message");
        if let Some(id) = &self.context_id {
            total += &format!(" in the context {}", safe::line(id));
        }
        put!(out, "{DIM}{total}{DIM:#}");
        out
    }
}

impl Printable for HistorySize {
    const KIND: &'static str = "history-size";

    fn text(&self, _: View) -> String {
        let counts = [
            (self.messages, "message"),
            (self.characters, "character"),
            (self.tokens, "token"),
        ];
        let known: Vec<_> = counts
            .into_iter()
            .filter_map(|(count, noun)| Some(count_of(count?, noun)))
            .collect();
        let mut line = known.join(", ");
        if let Some(limit) = self.limit {
            line += &format!(" (limit {limit})");
        }
        line + "\n"
    }
}

impl Printable for ApprovalList {
    const KIND: &'static str = "approvals";

    fn text(&self, _: View) -> String {
        let mut out = String::new();
        for call in &self.approvals {
            let id = safe::line(&call.id);
            let tool = safe::line(&call.tool);
            let arguments = match &call.arguments {
                Some(json) => safe::line(&json.to_string()),
                None => String::new(),
            };
            put!(out, "{id}  {BOLD}{tool}{BOLD:#} {arguments}");
        }
        let total = count_of(self.approvals.len(), "waiting tool call");
        put!(out, "{DIM}{total}{DIM:#}");
        out
    }
}

impl Printable for Done {
    const KIND: &'static str = "done";

    fn text(&self, _: View) -> String {
        safe::line(&self.message) + "\n"
    }
}

/// Renders a task's id, its state, when it last changed, and the start of the user's message.
fn task_line(task: &Task, view: View) -> String {
    // An id is there to be copied, so it is never cut.
    let id = safe::line(&task.id);
    let style = state_style(task.state);
    let timestamp = task.updated_at.as_deref().unwrap_or_default();
    let up_to_seconds: String = timestamp.chars().take(19).collect();
    let updated = safe::cell(&up_to_seconds, 19);
    let first_message = task.history.iter().find(|message| message.role == "user");
    let room = view.width().saturating_sub(id.len() + 40).max(16);
    let prompt = safe::start(first_message.map_or("", |message| &message.content), room);
    format!(
        "{id}  {style}{:14}{style:#} {DIM}{updated}{DIM:#}  {prompt}",
        task.state
    )
}

fn state_style(state: State) -> Style {
    match state {
        State::Completed => GOOD,
        State::Failed | State::Rejected => ERROR,
        State::Submitted | State::Working => PLAIN,
        _ => WARNING,
    }
}

fn write_field(name: &str, value: impl Display, out: &mut String) {
    let value = safe::line(&value.to_string());
    put!(out, "  {DIM}{name:12}{DIM:#} {value}");
}

fn write_optional_field(name: &str, value: Option<impl Display>, out: &mut String) {
    if let Some(value) = value {
        write_field(name, value, out);
    }
}

fn write_attachment(part: &Part, view: View, out: &mut String) {
    match part {
        Part::RawData(data) if view.verbose => write_field("data", data.as_str(), out),
        Part::RawData(data) => write_field("data", safe::start(data.as_str(), 200), out),
        Part::File(file) => {
            write_optional_field("file", file.name.as_ref().or(file.url.as_ref()), out)
        }
        _ => {}
    }
}

fn write_message(message: &HistoryMessage, view: View, out: &mut String) {
    let style = if message.role == "user" { ACCENT } else { BOLD };
    put!(out, "{style}{}{style:#}", safe::start(&message.role, 30));
    write_quote(&message.content, view, out);
}

/// Writes `text` under `title`, unless it is blank.
fn write_titled_quote(title: &str, text: &str, view: View, out: &mut String) {
    if !text.trim().is_empty() {
        put!(out, "{BOLD}{title}{BOLD:#}");
        write_quote(text, view, out);
    }
}
