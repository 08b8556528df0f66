//! The `send` command.

use a2alab_client::Prompt;
use a2alab_client::api::Message;
use a2alab_http::Settings;
use a2alab_report::{Format, Versioned};
use a2alab_runner::{Exit, Problem, file, signals};
use clap::Args;

use crate::args::{MessageArgs, PlainOutputArgs, SizeArgs, TargetArgs};
use crate::console::{note, print_problem};
use crate::talk;
use crate::talk::{AnswerPrinter, ApprovalArgs, Approver, OnInterrupt, SaveArgs};

/// Send a message, and print just the answer
///
/// It exits 1 only if no answer came or the task failed. `trace` also judges the reply.
#[derive(Args)]
#[command(after_help = "\
Examples:
  a2alab send 8000 \"What can you do?\"
  a2alab send 8000 \"Summarise this\" --file report.pdf --stream
  git diff | a2alab send 8000 - -o json")]
pub struct SendCommand {
    #[command(flatten)]
    target: TargetArgs,

    #[command(flatten)]
    size: SizeArgs,

    /// What to send; - reads it from standard input
    #[arg(value_name = "MESSAGE", help_heading = None)]
    text: Option<String>,

    /// Print the answer as it comes
    #[arg(short, long, help_heading = None)]
    stream: bool,

    #[command(flatten)]
    messages: MessageArgs,

    #[command(flatten)]
    save: SaveArgs,

    #[command(flatten)]
    approvals: ApprovalArgs,

    #[command(flatten)]
    output: PlainOutputArgs,
}

impl SendCommand {
    pub fn run(self) -> Result<Exit, Problem> {
        let (settings, prompts) = self.prompts()?;
        let outputs = self.output.resolve()?;
        if prompts.len() > 1 && outputs.writes_files() {
            return Err(Problem::new(
                "an output file holds one reply",
                "send one message, or use -o json and redirect it",
            ));
        }
        self.save.prepare()?;
        signals::block_on(1, async |interrupt| {
            let agent = interrupt.or_interrupted(talk::connect(settings)).await?;
            let agent = self.size.apply_to(agent);
            if self.stream && !agent.client.streams() {
                note("the agent's card offers no streaming, so the answer comes in one piece");
            }
            let mut printer = AnswerPrinter::new(outputs.stdout == Format::Text, self.stream);
            let mut approver = Approver::new(agent.clone(), &self.approvals);
            let mut exit = Exit::Passed;
            let mut earlier_turn = None;
            for prompt in prompts {
                let turn = agent.begin(
                    Message::of(prompt.in_its_conversation(earlier_turn.take())),
                    self.stream,
                    self.stream || self.approvals.can_decide(),
                );
                let reply = talk::show_turn(
                    turn,
                    &mut printer,
                    &mut approver,
                    &interrupt,
                    OnInterrupt::CancelTask,
                )
                .await;
                if interrupt.is_set() {
                    if let Err(problem) = &reply {
                        print_problem(problem);
                    }
                    exit = Exit::Interrupted;
                    break;
                }
                if printer.is_closed() {
                    break;
                }
                let reply = Versioned::new(reply?);
                earlier_turn.clone_from(&reply.body.earlier_turn);
                outputs.write_all_but_text(&reply)?;
                self.save
                    .handle_attachments(&reply.body, &agent, &mut printer)
                    .await?;
                exit = exit.max(talk::report_ending(&reply.body, &agent));
            }
            printer.close().map(|()| exit)
        })
    }

    fn prompts(&self) -> Result<(Settings, Vec<Prompt>), Problem> {
        let (settings, words) = self.target.resolve(self.text.clone())?;
        let read = |word: String| {
            if word == "-" {
                file::standard_input()
            } else {
                Ok(word)
            }
        };
        let texts: Vec<_> = words.into_iter().map(read).collect::<Result<_, _>>()?;
        let template = self.messages.template()?;
        let mut prompts: Vec<_> = texts
            .iter()
            .chain(&self.messages.texts()?)
            .map(|text| template.with_text(text))
            .collect();
        if prompts.is_empty() && !template.parts.is_empty() {
            prompts.push(template);
        }
        if prompts.is_empty() {
            return Err(Problem::new(
                "there is nothing to send",
                "give a MESSAGE, --file or --data",
            ));
        }
        Ok((settings, prompts))
    }
}
