//! Gets a Job's results from its pods' logs. `kubectl` does the talking, so every kind of log-in works.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use a2alab_load::{Job, LoadResult};
use a2alab_runner::{Exit, Problem};
use clap::Args;
use serde_json::Value;

use super::merge;
use crate::args::{OutputArgs, duration};
use crate::console::note;

const PAUSE: Duration = Duration::from_secs(1);

/// Wait for a Kubernetes Job that `load job` wrote, and join its shards' results
///
/// It runs kubectl, which must be on the path. A shard that left no result is named, and the exit
/// code is then 2.
#[derive(Args)]
pub struct Collect {
    /// The Job's name
    #[arg(default_value = "a2alab-load", value_parser = super::job::name)]
    job: String,

    /// The Job's namespace [default: kubectl's]
    #[arg(short, long)]
    namespace: Option<String>,

    /// The kubeconfig context [default: the current one]
    #[arg(long)]
    context: Option<String>,

    /// Wait this long for the Job to end, and then take what there is
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "1h")]
    wait: Duration,

    #[command(flatten)]
    output: OutputArgs,
}

impl Collect {
    pub fn run(self) -> Result<Exit, Problem> {
        let outputs = self.output.resolve(None)?.only(&super::FORMATS)?;
        let deadline = Instant::now() + self.wait;
        let mut job = self.get(&["job", &self.job])?;
        while !has_ended(&job) && Instant::now() < deadline {
            std::thread::sleep(PAUSE);
            job = self.get(&["job", &self.job])?;
        }
        // By id, since the pods of an earlier Job of the same name may linger.
        let own = format!(
            "--selector=batch.kubernetes.io/controller-uid={}",
            job["metadata"]["uid"].as_str().unwrap_or_default()
        );
        let pods = self.get(&["pods", &own])?;
        let names = pods["items"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|pod| pod["metadata"]["name"].as_str());
        let noted = |name, problem: Problem| {
            note(&format!(
                "the pod {name} has no result: {}",
                problem.message
            ))
        };
        let shards: Vec<_> = names
            .filter_map(|name| self.result_of(name).map_err(|it| noted(name, it)).ok())
            .collect();
        if shards.is_empty() {
            return Err(Problem::new(
                "no pod has left a result",
                format_args!("see why with: kubectl describe job {}", self.job),
            ));
        }
        merge::report(shards, &outputs)
    }

    fn result_of(&self, pod: &str) -> Result<LoadResult, Problem> {
        let log = self.kubectl(&["logs", &format!("pod/{pod}"), "--container", Job::CONTAINER])?;
        // A log mixes in standard error, whose lines are never indented or a lone brace.
        let (json, notes): (Vec<_>, Vec<_>) = log
            .lines()
            .partition(|line| line.starts_with("  ") || matches!(*line, "{" | "}"));
        let error = notes.iter().find_map(|line| line.strip_prefix("error: "));
        merge::parse(&json.join("\n")).map_err(|problem| match error {
            _ if !json.is_empty() && error.is_none() => problem,
            _ => Problem {
                message: error
                    .unwrap_or("it has not finished, or was killed")
                    .to_owned(),
                ..problem
            },
        })
    }

    fn get(&self, what: &[&str]) -> Result<Value, Problem> {
        let json = self.kubectl(&[&["get", "--output=json"], what].concat())?;
        serde_json::from_str(&json).map_err(|error| {
            Problem::new(
                format_args!("kubectl gave no JSON: {error}"),
                "check which kubectl is on the path",
            )
        })
    }

    fn kubectl(&self, arguments: &[&str]) -> Result<String, Problem> {
        let mut command = Command::new("kubectl");
        command
            .args(arguments)
            .arg("--request-timeout=60s")
            .stdin(Stdio::null());
        command.args(
            self.namespace
                .iter()
                .map(|name| format!("--namespace={name}")),
        );
        command.args(self.context.iter().map(|name| format!("--context={name}")));
        let done = command.output().map_err(|error| {
            Problem::new(
                format_args!("cannot run kubectl: {error}"),
                "install it, or save each pod's log and give those to `a2alab load merge`",
            )
        })?;
        if !done.status.success() {
            let cause = String::from_utf8_lossy(&done.stderr);
            let message = format!(
                "kubectl {} failed: {}",
                arguments[0],
                cause.lines().last().unwrap_or_default()
            );
            return Err(Problem::new(
                message,
                "check the Job's name, --namespace and --context",
            ));
        }
        Ok(String::from_utf8_lossy(&done.stdout).into_owned())
    }
}

fn has_ended(job: &Value) -> bool {
    let mut conditions = job["status"]["conditions"].as_array().into_iter().flatten();
    conditions
        .any(|it| it["status"] == "True" && (it["type"] == "Complete" || it["type"] == "Failed"))
}
