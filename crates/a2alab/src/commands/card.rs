//! The `card` command.

use std::path::Path;

use a2alab_check::card::CardReport;
use a2alab_check::card::signature::Keys;
use a2alab_check::{card, safe};
use a2alab_client::fetch_text;
use a2alab_http::{Credentials, Settings};
use a2alab_report::Format;
use a2alab_runner::{Exit, Problem, file, parse_address, signals};
use a2alab_wire::a2a::card::Card;
use clap::Args;
use url::Url;

use crate::args::{AgentArg, CardRuleArgs, ClientArgs, OutputArgs, only_for_a2a};
use crate::console::Console;
use crate::output::{Outputs, TextReport};
use crate::talk;
use crate::workflows::card::fetch_public_card;

/// Show an agent's card, and say what is wrong with it
#[derive(Args)]
#[command(after_help = "\
Examples:
  a2alab card 8000
  a2alab card agent-card.json --deny warnings -o card.sarif
  a2alab card https://agent.example.com --has streaming")]
#[command(mut_arg("a2a_version", |arg| arg.help("Ask for the card as a client of this version: 0.2, 0.3 or 1.0")))]
#[command(mut_arg("verbose", |arg| arg.help("Show in full any text or list that would be cut")))]
#[command(mut_arg("agent", |arg| arg.help("A URL, host:port, a port on localhost, or a file (- is standard input)")))]
#[command(mut_args(only_for_a2a))]
pub struct CardCommand {
    #[command(flatten)]
    agent: AgentArg,

    /// Only say whether the agent has this capability or extension: exit 0 if so, and 1 if not
    #[arg(long, value_name = "CAPABILITY")]
    has: Option<String>,

    /// Get the extended card, which the agent shows to callers with credentials
    #[arg(long)]
    extended: bool,

    /// Verify the card's signatures with this PEM public key, JWK or JWK set; exit 1 unless one
    /// holds
    #[arg(long, value_name = "FILE|URL", visible_alias = "jwks")]
    verify_with: Option<String>,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    rules: CardRuleArgs,

    #[command(flatten)]
    client: ClientArgs,
}

/// A card, and where it came from.
struct LoadedCard {
    card: Card,
    /// The path or URL as the report shows it.
    source: String,
    url: Option<Url>,
}

impl CardCommand {
    pub fn run(self) -> Result<Exit, Problem> {
        let given = self.agent.address()?;
        let path = file::is_file_argument(&given).then(|| Path::new(&given));
        let outputs = self.output.resolve()?;
        let keys = self
            .verify_with
            .as_deref()
            .map(|location| self.keys(location))
            .transpose()?;
        let loaded = match path {
            Some(_) if self.extended => {
                return Err(Problem::new(
                    "a file has no extended card",
                    "give the agent's address",
                ));
            }
            Some(path) => LoadedCard {
                card: file::card(path)?,
                source: given.clone(),
                url: None,
            },
            None => {
                let settings = self.client.settings(parse_address(&given)?)?;
                if self.extended {
                    fetch_extended(settings)?
                } else {
                    fetch_public(settings).map_err(|problem| match problem.exit {
                        // With --has, 1 would read as a plain "no".
                        Exit::Failed if self.has.is_some() => problem.with_exit(Exit::Usage),
                        _ => problem,
                    })?
                }
            }
        };
        self.report(loaded, keys.as_ref(), &outputs)
    }

    /// Writes the report on a card, or just the answer to `--has`.
    fn report(
        &self,
        loaded: LoadedCard,
        keys: Option<&Keys>,
        outputs: &Outputs,
    ) -> Result<Exit, Problem> {
        let has_capability = self
            .has
            .as_ref()
            .is_some_and(|name| card::has(&loaded.card, name));
        let mut report = CardReport::new(loaded.card, loaded.source, loaded.url.as_ref(), keys);
        report.apply_levels(&self.rules.options());
        let mut text = TextReport::Whole;
        if let Some(name) = &self.has
            && outputs.stdout == Format::Text
        {
            let answer = if has_capability { "yes" } else { "no" };
            let mut console = Console::stdout();
            console.write(&format!("{}: {answer}\n", safe::line(name)));
            console.finish()?;
            text = TextReport::Omitted;
        }
        let passes = if self.has.is_some() {
            has_capability && report.verified != Some(false)
        } else {
            report.passed()
        };
        let exit = Exit::passed_if(passes);
        Ok(outputs.conclude(report, exit, None, text))
    }

    /// Reads the keys of `--verify-with` from a file or a URL.
    fn keys(&self, location: &str) -> Result<Keys, Problem> {
        let help = "give a PEM public key, a JWK or a JWK set";
        let text = if location.starts_with("https://") || location.starts_with("http://") {
            // The agent's credentials are not for the key server.
            let settings = Settings {
                credentials: Credentials::default(),
                ..self.client.settings(parse_address(location)?)?
            };
            let fetch = async {
                fetch_text(settings).await.map_err(|cause| {
                    Problem::new(format_args!("cannot fetch the keys: {cause}"), help)
                })
            };
            signals::run_unless_interrupted(fetch)?
        } else {
            file::text(Path::new(location))?
        };
        Keys::parse(&text).map_err(|error| Problem::new(error, help).with_subject("--verify-with"))
    }
}

fn fetch_extended(settings: Settings) -> Result<LoadedCard, Problem> {
    let fetch = async {
        let agent = talk::connect(settings).await?;
        let json = agent.extended_card().await?.json().clone();
        let url = agent.client.url();
        Ok(LoadedCard {
            card: Card { json },
            source: format!("{url} (extended)"),
            url: url.parse().ok(),
        })
    };
    signals::run_unless_interrupted(fetch)
}

fn fetch_public(settings: Settings) -> Result<LoadedCard, Problem> {
    let fetch = async {
        let served = fetch_public_card(settings).await?;
        Ok(LoadedCard {
            card: served.card,
            source: served.shown_url,
            url: Some(served.url),
        })
    };
    signals::run_unless_interrupted(fetch)
}
