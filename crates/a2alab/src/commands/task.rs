//! The `task` command.

use a2alab_client::api::{State, TaskFilter};
use a2alab_report::{Format, TaskList, Versioned};
use a2alab_runner::{Exit, Problem, signals};
use a2alab_wire::state::State as WireState;
use clap::{Args, Subcommand};

use crate::args::{InvalidValue, PlainOutputArgs, SizeArgs, TargetArgs, only_for_a2a};
use crate::talk;
use crate::talk::{AnswerPrinter, ApprovalArgs, Approver, OnInterrupt, SaveArgs, with_agent};

/// Get, list, cancel or follow an agent's tasks
#[derive(Args)]
#[command(after_help = "\
Examples:
  a2alab task list 8000 --status working
  a2alab task get 8000 TASK_ID -o json
  a2alab task subscribe 8000 TASK_ID")]
pub struct TaskCommand {
    #[command(subcommand)]
    action: TaskAction,
}

#[derive(Subcommand)]
enum TaskAction {
    /// Show a task as the agent has stored it
    Get {
        #[command(flatten)]
        task: TaskArgs,
        #[command(flatten)]
        save: SaveArgs,
    },
    /// List tasks, following every page
    List(ListArgs),
    /// Cancel a task
    Cancel(TaskArgs),
    /// Print a task's answer as it comes, reconnecting if the connection is lost
    Subscribe {
        #[command(flatten)]
        task: TaskArgs,
        #[command(flatten)]
        save: SaveArgs,
    },
}

#[derive(Args)]
#[command(mut_args(only_for_a2a))]
struct TaskArgs {
    #[command(flatten)]
    target: TargetArgs,

    #[command(flatten)]
    size: SizeArgs,

    /// The task's id
    #[arg(help_heading = None)]
    id: Option<String>,

    #[command(flatten)]
    output: PlainOutputArgs,
}

#[derive(Args)]
#[command(mut_args(only_for_a2a))]
struct ListArgs {
    /// Only tasks in this state, such as working or completed
    #[arg(long, value_name = "STATE", visible_alias = "state", value_parser = state)]
    status: Option<State>,

    /// Only the tasks of this conversation
    #[arg(long, value_name = "ID")]
    context_id: Option<String>,

    /// Stop after this many
    #[arg(long, value_name = "N")]
    limit: Option<usize>,

    #[command(flatten)]
    target: TargetArgs,

    #[command(flatten)]
    size: SizeArgs,

    #[command(flatten)]
    output: PlainOutputArgs,
}

/// Parses a state's name, in the spelling of any A2A version or of Agent Shaker.
fn state(name: &str) -> Result<State, InvalidValue> {
    let name = name
        .to_lowercase()
        .replace('_', "-")
        .replace("task-state-", "")
        .replace("cancelled", "canceled");
    match a2alab_wire::protocols::shaker::state(&name)
        .unwrap_or_else(|| WireState::from_name(&name))
    {
        WireState::Unknown => Err(InvalidValue::new(
            "use submitted, working, input-required, auth-required, completed, failed, canceled or rejected",
        )),
        state => Ok(State::of(state)),
    }
}

impl TaskCommand {
    pub fn run(self) -> Result<Exit, Problem> {
        match self.action {
            TaskAction::Get { task, save } => task.get(&save),
            TaskAction::List(list) => list.run(),
            TaskAction::Cancel(task) => task.cancel(),
            TaskAction::Subscribe { task, save } => task.subscribe(&save),
        }
    }
}

impl ListArgs {
    fn run(self) -> Result<Exit, Problem> {
        let outputs = self.output.resolve()?;
        let filter = TaskFilter {
            state: self.status,
            context_id: self.context_id,
            limit: self.limit,
        };
        with_agent(self.target.settings()?, async |agent| {
            let agent = self.size.apply_to(agent);
            let tasks = agent.tasks(filter).await?;
            outputs.write(&Versioned::new(TaskList { tasks }))?;
            Ok(Exit::Passed)
        })
    }
}

impl TaskArgs {
    fn get(self, save: &SaveArgs) -> Result<Exit, Problem> {
        let (settings, id) = self.target.with_id(self.id, "task")?;
        let outputs = self.output.resolve()?;
        with_agent(settings, async |agent| {
            let agent = self.size.apply_to(agent);
            let task = Versioned::new(agent.task(&id).await?);
            outputs.write(&task)?;
            let parts = task
                .body
                .artifacts
                .iter()
                .flat_map(|artifact| &artifact.parts);
            save.handle_files(parts, &agent).await?;
            Ok(Exit::Passed)
        })
    }

    fn cancel(self) -> Result<Exit, Problem> {
        let (settings, id) = self.target.with_id(self.id, "task")?;
        let outputs = self.output.resolve()?;
        with_agent(settings, async |agent| {
            let agent = self.size.apply_to(agent);
            let task = Versioned::new(agent.cancel(&id).await?);
            outputs.write(&task)?;
            match task.body.state {
                State::Canceled => Ok(Exit::Passed),
                state => Err(Problem::new(
                    format_args!("the agent took the request, but the task is {state}"),
                    "it may need a moment: `a2alab task subscribe` shows how the task ends",
                )
                .with_exit(Exit::Failed)),
            }
        })
    }

    fn subscribe(self, save: &SaveArgs) -> Result<Exit, Problem> {
        let (settings, id) = self.target.with_id(self.id, "task")?;
        let outputs = self.output.resolve()?;
        signals::block_on(1, async |interrupt| {
            let agent = interrupt.or_interrupted(talk::connect(settings)).await?;
            let agent = self.size.apply_to(agent);
            let mut printer = AnswerPrinter::new(outputs.stdout == Format::Text, true);
            let mut approver = Approver::new(agent.clone(), &ApprovalArgs::default());
            let reply = talk::show_turn(
                agent.subscribe(&id),
                &mut printer,
                &mut approver,
                &interrupt,
                OnInterrupt::LeaveTaskRunning,
            );
            let reply = Versioned::new(reply.await?);
            outputs.write_all_but_text(&reply)?;
            save.handle_attachments(&reply.body, &agent, &mut printer)
                .await?;
            let exit = talk::report_ending(&reply.body, &agent);
            printer.close().map(|()| exit)
        })
    }
}
