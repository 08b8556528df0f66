//! The `--peer` flag.

use a2alab_agent::config::Name;
use a2alab_runner::Problem;

/// Each name with its address. They are parsed after clap, whose errors would quote a credential in a URL.
pub fn peers(flags: &[String]) -> Result<Vec<(Name, &str)>, Problem> {
    let wrong = |cause| {
        Problem::new(
            format_args!("--peer is wrong: {cause}"),
            "write --peer b=http://localhost:8001",
        )
    };
    let mut peers = Vec::new();
    for flag in flags {
        let (name, url) = flag
            .split_once('=')
            .ok_or_else(|| wrong("it has no NAME="))?;
        let name = Name::try_from(name.to_owned()).map_err(wrong)?;
        if peers.iter().any(|(earlier, _)| *earlier == name) {
            return Err(wrong("two peers have the same name"));
        }
        peers.push((name, url));
    }
    Ok(peers)
}
