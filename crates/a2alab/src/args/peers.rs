//! The `--peer` flag.

use std::fmt::Display;

use a2alab_agent::config::Name;
use a2alab_runner::Problem;

/// Splits each `NAME=AGENT` into a name and an address. clap does not do this, since its errors
/// would quote a credential in a URL.
pub fn peers(flags: &[String]) -> Result<Vec<(Name, &str)>, Problem> {
    let mut peers = Vec::new();
    for flag in flags {
        let (name, url) = flag
            .split_once('=')
            .ok_or_else(|| invalid_peer("it has no NAME="))?;
        let name = Name::try_from(name.to_owned()).map_err(invalid_peer)?;
        if peers.iter().any(|(earlier, _)| *earlier == name) {
            return Err(invalid_peer("two peers have the same name"));
        }
        peers.push((name, url));
    }
    Ok(peers)
}

fn invalid_peer(cause: impl Display) -> Problem {
    Problem::new(
        format_args!("--peer is wrong: {cause}"),
        "write --peer b=http://localhost:8001",
    )
}
