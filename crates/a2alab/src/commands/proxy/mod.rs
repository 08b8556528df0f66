//! The `proxy` command.

mod network;
mod printer;
mod reporter;

use std::path::PathBuf;

use a2alab_capture::Record;
use a2alab_client::api::bad_credentials;
use a2alab_http::Settings;
use a2alab_proxy::Relay;
use a2alab_runner::{Exit, Problem, file, signals};
use a2alab_wire::url_host::is_local;
use clap::Args;
use network::NetworkArgs;
use reporter::CallReporter;
use url::Url;

use crate::args::{ListenArgs, TargetArgs, VerdictArgs};
use crate::console::{Console, note};

/// Sit between any client and an agent, and judge both
///
/// Give the client the proxy's URL in place of the agent's. Each chunk is forwarded at once and
/// unchanged, on JSON-RPC and HTTP+JSON, and the card is rewritten so that the client stays on the
/// proxy. Findings are printed as they happen. Once it is ready it prints `listening on URL`.
#[derive(Args)]
#[command(
    after_help = "\
Examples:
  a2alab proxy 8000 --save captures
  a2alab proxy https://agent.example.com --port 9000 -v
  a2alab proxy 8000 --delay 50ms..2s --recut 1..64 --drop-after 0..4KiB --drop-rate 0.2 --seed 7

Then `a2alab check captures` gives the same verdicts in any format.",
    mut_arg("a2a_version", |flag| flag.hide(true)),
    mut_arg("transport", |flag| flag.hide(true)),
    mut_arg("timeout", |flag| flag.help("Answer 504 if the agent has not begun its reply after this long")),
    mut_arg("endpoint", |flag| flag.help("Forward calls to this host, and ask AGENT only for the card").long_help(None)),
    mut_arg("clients", |flag| flag.requires("verbose")),
)]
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

    #[command(flatten)]
    network: NetworkArgs,

    #[command(flatten)]
    verdict: VerdictArgs,
}

impl ProxyCommand {
    pub fn run(self) -> Result<Exit, Problem> {
        let settings = self.target.settings()?;
        self.refuse_what_cannot_work(&settings)?;
        let options = self.verdict.options(false)?;
        if let Some(folder) = &self.save {
            file::prepare_folder(folder)?;
        }
        let network = self.network.network();

        signals::serve(async |interrupt| {
            let (relay, card) = tokio::select! {
                opened = Relay::open(settings) => opened.map_err(bad_credentials)?,
                () = interrupt.wait() => return Ok(Exit::Passed),
            };
            let mut notes = vec![format!(
                "forwarding to {}",
                relay.endpoint.origin().ascii_serialization()
            )];
            let card = match card {
                Ok(card) => Some(card),
                Err(records) => {
                    notes.push(why_no_card(records));
                    None
                }
            };
            if relay.has_credentials() {
                let warning = "your credentials replace the client's own, for any program that can reach the proxy";
                notes.push(warning.to_owned());
            }
            if network.is_poor() {
                notes.push(format!("the network is poor, with --seed {}", network.seed));
            }

            let (proxy, record_loop) = a2alab_proxy::Proxy::new(relay, card, network);
            let server = self.listen.start(proxy.router()).await?;
            for text in &notes {
                note(text);
            }

            let mut reporter =
                CallReporter::new(options, self.save, Console::stdout().view(self.verbose));
            let recording = tokio::task::spawn_blocking(move || {
                record_loop.run(&mut reporter);
                reporter.finish();
            });
            interrupt.wait().await;
            proxy.stop();
            drop(server);
            _ = recording.await;
            Ok(Exit::Passed)
        })
    }

    fn refuse_what_cannot_work(&self, settings: &Settings) -> Result<(), Problem> {
        if settings.version.is_some() || settings.binding.is_some() {
            let help = "leave out --a2a-version and --transport";
            return Err(Problem::new(
                "each client chooses its own version and binding",
                help,
            ));
        }
        let is_the_proxy = |url: Url| {
            (is_local(&url) || url.host_str() == Some(&self.listen.host))
                && url.port_or_known_default() == Some(self.listen.port)
        };
        let named = std::iter::once(&settings.address).chain(&settings.endpoint);
        let mut urls = named.filter_map(|address| address.to_string().parse().ok());
        if urls.any(is_the_proxy) {
            return Err(Problem::new(
                format_args!(
                    "the agent is on port {}, so the proxy would forward to itself",
                    self.listen.port
                ),
                "choose another --port, or 0 for any free one",
            ));
        }
        Ok(())
    }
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
