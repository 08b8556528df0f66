//! The `proxy` command.

mod fault;
mod network;
mod upstream;

use std::path::PathBuf;
use std::sync::Arc;

use a2alab_capture::Record;
use a2alab_capture::mask::mask_url;
use a2alab_client::api::bad_credentials;
use a2alab_http::intercept::Interceptor;
use a2alab_http::{Server, Settings};
use a2alab_proxy::{CallerName, Network, Proxy, Relay, SharedRecording};
use a2alab_runner::{Exit, Problem, file, open_files, signals};
use a2alab_services::{AgentLaunch, StartedAgent};
use a2alab_wire::a2a::card::Card;
use clap::Args;
use fault::FaultArgs;
use indexmap::IndexSet;
use network::NetworkArgs;
use upstream::Upstream;

use crate::args::{
    ListenArgs, OtlpArgs, StartArgs, TargetArgs, VerdictArgs, announce_url, without_protocol,
};
use crate::console::{Console, note};
use crate::watch::{CallReporter, watch_calls};

/// Sit between any client and an agent, and judge both
///
/// Give the client the proxy's URL in place of the agent's. Each chunk is forwarded at once and
/// unchanged, on JSON-RPC and HTTP+JSON, and the card is rewritten so that the client stays on the
/// proxy. Findings are printed as they happen. Once it is ready it prints `listening on URL`.
///
/// With NAME=URL, each service gets a tap on a port of its own, from --port upwards, which records
/// calls of any protocol. It prints `listening on URL as NAME` for each, in order.
#[derive(Args)]
#[command(
    after_help = "\
Examples:
  a2alab proxy 8000 --save captures
  a2alab proxy https://agent.example.com --port 9000 -v
  a2alab proxy front=8000 model=https://api.openai.com/v1 tools=9000/mcp --save captures
  a2alab proxy 8000 --start \"python agent.py\" --tap MCP_URL
  a2alab proxy model=https://api.openai.com/v1 --fault partial-eof --call 2
  a2alab proxy 8000 --delay 50ms..2s --recut 1..64 --drop-after 0..4KiB --drop-rate 0.2 --seed 7

Then `a2alab check captures` gives the same verdicts in any format.",
    mut_arg("a2a_version", |flag| flag.hide(true)),
    mut_arg("transport", |flag| flag.hide(true)),
    mut_arg("timeout", |flag| flag.help("Answer 504 if the agent has not begun its reply after this long")),
    mut_arg("endpoint", |flag| flag.help("Forward calls to this host, and ask AGENT only for the card").long_help(None)),
    mut_arg("clients", |flag| flag.requires("verbose")),
)]
#[command(mut_args(|flag| without_protocol(flag, "the proxy tells the protocol from the traffic, so leave this out")))]
pub struct ProxyCommand {
    /// Keep a capture of each call in this folder, which is created if need be
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,

    #[command(flatten)]
    listen: ListenArgs<8090>,

    /// Show each call's answer, metrics and findings in full
    #[arg(short, long)]
    verbose: bool,

    #[command(flatten)]
    target: TargetArgs,

    /// Services to tap, each under a name; AGENT may be written so too
    #[arg(value_name = "NAME=URL", help_heading = None)]
    services: Vec<String>,

    #[command(flatten)]
    start: StartArgs,

    #[command(flatten)]
    fault: FaultArgs,

    #[command(flatten)]
    network: NetworkArgs,

    #[command(flatten)]
    verdict: VerdictArgs,

    #[command(flatten)]
    otlp: OtlpArgs,
}

impl ProxyCommand {
    pub fn run(self) -> Result<Exit, Problem> {
        let mut upstreams = Upstream::all(&self.target, self.services, &self.listen.address())?;
        let options = self.verdict.options(false)?;
        let exporter = self.otlp.exporter()?;
        if let Some(folder) = &self.save {
            file::prepare_folder(folder)?;
        }
        let mut launch = self.start.launch()?;

        open_files::raise_limit();
        // One thread forwards more than can be judged, and with more, each chunk wakes a second one.
        signals::block_on(1, async |interrupt| {
            let (recording, record_loop) = SharedRecording::new();
            name_services(&mut upstreams, &recording, launch.is_some());
            let faults = Faults {
                interceptors: self
                    .fault
                    .interceptors(&service_names(&upstreams, launch.as_ref()))?,
                network: self.network.network(),
            };
            if let Some(launch) = &mut launch {
                launch.interceptors.clone_from(&faults.interceptors);
            }
            let starting = start_all(&mut upstreams, launch, &recording, &faults);
            let (agent, _servers) = tokio::select! {
                started = starting => started?,
                () = interrupt.wait() => return Ok(Exit::Passed),
            };
            let view = Console::stdout().view(self.verbose);
            let reporter = CallReporter::new(options, self.save, view).exporting_to(exporter);
            watch_calls(&recording, record_loop, reporter, agent, &interrupt).await
        })
    }
}

/// What the command line has the proxy do to the traffic.
struct Faults {
    network: Network,
    interceptors: Vec<Arc<dyn Interceptor>>,
}

impl Faults {
    fn proxy(&self, recording: &SharedRecording, mut relay: Relay, card: Option<Card>) -> Proxy {
        relay.interceptors.clone_from(&self.interceptors);
        Proxy::new(recording, relay, card, self.network.clone())
    }
}

