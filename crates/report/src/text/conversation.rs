//! Tasks, conversations and an agent's status, for the terminal.

use a2alab_check::{count_of, safe};
use a2alab_client::api::{History, HistoryMessage, HistorySize, Part, Reply, State, Status, Task};
use anstyle::Style;

use super::run::quote;
use crate::style::{ACCENT, BOLD, DIM, ERROR, GOOD, PLAIN, WARNING};
use crate::{ApprovalList, Done, Shown, TaskList, View, put};

fn style(state: State) -> Style {
    match state {
        State::Completed => GOOD,
        State::Failed | State::Rejected => ERROR,
        State::Submitted | State::Working => PLAIN,
        _ => WARNING,
    }
}

fn fact(name: &str, value: Option<impl ToString>, out: &mut String) {
    if let Some(value) = value {
        put!(
            out,
            "  {DIM}{name:12}{DIM:#} {}",
            safe::line(&value.to_string())
        );
    }
}

fn messages(messages: &[HistoryMessage], view: View, out: &mut String) {
    for message in messages {
        let style = if message.role == "user" { ACCENT } else { BOLD };
        put!(out, "{style}{}{style:#}", safe::start(&message.role, 30));
        quote(&message.content, view, out);
    }
}

impl Shown for Status {
    const KIND: &'static str = "status";

    fn text(&self, _: View) -> String {
        let (style, word) = if self.up {
            (GOOD, "up")
        } else {
            (ERROR, "not up")
        };
        let name = self
            .name
            .as_ref()
            .map(|name| format!("  {BOLD}{}{BOLD:#}", safe::start(name, 60)));
        let mut out = format!("{style}{word}{style:#}{}\n", name.unwrap_or_default());
        fact("problem", self.problem.as_ref(), &mut out);
        fact("protocol", self.protocol, &mut out);
        fact(
            "latency",
            self.latency_ms.map(|ms| format!("{ms:.1} ms")),
            &mut out,
        );
        fact(
            "credentials",
            self.needs_credentials.then_some("needed, and none given"),
            &mut out,
        );
        fact("health", self.health.as_ref(), &mut out);
        for model in self.models.iter().flatten() {
            let role = model
                .role
                .as_ref()
                .map(|role| format!(" ({role})"))
                .unwrap_or_default();
            fact("model", Some(format!("{}{role}", model.name)), &mut out);
        }
        for peer in self.peers.iter().flatten() {
            let facts = [
                peer.state.clone(),
                peer.tools.map(|count| count_of(count, "tool")),
                peer.error.clone(),
            ];
            let facts: Vec<_> = facts.into_iter().flatten().collect();
            fact(
                "peer",
                Some(format!("{}: {}", peer.name, facts.join(", "))),
                &mut out,
            );
        }
        out
    }
}

impl Shown for Reply {
    const KIND: &'static str = "reply";

    fn text(&self, _: View) -> String {
        safe::block(self.answer.trim_end_matches('\n')) + "\n"
    }
}

impl Shown for Task {
    const KIND: &'static str = "task";

    fn text(&self, view: View) -> String {
        let style = style(self.state);
        let mut out = format!(
            "{BOLD}{}{BOLD:#}  {style}{}{style:#}\n",
            safe::line(&self.id),
            self.state
        );
        fact("context", self.context_id.as_ref(), &mut out);
        fact("updated", self.updated_at.as_ref(), &mut out);
        for part in self.artifacts.iter().flat_map(|artifact| &artifact.parts) {
            match part {
                Part::Data(data) if view.verbose => fact("data", Some(data), &mut out),
                Part::Data(data) => {
                    fact("data", Some(safe::start(&data.to_string(), 200)), &mut out)
                }
                Part::File(file) => {
                    fact("file", file.name.as_ref().or(file.url.as_ref()), &mut out)
                }
                _ => {}
            }
        }
        put!(out);
        let shown = self
            .history
            .iter()
            .filter(|message| view.verbose || message.role == "user");
        messages(&shown.cloned().collect::<Vec<_>>(), view, &mut out);
        let status_message = self
            .status_message
            .as_ref()
            .filter(|text| **text != self.answer);
        for (title, text) in [
            ("answer", Some(&self.answer)),
            ("status message", status_message),
        ] {
            if let Some(text) = text.filter(|text| !text.trim().is_empty()) {
                put!(out, "{BOLD}{title}{BOLD:#}");
                quote(text, view, &mut out);
            }
        }
        out
    }
}

impl Shown for TaskList {
    const KIND: &'static str = "tasks";

    fn text(&self, view: View) -> String {
        let mut out = String::new();
        for task in &self.tasks {
            // An id is there to be copied, so it is never cut.
            let (id, style) = (safe::line(&task.id), style(task.state));
            let updated: String = task
                .updated_at
                .iter()
                .flat_map(|time| time.chars().take(19))
                .collect();
            let asked = task
                .history
                .iter()
                .find(|message| message.role == "user")
                .map_or("", |it| &it.content);
            let asked = safe::start(asked, view.width().saturating_sub(id.len() + 40).max(16));
            let line = format!(
                "{id}  {style}{:14}{style:#} {DIM}{}{DIM:#}  {asked}",
                task.state,
                safe::cell(&updated, 19)
            );
            put!(out, "{}", line.trim_end());
        }
        out + &format!("{DIM}{}{DIM:#}\n", count_of(self.tasks.len(), "task"))
    }
}

impl Shown for History {
    const KIND: &'static str = "history";

    fn text(&self, view: View) -> String {
        let mut out = String::new();
        messages(&self.messages, view, &mut out);
        let context = self
            .context_id
            .as_ref()
            .map(|id| format!(" in the context {}", safe::line(id)));
        out + &format!(
            "{DIM}{}{}{DIM:#}\n",
            count_of(self.messages.len(), "message"),
            context.unwrap_or_default()
        )
    }
}

impl Shown for HistorySize {
    const KIND: &'static str = "history-size";

    fn text(&self, _: View) -> String {
        let counts = [
            (self.messages, "message"),
            (self.characters, "character"),
            (self.tokens, "token"),
        ];
        let counts: Vec<_> = counts
            .into_iter()
            .filter_map(|(count, noun)| Some(count_of(count?, noun)))
            .collect();
        let limit = self
            .limit
            .map(|limit| format!(" (limit {limit})"))
            .unwrap_or_default();
        format!("{}{limit}\n", counts.join(", "))
    }
}

impl Shown for ApprovalList {
    const KIND: &'static str = "approvals";

    fn text(&self, _: View) -> String {
        let mut out = String::new();
        for call in &self.approvals {
            let arguments = call
                .arguments
                .as_ref()
                .map(ToString::to_string)
                .unwrap_or_default();
            put!(
                out,
                "{}  {BOLD}{}{BOLD:#} {}",
                safe::line(&call.id),
                safe::line(&call.tool),
                safe::line(&arguments)
            );
        }
        out + &format!(
            "{DIM}{}{DIM:#}\n",
            count_of(self.approvals.len(), "waiting tool call")
        )
    }
}

impl Shown for Done {
    const KIND: &'static str = "done";

    fn text(&self, _: View) -> String {
        safe::line(&self.message) + "\n"
    }
}
