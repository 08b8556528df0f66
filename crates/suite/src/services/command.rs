//! Starts a service that is a command, and waits until it is ready.

use std::process::Command;
use std::time::{Duration, Instant};

use a2alab_client::fetch_text;
use a2alab_http::Settings;
use a2alab_wire::MIB;

use super::Place;
use super::process::{Process, read_log};
use crate::Plan;
use crate::file::{Ready, Service};
use crate::variables::Variables;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
pub const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// They would lead a program out of its temporary home.
const HOME_VARIABLES: [&str; 4] = [
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
];

pub async fn start(
    service: &Service,
    place: &Place,
    plan: &Plan,
    variables: &Variables,
) -> Result<Process, String> {
    let words = service
        .command
        .iter()
        .flatten()
        .map(|word| variables.fill(word))
        .collect::<Result<Vec<_>, _>>()?;
    let (program, arguments) = words.split_first().ok_or("the command is empty")?;
    let folder = plan.folder.join(
        service
            .cwd
            .as_ref()
            .map_or(Ok(String::new()), |cwd| variables.fill(cwd))?,
    );
    if !folder.is_dir() {
        return Err(format!("its folder {} does not exist", folder.display()));
    }
    // Whether a relative program starts from `cwd` would otherwise depend on the system.
    let mut command = Command::new(if program.contains(std::path::is_separator) {
        folder.join(program)
    } else {
        program.into()
    });
    command
        .args(arguments)
        .current_dir(&folder)
        .env("PORT", place.port.to_string());
    command
        .env("HOME", &place.home)
        .env("USERPROFILE", &place.home)
        .env("PYTHONUNBUFFERED", "1");
    HOME_VARIABLES
        .iter()
        .for_each(|name| _ = command.env_remove(name));
    for (name, value) in &service.env {
        command.env(name, variables.fill(value)?);
    }

    let logged_before = std::fs::metadata(&place.log).map_or(0, |log| log.len());
    let mut process = Process::start(command, &place.log).map_err(|error| match error.kind() {
        std::io::ErrorKind::NotFound if program.contains(' ') => {
            format!("there is no program \"{program}\": give each word as an item of the list")
        }
        _ => format!("cannot run \"{program}\": {error}"),
    })?;
    let (started, timeout) = (
        Instant::now(),
        service.ready.timeout.map_or(DEFAULT_TIMEOUT, |it| it.0),
    );
    loop {
        let is_ready = is_ready(&service.ready, place, logged_before).await;
        match process.exit_status() {
            Some(status) => return Err(format!("it ended before it was ready ({status})")),
            None if is_ready => return Ok(process),
            None if started.elapsed() > timeout => {
                return Err(format!(
                    "it was not ready after {}; it should listen on port {}",
                    a2alab_check::seconds(timeout),
                    place.port
                ));
            }
            None => tokio::time::sleep(POLL_INTERVAL).await,
        }
    }
}

async fn is_ready(Ready { http, log, .. }: &Ready, place: &Place, logged_before: u64) -> bool {
    if log.as_ref().is_some_and(|pattern| {
        !pattern
            .0
            .is_match(&read_log(&place.log, logged_before, MIB as u64))
    }) {
        return false;
    }
    match http
        .as_ref()
        .map(|path| format!("{}/{}", place.url(), path.trim_start_matches('/')).parse())
    {
        Some(Ok(address)) => fetch_text(Settings {
            timeout: Duration::from_secs(2),
            ..Settings::new(address)
        })
        .await
        .is_ok(),
        Some(Err(_)) => false,
        None => {
            log.is_some()
                || tokio::net::TcpStream::connect((super::HOST, place.port))
                    .await
                    .is_ok()
        }
    }
}
