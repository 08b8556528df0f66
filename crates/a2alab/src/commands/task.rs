use a2alab_client::api::{State, TaskFilter};
use a2alab_report::{Format, TaskList, Versioned};
use a2alab_runner::{Exit, Problem, signals};
use a2alab_wire::state::State as WireState;
use clap::{Args, Subcommand};

use crate::args::{PlainOutputArgs, TargetArgs};
use crate::talk;
use crate::talk::{ApprovalArgs, Approver, OnInterrupt, Printer, SaveArgs, with_agent};

/// Get, list, cancel or follow an agent's tasks
#[derive(Args)]
#[command(after_help = "\
Examples:
  a2alab task list 8000 --status working
  a2alab task get 8000 TASK_ID -o json
  a2alab task subscribe 8000 TASK_ID")]
pub struct Task {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Show a task as the agent has stored it
    Get {
        #[command(flatten)]
        task: OneTask,
        #[command(flatten)]
        save: SaveArgs,
    },
    /// List tasks, following every page
    List(List),
    /// Cancel a task
    Cancel(OneTask),
    /// Print a task's answer as it comes, reconnecting if the connection is lost
    Subscribe {
        #[command(flatten)]
        task: OneTask,
        #[command(flatten)]
        save: SaveArgs,
    },
}

#[derive(Args)]
struct OneTask {
    #[command(flatten)]
    target: TargetArgs,

    /// The task's id
    #[arg(help_heading = None)]
    id: Option<String>,

    #[command(flatten)]
    output: PlainOutputArgs,
}

#[derive(Args)]
struct List {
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
    output: PlainOutputArgs,
}

/// In the spelling of any version, or of Agent Shaker.
fn state(name: &str) -> Result<State, &'static str> {
    let name = name
        .to_lowercase()
        .replace('_', "-")
        .replace("task-state-", "")
        .replace("cancelled", "canceled");
    match a2alab_wire::protocols::shaker::state(&name)
        .unwrap_or_else(|| WireState::from_name(&name))
    {
        WireState::Unknown => Err(
            "use submitted, working, input-required, auth-required, completed, failed, canceled or rejected",
        ),
        state => Ok(State::of(state)),
    }
}

impl Task {
    pub fn run(self) -> Result<Exit, Problem> {
        match self.action {
            Action::Get { task, save } => task.get(&save),
            Action::List(list) => list.run(),
            Action::Cancel(task) => task.cancel(),
            Action::Subscribe { task, save } => task.subscribe(&save),
        }
    }
}

impl List {
    fn run(self) -> Result<Exit, Problem> {
        let outputs = self.output.resolve()?;
        let filter = TaskFilter {
            state: self.status,
            context_id: self.context_id,
            limit: self.limit,
        };
        with_agent(self.target.settings()?, async |agent| {
            outputs
                .write(&Versioned::new(TaskList {
                    tasks: agent.tasks(filter).await?,
                }))
                .map(|()| Exit::Passed)
        })
    }
}

impl OneTask {
    fn get(self, save: &SaveArgs) -> Result<Exit, Problem> {
        let ((settings, id), outputs) = (
            self.target.with_id(self.id, "task")?,
            self.output.resolve()?,
        );
        with_agent(settings, async |agent| {
            let task = Versioned::new(agent.task(&id).await?);
            outputs.write(&task)?;
            save.keep(
                task.body
                    .artifacts
                    .iter()
                    .flat_map(|artifact| &artifact.parts),
                &agent,
            )
            .await?;
            Ok(Exit::Passed)
        })
    }

    fn cancel(self) -> Result<Exit, Problem> {
        let ((settings, id), outputs) = (
            self.target.with_id(self.id, "task")?,
            self.output.resolve()?,
        );
        with_agent(settings, async |agent| {
            let task = Versioned::new(agent.cancel(&id).await?);
            outputs.write(&task)?;
            match task.body.state {
                State::Canceled => Ok(Exit::Passed),
                state => Err(Problem::new(
                    format_args!("the agent took the request, but the task is {state}"),
                    "it may need a moment: `a2alab task subscribe` shows how the task ends",
                )
                .exiting(Exit::Failed)),
            }
        })
    }

    fn subscribe(self, save: &SaveArgs) -> Result<Exit, Problem> {
        let ((settings, id), outputs) = (
            self.target.with_id(self.id, "task")?,
            self.output.resolve()?,
        );
        signals::block_on(1, async |interrupt| {
            let agent = interrupt.unless(talk::connect(settings)).await?;
            let mut printer = Printer::new(outputs.stdout == Format::Text, true);
            let mut approver = Approver::new(agent.clone(), &ApprovalArgs::default());
            let reply = talk::attend(
                agent.subscribe(&id),
                &mut printer,
                &mut approver,
                (&interrupt, OnInterrupt::Leave),
            );
            let reply = Versioned::new(reply.await?);
            outputs.write_all_but_text(&reply)?;
            let exit = talk::conclude(&reply.body, &agent, save, &mut printer).await?;
            printer.close().map(|()| exit)
        })
    }
}
