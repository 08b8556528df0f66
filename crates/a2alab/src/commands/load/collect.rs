//! The `load collect` command, which gets a Job's results from its pods' logs. It runs `kubectl`,
//! so that every kind of log-in to a cluster works.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use a2alab_load::{KubernetesJob, LoadResult};
use a2alab_runner::{Exit, Problem};
use clap::Args;
use serde_json::Value;

use super::results::{FORMATS, parse_result, report_merged};
use crate::args::{OutputArgs, duration};
use crate::console::note;

const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// Wait for a Kubernetes Job that `load job` wrote, and join its shards' results
///
/// It runs kubectl, which must be on the path. A shard that left no result is named, and the exit
/// code is then 2.
#[derive(Args)]
pub struct CollectCommand {
    /// The Job's name
    #[arg(default_value = "a2alab-load", value_parser = super::job::job_name)]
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

impl CollectCommand {
    pub fn run(self) -> Result<Exit, Problem> {
        let outputs = self.output.resolve()?.only(&FORMATS)?;
        let job = self.wait_for_job()?;
        let mut shards = Vec::new();
        for pod in self.pods_of(&job)? {
            match self.result_of(&pod) {
                Ok(result) => shards.push(result),
                Err(problem) => note(&format!("the pod {pod} has no result: {}", problem.message)),
            }
        }
        if shards.is_empty() {
            return Err(Problem::new(
                "no pod has left a result",
                format_args!("see why with: kubectl describe job {}", self.job),
            ));
        }
        report_merged(shards, &outputs)
    }

    /// Polls the Job until it has ended or `--wait` is over, and returns its last description.
    fn wait_for_job(&self) -> Result<Value, Problem> {
        let deadline = Instant::now() + self.wait;
        loop {
            let job = self.get(&["job", &self.job])?;
            if has_ended(&job) || Instant::now() >= deadline {
                return Ok(job);
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    /// The names of a Job's pods.
    fn pods_of(&self, job: &Value) -> Result<Vec<String>, Problem> {
        // They are selected by id, since the pods of an earlier Job of the same name may linger.
        let uid = job["metadata"]["uid"].as_str().unwrap_or_default();
        let selector = format!("--selector=batch.kubernetes.io/controller-uid={uid}");
        let pods = self.get(&["pods", &selector])?;
        let items = pods["items"].as_array().into_iter().flatten();
        let names = items.filter_map(|pod| pod["metadata"]["name"].as_str());
        Ok(names.map(str::to_owned).collect())
    }

    fn result_of(&self, pod: &str) -> Result<LoadResult, Problem> {
        let log = self.kubectl(&[
            "logs",
            &format!("pod/{pod}"),
            "--container",
            KubernetesJob::CONTAINER,
        ])?;
        // A log mixes in standard error, whose lines are never indented or a lone brace.
        let (json, notes): (Vec<_>, Vec<_>) = log
            .lines()
            .partition(|line| line.starts_with("  ") || matches!(*line, "{" | "}"));
        let error = notes.iter().find_map(|line| line.strip_prefix("error: "));
        parse_result(&json.join("\n")).map_err(|mut problem| {
            if let Some(error) = error {
                problem.message = error.to_owned();
            } else if json.is_empty() {
                problem.message = "it has not finished, or was killed".to_owned();
            }
            problem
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
        if let Some(namespace) = &self.namespace {
            command.arg(format!("--namespace={namespace}"));
        }
        if let Some(context) = &self.context {
            command.arg(format!("--context={context}"));
        }
        let output = command.output().map_err(|error| {
            Problem::new(
                format_args!("cannot run kubectl: {error}"),
                "install it, or save each pod's log and give those to `a2alab load merge`",
            )
        })?;
        if !output.status.success() {
            let cause = String::from_utf8_lossy(&output.stderr);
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
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

fn has_ended(job: &Value) -> bool {
    let mut conditions = job["status"]["conditions"].as_array().into_iter().flatten();
    conditions.any(|condition| {
        condition["status"] == "True"
            && (condition["type"] == "Complete" || condition["type"] == "Failed")
    })
}
