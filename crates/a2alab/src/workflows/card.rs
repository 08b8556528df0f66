//! Fetches an agent's card.

use a2alab_capture::Record;
use a2alab_client::{CardError, ServedCard, fetch_card};
use a2alab_http::Settings;
use a2alab_runner::{Exit, Problem};

/// Fetches the agent's public card, or explains why there is none.
pub async fn fetch_public_card(settings: Settings) -> Result<ServedCard, Problem> {
    let address = settings.address.to_string();
    fetch_card(settings).await.map_err(|error| match error {
        CardError::Missing { records, answer } => missing_card(&address, records, answer),
        CardError::Credentials(error) => a2alab_client::api::bad_credentials(error).into(),
    })
}

/// Explains a failed card request from its `records`. `answer` describes the server's response, if
/// there was one.
fn missing_card(address: &str, records: Vec<Record>, answer: Option<String>) -> Problem {
    let problem = Problem::of_run(&a2alab_check::judge(records, Default::default()));
    let exit = problem.exit.max(Exit::Failed);
    let Some(answer) = answer else {
        return problem.with_exit(exit);
    };
    let help = match exit {
        Exit::CredentialsRefused => {
            "the card itself is guarded: pass a valid --token, --api-key or -H"
        }
        _ => {
            "serve a JSON card at /.well-known/agent-card.json, or give the card's own URL; Nova has none"
        }
    };
    Problem::new(format_args!("no agent card at {address}: {answer}"), help).with_exit(exit)
}