/// Lists the services that have a name before the agent is started.
fn service_names<'a>(upstreams: &'a [Upstream], launch: Option<&'a AgentLaunch>) -> Vec<&'a str> {
    let given = upstreams
        .iter()
        .filter_map(|upstream| upstream.settings.service.as_ref());
    let tapped = launch.into_iter().flat_map(AgentLaunch::tapped_variables);
    let names = given
        .map(|service| &*service.name)
        .chain(tapped.map(|tapped| &*tapped.service));
    Vec::from_iter(IndexSet::<_>::from_iter(names))
}

/// Gives each service its name in the recording. An agent that `is_started` is named after its card
/// later, and one that is alone needs no name.
fn name_services(upstreams: &mut [Upstream], recording: &SharedRecording, is_started: bool) {
    let is_alone = upstreams.len() == 1;
    let is_name_taken = upstreams.iter().any(|other| other.name() == Some("agent"));
    let default_name = (!is_started && !is_alone && !is_name_taken).then_some("agent");
    for upstream in upstreams {
        let name = upstream.name().or(default_name);
        upstream.settings.service = name.map(|name| recording.service(name));
    }
}

/// Runs the command of `--start`. It is for the service that has no name, or else for the first.
async fn start_agent(
    launch: Option<AgentLaunch>,
    upstreams: &mut [Upstream],
    recording: &SharedRecording,
) -> Result<Option<StartedAgent>, Problem> {
    let Some(launch) = launch else {
        return Ok(None);
    };
    let index = index_of_unnamed(upstreams).unwrap_or(0);
    let names: Vec<_> = upstreams.iter().filter_map(Upstream::name).collect();
    let mut settings = upstreams[index].settings.clone();
    let agent = launch.start(&mut settings, recording, &names).await?;
    upstreams[index].settings = settings;
    Ok(Some(agent))
}

/// Starts the agent if there is one to start, and a server for each service. Their URLs are printed
/// once all of them listen.
async fn start_all(
    upstreams: &mut [Upstream],
    launch: Option<AgentLaunch>,
    recording: &SharedRecording,
    faults: &Faults,
) -> Result<(Option<StartedAgent>, Vec<Server>), Problem> {
    let mut servers = Vec::new();
    let mut notes = Vec::new();
    // An agent may call its services as it starts, and has a card only after that.
    for upstream in upstreams.iter() {
        if let Some(name) = upstream.name() {
            let relay = tap_relay(name, &upstream.settings, &mut notes);
            let proxy = faults.proxy(recording, relay, None);
            servers.push(upstream.serve(&proxy).await?);
        }
    }
    let agent = start_agent(launch, upstreams, recording).await?;
    if let Some(index) = index_of_unnamed(upstreams) {
        let upstream = &upstreams[index];
        let proxy = agent_proxy(&upstream.settings, recording, faults, &mut notes).await?;
        servers.insert(index, upstream.serve(&proxy).await?);
    }

    for (upstream, server) in upstreams.iter().zip(&servers) {
        announce_url(&announced(upstream, server));
    }
    let network = &faults.network;
    if network.is_poor() {
        notes.push(format!("the network is poor, with --seed {}", network.seed));
    }
    for text in &notes {
        note(text);
    }
    Ok((agent, servers))
}

fn index_of_unnamed(upstreams: &[Upstream]) -> Option<usize> {
    upstreams.iter().position(|other| other.named.is_none())
}

/// Returns what follows `listening on`. A credential in a service's URL is not printed.
fn announced(upstream: &Upstream, server: &Server) -> String {
    let Some((name, target)) = &upstream.named else {
        return server.url();
    };
    let mut url = target.through(&server.url());
    if target.address.has_credentials() {
        url = url.parse().map_or(server.url(), |url| mask_url(&url));
    }
    format!("{url} as {name}")
}

fn tap_relay(name: &str, given: &Settings, notes: &mut Vec<String>) -> Relay {
    if given.address.has_credentials() {
        notes.push(format!(
            "{name}: the credentials in its URL are not printed; its clients must send them as before"
        ));
    } else if given.credentials.are_given() {
        notes.push(format!(
            "{name}: a tap adds none of your credentials; its clients send their own"
        ));
    }
    Relay::tap(given.clone(), CallerName::default())
}

async fn agent_proxy(
    settings: &Settings,
    recording: &SharedRecording,
    faults: &Faults,
    notes: &mut Vec<String>,
) -> Result<Proxy, Problem> {
    let (relay, card) = Relay::open(settings.clone())
        .await
        .map_err(bad_credentials)?;
    let origin = relay.endpoint.origin().ascii_serialization();
    notes.push(format!("forwarding to {origin}"));
    let card = card
        .map_err(|records| notes.push(why_no_card(records)))
        .ok();
    if relay.has_credentials() {
        let warning =
            "your credentials replace the client's own, for any program that can reach the proxy";
        notes.push(warning.to_owned());
    }
    Ok(faults.proxy(recording, relay, card))
}

/// Explains the failed request for the card in one line.
fn why_no_card(records: Vec<Record>) -> String {
    let run = a2alab_check::judge(records, Default::default());
    match (run.error, run.http_status) {
        (Some(failure), _) => format!(
            "{}; clients get HTTP 502 until the agent answers",
            failure.message
        ),
        (_, Some(status @ 300..)) => {
            format!("no agent card found (HTTP {status}); calls pass all the same")
        }
        _ => "no agent card found; calls pass all the same".to_owned(),
    }
}
