//! Collects the runs of one side of a comparison, from a file or from a live agent.

use std::path::Path;
use std::sync::Arc;

use a2alab_check::compare::{ComparedRequest, SideError};
use a2alab_check::report::Run;
use a2alab_check::{Options, count_of, safe, seconds};
use a2alab_client::{Connection, Prompt};
use a2alab_http::Settings;
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{AgentLookup, CaptureFile, Exit, Problem, Tracer, saved};
use a2alab_wire::a2a::request::EarlierTurn;
use indexmap::IndexSet;

use super::source::{SideOrigin, SideSource};
use crate::console::print_problem;
use crate::live;
use crate::live::{LiveTracer, Screen};

/// The most memory that the timelines of all the live runs of one side take.
const MAX_TIMELINE_SIZE: usize = 128 * a2alab_wire::MIB;

/// The runs of one side, and what went wrong in getting them.
pub struct ComparisonSide {
    letter: char,
    name: String,
    requests: Vec<ComparedRequest>,
    /// How many more bytes the timelines of its runs may take.
    timeline_room: usize,
    live_tracer: Option<LiveTracer>,
    agent: Option<Connection>,
    earlier_turn: Option<Arc<EarlierTurn>>,
    /// The code for whatever keeps this side from being compared fairly. Findings alone leave it at
    /// `Passed`.
    pub exit: Exit,
    pub errors: Vec<SideError>,
}

impl ComparisonSide {
    /// Reads the file, or connects to the agent. A failure of this side is printed and recorded but
    /// not returned, so that the other side still runs.
    pub async fn open(
        source: SideSource,
        label: &str,
        options: &Options,
        save: Option<&Path>,
        interrupt: &Interrupt,
    ) -> Result<Self, Problem> {
        let mut side = Self {
            name: format!("side {} ({label})", source.letter),
            requests: Vec::new(),
            timeline_room: MAX_TIMELINE_SIZE,
            live_tracer: None,
            agent: None,
            earlier_turn: None,
            letter: source.letter,
            exit: Exit::Passed,
            errors: Vec::new(),
        };
        match source.origin {
            SideOrigin::File(path) => side.read_files(&path, options),
            SideOrigin::Agent(settings) => {
                let capture = save.map(CaptureFile::create).transpose()?;
                let tracer = Tracer::new(options.clone(), capture, interrupt.clone());
                side.connect(tracer, *settings).await?;
            }
        }
        Ok(side)
    }

    /// Reads a file, or each file of a folder.
    fn read_files(&mut self, path: &Path, options: &Options) {
        let options = Arc::new(options.clone());
        let files = match saved::judgeable_files(path) {
            Ok(files) => files,
            Err(problem) => return self.report_problem(problem, Exit::Usage),
        };
        let mut runs = Vec::new();
        for file in files {
            let (read, problem) = saved::judge(&file, &options);
            runs.extend(read);
            if let Some(problem) = problem {
                self.report_problem(problem, Exit::Usage);
            }
        }
        self.requests = ComparedRequest::all(runs, &options);
        if self.errors.is_empty() && self.runs().any(|run| run.details.past_limit) {
            let problem = Problem::new(
                "an event is past a limit",
                "`a2alab check` shows which; --max-event-size raises the size limit",
            );
            self.report_problem(problem, Exit::Usage);
        }
    }

    fn runs(&self) -> impl Iterator<Item = &Run> {
        self.requests.iter().map(|request| &request.run)
    }

    async fn connect(&mut self, tracer: Tracer, settings: Settings) -> Result<(), Problem> {
        let live_tracer = self.live_tracer.insert(LiveTracer::new(tracer, true));
        match live_tracer.connect(settings).await? {
            AgentLookup::Found(agent) => self.agent = Some(agent),
            AgentLookup::Failed(run) => self.report_failed_run(&run),
            AgentLookup::Interrupted => {
                let problem = Problem::new("interrupted", "let the comparison finish");
                self.report_problem(problem, Exit::Interrupted);
            }
        }
        Ok(())
    }

    /// Whether this side has no runs, and no agent to get any from.
    pub fn is_missing(&self) -> bool {
        self.agent.is_none() && self.requests.is_empty()
    }

    /// Whether every run was read to its end, and got an error in place of a reply.
    pub fn has_only_refusals(&self) -> bool {
        self.errors.is_empty() && !self.requests.is_empty() && self.runs().all(Run::is_refused)
    }

    pub fn report_nothing_to_compare(&mut self) {
        let problem = Problem::new(
            "neither side replied, so there is nothing to compare",
            "`a2alab trace` or `a2alab check` shows the error of each",
        );
        self.report_problem(problem, Exit::Usage);
    }

    pub fn agent(&self) -> Option<&Connection> {
        self.agent.as_ref()
    }

    /// The messages that a file holds, each once.
    pub fn saved_messages(&self) -> Vec<String> {
        let messages: IndexSet<_> = self.runs().filter_map(|run| run.message.clone()).collect();
        messages.into_iter().collect()
    }

    /// Sends a message and keeps the run. It does nothing for a file, or for an agent that is down.
    pub async fn record(&mut self, prompt: Prompt, screen: &mut Screen) {
        let (Some(live_tracer), Some(agent)) = (&mut self.live_tracer, &self.agent) else {
            return;
        };
        let prompt = prompt.in_its_conversation(self.earlier_turn.take());
        let mut run = live_tracer.send(agent, prompt, screen).await;
        self.earlier_turn = run.details.earlier_turn.take();
        self.timeline_room -= run.details.cut_timeline(self.timeline_room);
        let time = run
            .metrics
            .total
            .map(|total| format!(" in {}", seconds(total.0)))
            .unwrap_or_default();
        screen.write(&format!(
            "{}: {}{time}\n",
            safe::line(&self.name),
            count_of(run.events, "event")
        ));
        let exit = Exit::of_live(&run);
        if exit > Exit::Failed {
            self.report_failed_run(&run);
        }
        // These say nothing of how the agent streams, so there is nothing to compare.
        if matches!(
            exit,
            Exit::Unreachable | Exit::CredentialsRefused | Exit::Interrupted
        ) {
            self.agent = None;
        } else {
            self.requests.push(run.into());
        }
    }

    fn report_failed_run(&mut self, run: &Run) {
        self.report_problem(Problem::of_run(run), Exit::of_live(run).max(Exit::Usage));
    }

    /// Prints a problem, and records it for the report and the exit code.
    fn report_problem(&mut self, problem: Problem, exit: Exit) {
        self.exit = self.exit.max(exit);
        self.errors.push(SideError {
            side: self.letter,
            message: problem.message.clone(),
            help: problem.help.clone(),
        });
        print_problem(&problem.with_subject(&self.name));
    }

    /// Closes the capture, if there is one, and returns the requests.
    pub fn finish(self) -> Result<Vec<ComparedRequest>, Problem> {
        if let Some(live_tracer) = self.live_tracer
            && let Some(capture) = live_tracer.tracer.finish()?
        {
            live::note_saved(&capture);
        }
        Ok(self.requests)
    }
}
