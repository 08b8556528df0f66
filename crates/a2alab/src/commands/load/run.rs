//! Runs a load from this machine.

use std::path::{Path, PathBuf};

use a2alab_capture::Record;
use a2alab_client::Connection;
use a2alab_http::Settings;
use a2alab_load::result::{Bound, Threshold};
use a2alab_load::{
    LoadPlan, LoadResult, LoadRun, MessageScript, ProcessMonitor, SampledStream, Share,
};
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{CaptureFile, Exit, Problem, open_files, parse_address, signals};
use clap::{Args, value_parser};
use jiff::Timestamp;

use super::progress::ProgressDisplay;
use super::results::{FORMATS, exit_of_live};
use super::shape::ShapeArgs;
use crate::args::{AgentArg, ConnectionArgs, MessageArgs, OutputArgs, RuleArgs};
use crate::console::note;
use crate::output::TextReport;
use crate::{live, talk};

/// How far `--start-at` may be from now. Anything further is likely a wrong date or time zone.
pub(super) const MAX_START_OFFSET: jiff::SignedDuration = jiff::SignedDuration::from_hours(1);

#[derive(Args)]
pub struct RunArgs {
    #[command(flatten)]
    agent: AgentArg,

    /// What to send, as with -m
    #[arg(value_name = "MESSAGE")]
    texts: Vec<String>,

    /// Fail above this, as in total.p95=2s, failed=1% or stall=0 (repeatable)
    ///
    /// The times are connect, first-event, first-content, first-answer, gap and total, each with
    /// .p50, .p95, .p99
    /// or .max. `failed` and any rule count streams. Without a limit on `failed`, one failed stream
    /// fails the run.
    #[arg(long, value_name = "MEASURE=LIMIT", value_delimiter = ',', value_parser = |text: &str| Threshold::parse(Bound::Max, text))]
    max: Vec<Threshold>,

    /// Fail below this, as in streams-per-second=20 or events-per-second=500 (repeatable)
    #[arg(long, value_name = "MEASURE=LIMIT", value_delimiter = ',', value_parser = |text: &str| Threshold::parse(Bound::Min, text))]
    min: Vec<Threshold>,

    /// Keep a sample of the streams whole in this capture, failed ones before healthy ones
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,

    /// How many streams the capture holds at most
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = value_parser!(u16).range(1..=1000), requires = "save")]
    sample: u16,

    /// Also plot the memory and CPU of this local process (Linux)
    #[arg(long, value_name = "PID")]
    watch_pid: Option<u32>,

    /// Threads that make the load [default: one for each core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=1024))]
    threads: Option<u64>,

    /// Make only this part of the load, counting from 0; `load merge` joins the results
    #[arg(long, value_name = "INDEX/COUNT", requires = "start_at")]
    shard: Option<Share>,

    /// Start at this time, as in 2027-01-31T12:00:00Z
    #[arg(long, value_name = "TIME")]
    start_at: Option<Timestamp>,

    /// Show no progress
    #[arg(long)]
    no_progress: bool,

    #[command(flatten)]
    pub(super) shape: ShapeArgs,

    #[command(flatten)]
    messages: MessageArgs,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    connection: ConnectionArgs,

    #[command(flatten)]
    rules: RuleArgs,
}

struct FinishedLoad {
    agent: Connection,
    result: LoadResult,
    /// The streams that were kept whole, for `--save`.
    sample: Vec<SampledStream>,
}

impl RunArgs {
    pub fn run(self) -> Result<Exit, Problem> {
        let (address, texts) = self.agent.split_from(self.texts.clone());
        let settings = self.connection.settings(parse_address(&address)?)?;
        let plan = self.plan(texts)?;
        let watcher = self.watch_pid.map(watch_process).transpose()?;
        let outputs = self.output.resolve()?.only(&FORMATS)?;

        open_files::raise_limit();
        let FinishedLoad {
            agent,
            result,
            sample,
        } = signals::block_on(1, async |interrupt| {
            self.run_load(settings, plan, watcher, interrupt).await
        })?;
        let saved = match &self.save {
            Some(path) => save_sample(path, &agent, sample),
            None => Ok(()),
        };
        let exit = exit_of_live(&result);
        Ok(outputs.conclude(result, exit, saved.err(), TextReport::Whole))
    }

