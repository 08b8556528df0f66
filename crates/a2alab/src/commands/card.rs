use std::path::Path;

use a2alab_capture::Record;
use a2alab_check::card::CardReport;
use a2alab_check::card::signature::Keys;
use a2alab_check::{card, safe};
use a2alab_client::{CardError, ServedCard, fetch_card, fetch_text};
use a2alab_http::{Credentials, Settings};
use a2alab_report::Format;
use a2alab_runner::{Exit, Problem, file, parse_address, signals};
use clap::Args;

use crate::args::{AgentArg, PlainOutputArgs, ReachArgs};
use crate::console::{Console, print_problem};
use crate::talk;

/// Show an agent's card, and say what is wrong with it
#[derive(Args)]
#[command(after_help = "\
Examples:
  a2alab card 8000
  a2alab card agent-card.json -o json
  a2alab card https://agent.example.com --has streaming")]
#[command(mut_arg("a2a_version", |arg| arg.help("Ask for the card as a client of this version: 0.2, 0.3 or 1.0")))]
#[command(mut_arg("agent", |arg| arg.help("A URL, host:port, a port on localhost, or a file (- is standard input)")))]
pub struct Card {
    #[command(flatten)]
    agent: AgentArg,

    /// Only say whether the agent has this capability or extension: exit 0 if so, and 1 if not
    #[arg(long, value_name = "CAPABILITY")]
    has: Option<String>,

    /// Get the extended card, which the agent shows to callers with credentials
    #[arg(long)]
    extended: bool,

    /// Verify the card's signatures with this PEM public key, JWK or JWK set; exit 1 unless one holds
    #[arg(long, value_name = "FILE|URL", visible_alias = "jwks")]
    verify_with: Option<String>,

    #[command(flatten)]
    output: PlainOutputArgs,

    #[command(flatten)]
    reach: ReachArgs,
}

impl Card {
    pub fn run(self) -> Result<Exit, Problem> {
        let given = self.agent.alone()?;
        let path = file::is_meant(&given).then(|| Path::new(&given));
        let outputs = self.output.sparing(path)?;
        let keys = self
            .verify_with
            .as_deref()
            .map(|place| self.keys(place))
            .transpose()?;
        let (card, source, url) = match path {
            Some(_) if self.extended => {
                return Err(Problem::new(
                    "a file has no extended card",
                    "give the agent's address",
                ));
            }
            None if self.extended => extended(self.reach.settings(parse_address(&given)?)?)?,
            Some(path) => (file::card(path)?, given.clone(), None),
            None => match fetch(&self.reach, &given)? {
                Ok(ServedCard {
                    card,
                    url,
                    shown_url,
                }) => (card, shown_url, Some(url)),
                // With --has, 1 would read as a plain "no".
                Err(Exit::Failed) if self.has.is_some() => return Ok(Exit::Usage),
                Err(exit) => return Ok(exit),
            },
        };
        let asked = self.has.map(|name| (card::has(&card, &name), name));
        let report = CardReport::new(card, source, url.as_ref(), keys.as_ref());
        match &asked {
            Some((has, name)) if outputs.stdout == Format::Text => {
                let mut console = Console::stdout();
                console.write(&format!(
                    "{}: {}\n",
                    safe::line(name),
                    if *has { "yes" } else { "no" }
                ));
                outputs.write_files(&report).and(console.finish())?;
            }
            _ => outputs.write(&report)?,
        }
        let passes = asked.map_or(report.valid, |(has, _)| has) && report.verified != Some(false);
        Ok(if passes { Exit::Passed } else { Exit::Failed })
    }

    fn keys(&self, place: &str) -> Result<Keys, Problem> {
        let help = "give a PEM public key, a JWK or a JWK set";
        let text = if place.starts_with("https://") || place.starts_with("http://") {
            // The agent's credentials are not for the key server.
            let settings = Settings {
                credentials: Credentials::default(),
                ..self.reach.settings(parse_address(place)?)?
            };
            let fetch = async {
                fetch_text(settings).await.map_err(|cause| {
                    Problem::new(format_args!("cannot fetch the keys: {cause}"), help)
                })
            };
            signals::block_on(1, async |interrupt| interrupt.unless(fetch).await)?
        } else {
            file::text(Path::new(place))?
        };
        Keys::parse(&text).map_err(|error| Problem::new(error, help).about("--verify-with"))
    }
}

fn extended(
    settings: Settings,
) -> Result<(a2alab_wire::a2a::card::Card, String, Option<url::Url>), Problem> {
    signals::block_on(1, async |interrupt| {
        let fetch = async {
            let agent = talk::connect(settings).await?;
            let (json, source) = (
                agent.extended_card().await?.json().clone(),
                agent.client.url(),
            );
            Ok((
                a2alab_wire::a2a::card::Card { json },
                format!("{source} (extended)"),
                source.parse().ok(),
            ))
        };
        interrupt.unless(fetch).await
    })
}

/// If there is no card, says why and gives the exit code.
fn fetch(reach: &ReachArgs, address: &str) -> Result<Result<ServedCard, Exit>, Problem> {
    let settings = reach.settings(parse_address(address)?)?;
    signals::block_on(1, async |interrupt| {
        tokio::select! {
            () = interrupt.wait() => Ok(Err(Exit::Interrupted)),
            found = find(settings) => Ok(found.inspect_err(print_problem).map_err(|problem| problem.exit)),
        }
    })
}

pub async fn find(settings: Settings) -> Result<ServedCard, Problem> {
    let address = settings.address.to_string();
    fetch_card(settings).await.map_err(|error| match error {
        CardError::Missing { records, answer } => explain_miss(&address, records, answer),
        CardError::Credentials(error) => a2alab_client::api::bad_credentials(error).into(),
    })
}

fn explain_miss(address: &str, records: Vec<Record>, answer: Option<String>) -> Problem {
    let missed = Problem::of_run(&a2alab_check::judge(records, Default::default()));
    let exit = missed.exit.max(Exit::Failed);
    let Some(answer) = answer else {
        return missed.exiting(exit);
    };
    let help = match exit {
        Exit::CredentialsRefused => {
            "the card itself is guarded: pass a valid --token, --api-key or -H"
        }
        _ => {
            "serve a JSON card at /.well-known/agent-card.json, or give the card's own URL; Nova has none"
        }
    };
    Problem::new(format_args!("no agent card at {address}: {answer}"), help).exiting(exit)
}
