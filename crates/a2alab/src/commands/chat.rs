//! The `chat` command.

use std::collections::VecDeque;

use a2alab_client::Prompt;
use a2alab_client::api::{Agent, Message, Reply, State, TurnOptions};
use a2alab_report::style::DIM;
use a2alab_report::{Printable, text};
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{Exit, Problem, signals};
use a2alab_wire::a2a::types::{Ids, Part};
use clap::Args;

use crate::args::{MessageArgs, SizeArgs, TargetArgs};
use crate::console::{Console, note, print_problem};
use crate::talk::{
    AnswerPrinter, ApprovalArgs, Approver, LineReader, OnInterrupt, SaveArgs, UserInput,
};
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
pub struct ChatCommand {
    #[command(flatten)]
    target: TargetArgs,

    #[command(flatten)]
    size: SizeArgs,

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

/// The state of a chat between messages.
struct ChatSession<'a> {
    chat: &'a ChatCommand,
    agent: Agent,
    /// The attachments, ids and metadata of the next message.
    next: Prompt,
    last: Option<Reply>,
    printer: AnswerPrinter,
    approver: Approver,
}

impl ChatCommand {
    pub fn run(self) -> Result<Exit, Problem> {
        let settings = self.target.settings()?;
        let next = self.messages.template()?;
        let opening = self.messages.texts()?;
        self.save.prepare()?;
        signals::block_on(1, async |interrupt| {
            let agent = interrupt.or_interrupted(talk::connect(settings)).await?;
            let agent = self.size.apply_to(agent);
            if LineReader::is_terminal() {
                let heading = text::agent_heading(&agent.client);
                Console::stderr().write(&format!(
                    "{heading}{DIM}/help lists the commands. Ctrl-D leaves.{DIM:#}\n\n"
                ));
            }
            let approver = Approver::new(agent.clone(), &self.approvals.clone().or_ask());
            let printer = AnswerPrinter::new(true, true);
            let session = ChatSession {
                chat: &self,
                agent,
                next,
                last: None,
                printer,
                approver,
            };
            session.run(opening.into(), &interrupt).await
        })
    }
}

impl ChatSession<'_> {
    /// Sends the `opening` messages, and then what the user types, until the input ends.
    async fn run(
        mut self,
        mut opening: VecDeque<String>,
        interrupt: &Interrupt,
    ) -> Result<Exit, Problem> {
        let mut worst = Exit::Passed;
        while !self.printer.is_closed() {
            let last_state = self.last.as_ref().and_then(|reply| reply.state);
            let prompt = if last_state.is_some_and(State::waits_for_user) {
                "reply> "
            } else {
                "> "
            };
            let input = match opening.pop_front() {
                Some(_) if interrupt.is_set() => return Ok(Exit::Interrupted),
                Some(text) => UserInput::Line(text),
                None => tokio::select! {
                    biased;
                    () = interrupt.wait() => return Ok(Exit::Interrupted),
                    input = self.approver.input.message(prompt) => input,
                },
            };
            let line = match input {
                UserInput::Line(line) if matches!(line.trim(), "/quit" | "/exit") => break,
                UserInput::Line(line) if !line.trim().is_empty() => line,
                UserInput::Line(_) | UserInput::Canceled => continue,
                UserInput::Unreadable(problem) => return Err(problem),
                UserInput::End => break,
            };
            let result = match line.strip_prefix('/') {
                Some(command) if !command.starts_with('/') => {
                    interrupt
                        .or_interrupted(self.run_slash_command(command.trim()))
                        .await
                }
                escaped => self.send_message(escaped.unwrap_or(&line), interrupt).await,
            };
            if let Err(problem) = result {
                print_problem(&problem);
                worst = worst.max(problem.exit);
            }
            if LineReader::is_terminal() {
                interrupt.clear_ctrl_c();
                Console::stderr().write("\n");
            }
        }
        // A person has seen each error, where a script has only the exit code.
        self.printer.close()?;
        Ok(if LineReader::is_terminal() {
            Exit::Passed
        } else {
            worst
        })
    }

    async fn send_message(&mut self, text: &str, interrupt: &Interrupt) -> Result<(), Problem> {
        let mut message = Message::of(self.next.with_text(text));
        if let Some(last) = &self.last {
            message = message.after(last);
        }
        self.next.parts.clear();
        self.next.ids.task = None;
        let options = TurnOptions {
            is_attended: LineReader::is_terminal(),
            ..TurnOptions::attended()
        };
        let waiting = self.agent.waiting(!self.chat.no_stream);
        let turn = self.agent.start_turn_with(message, waiting, options);
        let reply = talk::show_turn(
            turn,
            &mut self.printer,
            &mut self.approver,
            interrupt,
            OnInterrupt::CancelTask,
        )
        .await;
        // A task that refuses one message would refuse the next.
        self.last = None;
        let reply = self.last.insert(reply?);
        self.next.earlier_turn.clone_from(&reply.earlier_turn);
        if let Some(context_id) = &reply.context_id {
            self.next.ids.context = Some(context_id.clone());
        }
        self.chat
            .save
            .handle_attachments(reply, &self.agent, &mut self.printer)
            .await?;
        if interrupt.is_set()
            && let Some(state) = reply.state
        {
            if state == State::Canceled {
                note("canceled");
            } else {
                note(&format!("the task was not canceled: it is {state}"));
            }
            return Ok(());
        }
        match a2alab_runner::reply_problem(reply) {
            Some(problem) => Err(problem),
            None => Ok(()),
        }
    }

    /// Runs a command such as `/file PATH`, which is given without its slash.
    async fn run_slash_command(&mut self, command: &str) -> Result<(), Problem> {
        let (name, argument) = command.split_once(' ').unwrap_or((command, ""));
        match (name, argument.trim()) {
            ("help" | "?", _) => Console::stderr().write(COMMANDS),
            ("file", argument) if !argument.is_empty() => {
                let location = argument.trim_matches(['"', '\'']);
                self.attach(a2alab_runner::attachment(location)?);
            }
            ("data", json) => self.attach(args::data_part(json)?),
            ("history", _)
                if self.agent.wire_protocol().a2a().is_some()
                    && self.next.ids.context.is_none() =>
            {
                note("this conversation has not begun");
            }
            ("history", _) => {
                let history = self.agent.history(self.next.ids.context.as_deref()).await?;
                self.printer
                    .line(&history.text(Console::stdout().view(true)));
            }
            ("new", _) if self.agent.wire_protocol().abilities().has_control_routes => {
                let help = "`a2alab history reset` clears it for them all";
                return Err(Problem::new(
                    "Nova has one conversation, which all its clients share",
                    help,
                ));
            }
            ("new", _) => {
                self.next.ids = Ids::default();
                self.next.earlier_turn = None;
                self.last = None;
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

    fn attach(&mut self, part: Part) {
        self.next.parts.push(part);
        note("it goes with the next message");
    }
}
