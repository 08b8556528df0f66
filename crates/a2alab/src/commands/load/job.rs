//! The `load job` command, which writes the Kubernetes Job that runs a load in shards.

use std::path::Path;
use std::time::Duration;

use a2alab_load::Share;
use a2alab_report::json;
use a2alab_runner::{Exit, Problem, parse_address};
use clap::builder::Resettable;
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, FromArgMatches, value_parser};
use jiff::Timestamp;

use super::run::{MAX_START_OFFSET, RunArgs};
use crate::args::{InvalidValue, duration};
use crate::console::{Console, note};

/// The flags that hold a credential, which must not be written into a Job.
const CREDENTIALS: [&str; 5] = ["token", "api_key", "basic", "client_secret", "header"];
/// The flags that hold an address, which may have a credential in it.
const ADDRESSES: [&str; 4] = ["agent", "url", "endpoint", "token_url"];
/// The flags that the Job sets itself, or that have no meaning in a pod.
const NOT_FOR_A_POD: [&str; 7] = [
    "shard",
    "start_at",
    "threads",
    "no_progress",
    "output",
    "save",
    "watch_pid",
];

/// Write a Kubernetes Indexed Job that makes the load from many pods
///
/// The start time is fixed now, so apply the Job at once. `load collect` gets the results.
#[derive(Args)]
#[command(after_help = "\
Example:
  a2alab load job --image IMAGE --shards 5 --secret agent-token -- \\
      http://agent:8000 -c 50000 --duration 10m | kubectl create -f -")]
pub struct JobCommand {
    /// An image that has a2alab on its path, as the Containerfile builds it
    #[arg(long)]
    image: String,

    /// How many pods share the load
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=Share::MOST))]
    shards: u64,

    /// The Job's name
    #[arg(long, default_value = "a2alab-load", value_parser = job_name)]
    name: String,

    /// A Secret with A2ALAB_TOKEN, A2ALAB_API_KEY, A2ALAB_BASIC or A2ALAB_CLIENT_SECRET
    #[arg(long, value_name = "NAME")]
    secret: Option<String>,

    /// Send a header whose value is under this key of the Secret (repeatable)
    #[arg(long, value_name = "HEADER=KEY", value_parser = secret_header, requires = "secret")]
    secret_header: Vec<(String, String)>,

    /// How long the pods get to be scheduled and pull the image
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "60s")]
    start_in: Duration,

    /// Cores to request for each pod
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u64).range(1..=1024))]
    cores: u64,

    /// The agent and the flags of `load`, for the whole load
    #[arg(last = true, required = true, value_name = "LOAD")]
    arguments: Vec<String>,
}

impl JobCommand {
    pub fn run(self) -> Result<Exit, Problem> {
        self.validate_load_arguments()?;
        if self.start_in >= MAX_START_OFFSET.unsigned_abs() {
            let help = "give less, and write the Job shortly before you apply it";
            return Err(Problem::new("--start-in is an hour or more", help));
        }
        for argument in &self.arguments {
            let path = argument.rsplit(['=', '@']).next().unwrap_or_default();
            if Path::new(path).is_file() {
                note(&format!(
                    "the Job does not hold {path}, so the image must have it"
                ));
            }
        }
        let start_second = Timestamp::now().as_second() + 1 + self.start_in.as_secs() as i64;
        let start_at = Timestamp::from_second(start_second)
            .map_err(|error| Problem::new(error, "check this machine's clock"))?;
        let job = a2alab_load::KubernetesJob {
            name: self.name,
            image: self.image,
            shards: self.shards,
            secret: self.secret,
            secret_headers: self.secret_header,
            start_at,
            cores: self.cores,
            arguments: self.arguments,
        };
        let mut console = Console::plain_stdout();
        console.write(&json::to_string(&job.manifest()));
        note(&format!(
            "the load starts at {start_at}; then run: a2alab load collect {}",
            job.name
        ));
        console.finish().map(|()| Exit::Passed)
    }

    /// Checks the arguments after `--`, so that a mistake shows here and not in every pod.
    fn validate_load_arguments(&self) -> Result<(), Problem> {
        let command = RunArgs::augment_args(Command::new("a2alab load").no_binary_name(true));
        // Only the pod has the client's secret.
        let command = command.mut_arg("client_id", |id| id.requires(Resettable::Reset));
        let invalid = |error: clap::Error| {
            let text = error.to_string();
            let cause = text
                .trim_start_matches("error: ")
                .split("\n\n")
                .next()
                .unwrap_or_default()
                .to_owned();
            Problem::new(
                cause,
                "after --, give the agent and the flags that `a2alab load` takes",
            )
        };
        let matches = command
            .try_get_matches_from(&self.arguments)
            .map_err(invalid)?;
        let is_given = |id: &str| matches.value_source(id) == Some(ValueSource::CommandLine);
        if CREDENTIALS.into_iter().any(is_given) || has_credentials_in_an_address(&matches)? {
            let help = "keep it in a Secret and give --secret; for a header, also --secret-header";
            return Err(Problem::new(
                "a credential or header would be written into the Job",
                help,
            ));
        }
        if let Some(id) = NOT_FOR_A_POD.into_iter().find(|id| is_given(id)) {
            return Err(Problem::new(
                format_args!("--{} cannot be given to a Job", id.replace('_', "-")),
                "leave it out",
            ));
        }
        let shape = RunArgs::from_arg_matches(&matches).map_err(invalid)?.shape;
        shape.schedule(self.shards)?;
        shape.mix()?;
        Ok(())
    }
}

fn has_credentials_in_an_address(matches: &ArgMatches) -> Result<bool, Problem> {
    for id in ADDRESSES {
        if let Some(address) = matches.get_one::<String>(id)
            && parse_address(address)?.has_credentials()
        {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(super) fn job_name(text: &str) -> Result<String, InvalidValue> {
    let is_plain = text
        .bytes()
        .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    // A pod's host name is this with the shard's number, in at most 63 characters.
    let is_valid = is_plain && (1..=58).contains(&text.len()) && text.trim_matches('-') == text;
    if !is_valid {
        return Err(InvalidValue::new(
            "use up to 58 lower-case letters, digits and inner hyphens",
        ));
    }
    Ok(text.to_owned())
}

fn secret_header(text: &str) -> Result<(String, String), InvalidValue> {
    let is_word = |word: &str| {
        !word.is_empty()
            && word
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    };
    match text.split_once('=') {
        Some((header, key)) if is_word(header) && is_word(key) => {
            Ok((header.to_owned(), key.to_owned()))
        }
        _ => Err(InvalidValue::new(
            "give a header's name and a key, such as X-Tenant=TENANT",
        )),
    }
}