    fn plan(&self, mut texts: Vec<String>) -> Result<LoadPlan, Problem> {
        let shard = self.shard.unwrap_or(Share::WHOLE);
        texts.extend(self.messages.texts()?);
        let script = MessageScript::new(texts, self.messages.template()?, self.shape.turns);
        if script.has_nonce && script.shares_a_conversation() {
            let message =
                "{{nonce}} tells conversations apart, but every stream would be in the same one";
            return Err(Problem::new(
                message,
                "leave out --context-id and --task-id; --turns makes conversations",
            ));
        }
        if let Some(start) = self.start_at
            && start.duration_since(Timestamp::now()).abs() > MAX_START_OFFSET
        {
            return Err(Problem::new(
                format_args!("{start} is over an hour from now"),
                "check --start-at and its time zone",
            ));
        }
        let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
        Ok(LoadPlan {
            schedule: self.shape.schedule(shard.of)?,
            script,
            options: self.rules.options()?,
            mix: self.shape.mix()?,
            thresholds: self.max.iter().chain(&self.min).cloned().collect(),
            shard,
            start_at: self.start_at,
            threads: self.threads.unwrap_or(cores),
            grace: self.shape.grace,
            samples: if self.save.is_some() {
                self.sample.into()
            } else {
                0
            },
        })
    }

    /// Connects to the agent, and runs the load to its end while showing its progress.
    async fn run_load(
        &self,
        settings: Settings,
        mut plan: LoadPlan,
        watcher: Option<ProcessMonitor>,
        interrupt: Interrupt,
    ) -> Result<FinishedLoad, Problem> {
        let agent = interrupt
            .or_interrupted(talk::connect(settings))
            .await?
            .client;
        plan.script = plan
            .script
            .with_texts(|texts| a2alab_runner::texts_or_example(texts, &agent));
        if !self.no_progress {
            note(&format!(
                "loading {} ({}) with {}",
                agent.url(),
                agent.wire_protocol(),
                plan.schedule
            ));
        }
        let cannot_start = |error| {
            Problem::new(
                format_args!("cannot start the threads: {error}"),
                "lower --threads, or raise the limits on open files and threads",
            )
        };
        let mut running = interrupt
            .or_interrupted(async {
                LoadRun::start(&agent, plan, watcher)
                    .await
                    .map_err(cannot_start)
            })
            .await?;
        let mut display = ProgressDisplay::new(!self.no_progress);
        let mut is_stopping = false;
        loop {
            tokio::select! {
                () = interrupt.wait(), if !is_stopping => is_stopping = true,
                progress = running.next() => match progress {
                    Some(progress) => display.show(&progress),
                    None => break,
                },
            }
            if is_stopping {
                running.interrupt();
            }
        }
        display.clear();
        let (result, sample) = running.finish();
        Ok(FinishedLoad {
            agent,
            result,
            sample,
        })
    }
}

fn watch_process(pid: u32) -> Result<ProcessMonitor, Problem> {
    ProcessMonitor::new(pid).ok_or_else(|| {
        Problem::new(
            format_args!("there is no process {pid} to watch"),
            "give --watch-pid the id of a process on this machine, which must run Linux",
        )
    })
}

/// Writes the card and the sampled streams to a capture.
fn save_sample(path: &Path, agent: &Connection, sample: Vec<SampledStream>) -> Result<(), Problem> {
    let mut capture = CaptureFile::create(path)?;
    if let Some(card) = &agent.card {
        capture.write(&Record::Card(card.json.clone()));
    }
    for stream in sample {
        for record in &stream.records {
            capture.write(record);
        }
    }
    live::note_saved(&capture.finish()?);
    Ok(())
}
