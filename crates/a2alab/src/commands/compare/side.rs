//! One side of a comparison: a file to read, or an agent to record.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use a2alab_check::compare::Trouble;
use a2alab_check::report::Run;
use a2alab_check::{Options, count_of, safe, seconds};
use a2alab_client::{Connection, Prompt};
use a2alab_http::Settings;
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{CaptureFile, Exit, Lookup, Problem, Tracer, file, parse_address, saved};

use crate::args::ConnectionArgs;
use crate::console::print_problem;
use crate::live;
use crate::live::{Screen, Watcher};
use crate::output::is_same_file;

pub struct Source {
    letter: char,
    kind: Kind,
}

enum Kind {
    File(PathBuf),
    Agent(Box<Settings>),
}

impl Source {
    pub fn new(
        letter: char,
        text: &str,
        token: Option<&str>,
        connection: &ConnectionArgs,
    ) -> Result<Self, Problem> {
        if file::is_meant(text) {
            return Ok(Self::file(letter, text));
        }
        let mut settings = connection.settings(
            parse_address(text).map_err(|problem| problem.about(format_args!("side {letter}")))?,
        )?;
        settings.credentials.token = token.map(str::to_owned).or(settings.credentials.token);
        Ok(Self::agent(letter, settings))
    }

    pub fn file(letter: char, path: &str) -> Self {
        Self {
            letter,
            kind: Kind::File(path.into()),
        }
    }

    pub fn agent(letter: char, settings: Settings) -> Self {
        Self {
            letter,
            kind: Kind::Agent(Box::new(settings)),
        }
    }

    pub fn path(&self) -> Option<&Path> {
        if let Kind::File(path) = &self.kind {
            Some(path)
        } else {
            None
        }
    }

    /// A file's stem, unless the other side has the same.
    pub fn label(&self, other: &Self) -> String {
        match &self.kind {
            Kind::File(path) if other.path().and_then(Path::file_stem) == path.file_stem() => {
                path.display().to_string()
            }
            Kind::File(path) => path
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            Kind::Agent(settings) => settings
                .address
                .to_string()
                .trim_start_matches("http://")
                .trim_end_matches('/')
                .to_owned(),
        }
    }
}

/// Where each live side's capture goes.
pub fn capture_paths(
    folder: &Path,
    sources: [&Source; 2],
) -> Result<[Option<PathBuf>; 2], Problem> {
    file::prepare_folder(folder)?;
    let paths = sources.map(|source| {
        source
            .path()
            .is_none()
            .then(|| folder.join(format!("{}.jsonl", source.letter.to_ascii_lowercase())))
    });
    match paths.iter().flatten().find(|path| {
        sources
            .iter()
            .filter_map(|source| source.path())
            .any(|input| is_same_file(input, path))
    }) {
        Some(path) => Err(Problem::new(
            format_args!("--save would overwrite {}", path.display()),
            "give --save another folder",
        )),
        None => Ok(paths),
    }
}

pub struct Side {
    letter: char,
    name: String,
    runs: Vec<Run>,
    watcher: Option<Watcher>,
    agent: Option<Connection>,
    /// What keeps the side from being compared fairly. Findings alone leave it at `Passed`.
    pub exit: Exit,
    pub troubles: Vec<Trouble>,
}

impl Side {
    /// Reads the file, or finds the agent. What goes wrong with one side is said here, and spares the other.
    pub async fn open(
        source: Source,
        label: &str,
        options: &Options,
        save: Option<&Path>,
        interrupt: &Interrupt,
    ) -> Result<Self, Problem> {
        let mut side = Self {
            name: format!("side {} ({label})", source.letter),
            runs: Vec::new(),
            watcher: None,
            agent: None,
            letter: source.letter,
            exit: Exit::Passed,
            troubles: Vec::new(),
        };
        match source.kind {
            Kind::File(path) => {
                let problem;
                (side.runs, problem) = saved::judge(&path, &Arc::new(options.clone()));
                if problem.is_some() || side.runs.iter().any(|run| run.details.past_limit) {
                    let past_limit = || {
                        Problem::new(
                            "an event is past a limit",
                            "`a2alab check` shows which; --max-event-size raises the size limit",
                        )
                    };
                    side.complain(problem.unwrap_or_else(past_limit), Exit::Usage);
                }
            }
            Kind::Agent(settings) => {
                let capture = save.map(CaptureFile::create).transpose()?;
                let tracer = Tracer::new(options.clone(), capture, interrupt.clone());
                let watcher = side.watcher.insert(Watcher::new(tracer, true));
                match watcher.connect(*settings).await? {
                    Lookup::Found(agent) => side.agent = Some(agent),
                    Lookup::Failed(run) => side.note_trouble(&run),
                    Lookup::Interrupted => side.complain(
                        Problem::new("interrupted", "let the comparison finish"),
                        Exit::Interrupted,
                    ),
                }
            }
        }
        Ok(side)
    }

    pub fn is_missing(&self) -> bool {
        self.agent.is_none() && self.runs.is_empty()
    }

    pub fn agent(&self) -> Option<&Connection> {
        self.agent.as_ref()
    }

    /// The messages that a file holds, each once.
    pub fn saved_messages(&self) -> Vec<String> {
        let mut seen = std::collections::HashSet::new();
        self.runs
            .iter()
            .filter_map(|run| run.message.clone())
            .filter(|message| seen.insert(message.clone()))
            .collect()
    }

    /// Does nothing for a file, or for an agent that is down.
    pub async fn record(&mut self, prompt: Prompt, screen: &mut Screen) {
        let (Some(watcher), Some(agent)) = (&mut self.watcher, &self.agent) else {
            return;
        };
        let run = watcher.send(agent, prompt, screen).await;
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
            self.note_trouble(&run);
        }
        // These say nothing of how the agent streams, so there is nothing to compare.
        if matches!(
            exit,
            Exit::Unreachable | Exit::CredentialsRefused | Exit::Interrupted
        ) {
            self.agent = None;
        } else {
            self.runs.push(run);
        }
    }

    fn note_trouble(&mut self, run: &Run) {
        self.complain(Problem::of_run(run), Exit::of_live(run).max(Exit::Usage));
    }

    fn complain(&mut self, problem: Problem, exit: Exit) {
        self.exit = self.exit.max(exit);
        self.troubles.push(Trouble {
            side: self.letter,
            message: problem.message.clone(),
            help: problem.help.clone(),
        });
        print_problem(&problem.about(&self.name));
    }

    pub fn finish(self) -> Result<Vec<Run>, Problem> {
        if let Some(watcher) = self.watcher
            && let Some(path) = watcher.tracer.finish()?
        {
            live::note_saved(&path);
        }
        Ok(self.runs)
    }
}
