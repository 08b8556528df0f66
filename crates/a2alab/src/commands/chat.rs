use std::collections::VecDeque;

use a2alab_client::Prompt;
use a2alab_client::api::{Agent, Message, Reply, State};
use a2alab_report::style::DIM;
use a2alab_report::{Shown, text};
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{Exit, Problem, signals};
use clap::Args;

use crate::args::{MessageArgs, TargetArgs};
use crate::console::{Console, note, print_problem};
use crate::talk::{ApprovalArgs, Approver, Input, OnInterrupt, Printer, SaveArgs, Typed};
use crate::{args, talk};

const COMMANDS: &str = "\
/file PATH   attach a file to the next message
/data JSON   attach data to the next message
/history     show the conversation as the server holds it
/new         start a new conversation
/quit        leave, as Ctrl-D does
Ctrl-C cancels a reply. Start with // to send a message that starts with /.
";

/// Hold a conversation with an agent
///
/// It keeps the context, answers a task that asks for input, and asks you before a tool call that
/// waits for approval. Ctrl-C cancels the task, and /help lists the commands.
#[derive(Args)]
#[command(after_help = "\
Examples:
  a2alab chat 8000
  a2alab chat 8000 --context-id trip-42 --save-files downloads")]
pub struct Chat {
    #[command(flatten)]
    target: TargetArgs,

    /// Make blocking sends even if the agent streams
    #[arg(long)]
    no_stream: bool,

    #[command(flatten)]
    messages: MessageArgs,

    #[command(flatten)]
    save: SaveArgs,

    #[command(flatten)]
    approvals: ApprovalArgs,
}

struct Conversation<'a> {
    chat: &'a Chat,
    agent: Agent,
    /// All of the next message but its text.
    next: Prompt,
    last: Option<Reply>,
    printer: Printer,
    approver: Approver,
}

impl Chat {
    pub fn run(self) -> Result<Exit, Problem> {
        let (settings, next, opening) = (
            self.target.settings()?,
            self.messages.template()?,
            self.messages.texts()?,
        );
        self.save.prepare()?;
        signals::block_on(1, async |interrupt| {
            let agent = interrupt.unless(talk::connect(settings)).await?;
            if Input::is_terminal() {
                let heading = text::agent_heading(&agent.client);
                Console::stderr().write(&format!(
                    "{heading}{DIM}/help lists the commands. Ctrl-D leaves.{DIM:#}\n\n"
                ));
            }
            let approver = Approver::new(agent.clone(), &self.approvals.clone().or_ask());
            let printer = Printer::new(true, true);
            Conversation {
                chat: &self,
                agent,
                next,
                last: None,
                printer,
                approver,
            }
            .hold(opening.into(), &interrupt)
            .await
        })
    }
}

impl Conversation<'_> {
    async fn hold(
        mut self,
        mut opening: VecDeque<String>,
        interrupt: &Interrupt,
    ) -> Result<Exit, Problem> {
        let mut worst = Exit::Passed;
        while !self.printer.is_abandoned() {
            let is_asked = self
                .last
                .as_ref()
                .and_then(|reply| reply.state)
                .is_some_and(State::waits_for_user);
            let typed = match opening.pop_front() {
                Some(text) => Typed::Line(text),
                None => tokio::select! {
                    biased;
                    () = interrupt.wait() => return Ok(Exit::Interrupted),
                    typed = self.approver.input.message(if is_asked { "reply> " } else { "> " }) => typed,
                },
            };
            let line = match typed {
                Typed::Line(line) if matches!(line.trim(), "/quit" | "/exit") => break,
                Typed::Line(line) if !line.trim().is_empty() => line,
                Typed::Line(_) | Typed::Abandoned => continue,
                Typed::Unreadable(problem) => return Err(problem),
                Typed::End => break,
            };
            let outcome = match line.strip_prefix('/') {
                Some(command) if !command.starts_with('/') => {
                    interrupt.unless(self.obey(command.trim())).await
                }
                escaped => self.say(escaped.unwrap_or(&line), interrupt).await,
            };
            worst = worst.max(
                outcome
                    .err()
                    .inspect(print_problem)
                    .map_or(Exit::Passed, |problem| problem.exit),
            );
            if Input::is_terminal() {
                interrupt.forgive();
                Console::stderr().write("\n");
            }
        }
        // A person has seen each error, where a script has only the exit code.
        self.printer.close().map(|()| {
            if Input::is_terminal() {
                Exit::Passed
            } else {
                worst
            }
        })
    }

    async fn say(&mut self, text: &str, interrupt: &Interrupt) -> Result<(), Problem> {
        let message = Message::of(self.next.with_text(text));
        let message = if let Some(last) = &self.last {
            message.after(last)
        } else {
            message
        };
        (self.next.parts, self.next.ids.task) = (Vec::new(), None);
        let turn = self.agent.begin(message, !self.chat.no_stream, true);
        let reply = talk::attend(
            turn,
            &mut self.printer,
            &mut self.approver,
            (interrupt, OnInterrupt::Cancel),
        )
        .await;
        // A task that refuses one message would refuse the next.
        self.last = None;
        let reply = self.last.insert(reply?);
        self.next.ids.context = reply.context_id.clone().or(self.next.ids.context.take());
        SaveArgs::show_data(
            &reply.attachments,
            !reply.answer.trim().is_empty(),
            &mut self.printer,
        );
        self.chat.save.keep(&reply.attachments, &self.agent).await?;
        match reply.state.filter(|_| interrupt.is_set()) {
            Some(State::Canceled) => note("canceled"),
            Some(state) => note(&format!("the task was not canceled: it is {state}")),
            None => return a2alab_runner::shortfall(reply).map_or(Ok(()), Err),
        }
        Ok(())
    }

    async fn obey(&mut self, command: &str) -> Result<(), Problem> {
        match command
            .split_once(' ')
            .map_or((command, ""), |(name, rest)| (name, rest.trim()))
        {
            ("help" | "?", _) => Console::stderr().write(COMMANDS),
            ("file", place) if !place.is_empty() => {
                self.attach(a2alab_runner::attachment(place.trim_matches(['"', '\'']))?)
            }
            ("data", json) => self.attach(args::data(json)?),
            ("history", _)
                if self.agent.speech().a2a().is_some() && self.next.ids.context.is_none() =>
            {
                note("this conversation has not begun");
            }
            ("history", _) => {
                let history = self.agent.history(self.next.ids.context.as_deref()).await?;
                self.printer
                    .line(&history.text(Console::stdout().view(true)));
            }
            ("new", _) if self.agent.speech().abilities().has_control_routes => {
                let help = "`a2alab history reset` clears it for them all";
                return Err(Problem::new(
                    "Nova has one conversation, which all its clients share",
                    help,
                ));
            }
            ("new", _) => {
                (self.next.ids, self.last) = Default::default();
                note("the next message starts a new conversation");
            }
            _ => {
                return Err(Problem::new(
                    format_args!("/{command} is no command"),
                    "/help lists them",
                ));
            }
        }
        Ok(())
    }

    fn attach(&mut self, part: a2alab_wire::a2a::types::Part) {
        self.next.parts.push(part);
        note("it goes with the next message");
    }
}
