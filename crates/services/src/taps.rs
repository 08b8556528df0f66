//! Opens taps for the programs that a2alab starts.

use std::process::Command;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use a2alab_http::address::AddressError;
use a2alab_http::intercept::Interceptor;
use a2alab_http::{Address, ListenAddress, Server, Settings};
use a2alab_proxy::{CallerName, Network, Proxy, Relay, SharedRecording};
use a2alab_runner::Problem;
use url::Position;

const TAP_HOST: &str = "127.0.0.1";

/// The URL that a tap stands in for.
#[derive(Clone, Debug)]
pub struct TapTarget {
    pub address: Address,
    /// It was written with no path. A program that appends `/v1` relies on that.
    is_bare: bool,
}

impl FromStr for TapTarget {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let address: Address = text.parse()?;
        let is_bare = &address.0[Position::BeforePath..] == "/" && !text.trim().ends_with('/');
        Ok(Self { address, is_bare })
    }
}

impl TapTarget {
    /// Returns the URL that replaces this one. Only its scheme, host and port differ, so it holds
    /// any credential that this one does.
    pub fn through(&self, tap_url: &str) -> String {
        let url = &self.address.0;
        let user = &url[Position::BeforeUsername..Position::BeforeHost];
        let host = tap_url.trim_start_matches("http://");
        format!("http://{user}{host}{}", self.rest())
    }

    /// Returns the target's own URL, written in full.
    pub fn url(&self) -> String {
        format!("{}{}", &self.address.0[..Position::BeforePath], self.rest())
    }

    /// Returns the path and the query.
    pub fn rest(&self) -> &str {
        if self.is_bare {
            ""
        } else {
            &self.address.0[Position::BeforePath..]
        }
    }
}

/// Taps on free ports of this machine. Dropping this closes them.
pub struct Taps {
    recording: SharedRecording,
    /// How targets are reached, apart from their addresses.
    reach: Settings,
    keeps_grpc: bool,
    open: Vec<(Proxy, Server)>,
}

impl Taps {
    /// Of the `agent`'s settings, the taps share only whom to trust and what to mask.
    pub fn new(recording: &SharedRecording, agent: &Settings) -> Self {
        let mut reach = Settings {
            tls: agent.tls.clone(),
            // The caller's own timeout must be the one that runs out.
            timeout: Duration::MAX,
            ..Settings::new(agent.address.clone())
        };
        reach.credentials.known_to_agent = agent.credentials.secrets();
        let known_to_agent = agent.credentials.known_to_agent.iter().cloned();
        reach.credentials.known_to_agent.extend(known_to_agent);
        Self {
            recording: recording.clone(),
            reach,
            keeps_grpc: false,
            open: Vec::new(),
        }
    }

    /// Leaves gRPC in the services' cards, so that a caller that needs it works, though unseen.
    pub fn keeping_grpc(self) -> Self {
        Self {
            keeps_grpc: true,
            ..self
        }
    }

    /// Opens a tap for the calls of `caller` to the service `name`, and returns its bare URL.
    ///
    /// With `interceptors`, cards lose their gRPC interfaces, since no call may go around those.
    pub async fn open(
        &mut self,
        name: &str,
        target: &TapTarget,
        caller: CallerName,
        interceptors: Vec<Arc<dyn Interceptor>>,
    ) -> Result<String, Problem> {
        let settings = Settings {
            address: target.address.clone(),
            service: Some(self.recording.service(name)),
            ..self.reach.clone()
        };
        let mut relay = Relay::tap(settings, caller);
        relay.keeps_grpc = self.keeps_grpc && interceptors.is_empty();
        relay.interceptors = interceptors;
        let proxy = Proxy::new(&self.recording, relay, None, Network::default());
        let server = Server::start(&ListenAddress::new(TAP_HOST, 0), proxy.router())
            .await
            .map_err(|error| Problem::cannot_listen(TAP_HOST, 0, &error))?;
        let url = server.url();
        self.open.push((proxy, server));
        Ok(url)
    }

    /// Returns whether one of the taps listens on this port.
    pub(crate) fn has_port(&self, port: u16) -> bool {
        let ending = format!(":{port}");
        self.open
            .iter()
            .any(|(_, server)| server.url().ends_with(&ending))
    }

    pub fn have_had_a_call(&self) -> bool {
        self.open.iter().any(|(proxy, _)| proxy.has_had_a_call())
    }
}

/// Keeps a proxy that the environment names from getting the requests that are meant for a tap.
pub fn bypass_proxy(command: &mut Command) {
    let value_of = |name: &str| {
        let spellings = [name.to_ascii_lowercase(), name.to_owned()];
        spellings
            .iter()
            .find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
    };
    if value_of("HTTP_PROXY").or(value_of("ALL_PROXY")).is_none() {
        return;
    }
    let hosts = match value_of("NO_PROXY") {
        Some(hosts) if hosts == "*" => return,
        Some(hosts) => format!("{hosts},{TAP_HOST}"),
        None => TAP_HOST.to_owned(),
    };
    command.env("NO_PROXY", &hosts).env("no_proxy", &hosts);
}

#[test]
fn a_tap_changes_only_the_origin_of_a_url() {
    for (target, expected) in [
        ("https://models.example", "http://127.0.0.1:9"),
        ("https://models.example/", "http://127.0.0.1:9/"),
        ("8000/v1", "http://127.0.0.1:9/v1"),
        (
            "http://u:p@a/mcp/?key=k",
            "http://u:p@127.0.0.1:9/mcp/?key=k",
        ),
    ] {
        let target: TapTarget = target.parse().unwrap();
        assert_eq!(target.through("http://127.0.0.1:9"), expected);
    }
}
