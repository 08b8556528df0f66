//! The services that the command line puts behind the proxy, and the port of each.

use a2alab_http::{ListenAddress, Server, Settings};
use a2alab_proxy::Proxy;
use a2alab_runner::{Problem, parse_address};
use a2alab_services::{TapTarget, is_service_name};
use a2alab_wire::url_host::is_local;

use crate::args::TargetArgs;

/// One argument: `AGENT` or `NAME=URL`.
pub struct Upstream {
    /// The name and URL of a `NAME=URL`.
    pub named: Option<(String, TapTarget)>,
    pub settings: Settings,
    pub listen: ListenAddress,
}

impl Upstream {
    /// Reads the arguments. The first listens at `first`, and each other on the next port.
    pub fn all(
        target: &TargetArgs,
        others: Vec<String>,
        first: &ListenAddress,
    ) -> Result<Vec<Self>, Problem> {
        let mut all = Vec::<Self>::new();
        for (word, offset) in target.words(others).iter().zip(0..) {
            let port = match first.port {
                0 => Some(0),
                port => port.checked_add(offset),
            };
            let port = port.ok_or_else(|| {
                Problem::new(
                    "there are too few ports above --port for each service to have one",
                    "choose a lower --port, or 0 for any free ones",
                )
            })?;
            let listen = ListenAddress {
                port,
                ..first.clone()
            };
            let upstream = Self::parse(word, target, listen)?;
            if all.iter().any(|earlier| earlier.name() == upstream.name()) {
                return Err(Problem::new(
                    match upstream.name() {
                        Some(name) => format!("two services are named {name}"),
                        None => "the agent is given twice".to_owned(),
                    },
                    "give each service a name of its own, as NAME=URL",
                ));
            }
            all.push(upstream);
        }
        refuse_what_cannot_work(&all)?;
        Ok(all)
    }

    fn parse(word: &str, flags: &TargetArgs, listen: ListenAddress) -> Result<Self, Problem> {
        // An `=` after any of these belongs to an address.
        let named = word
            .split_once('=')
            .filter(|(name, _)| !name.contains([':', '/', '?']));
        let Some((name, url)) = named else {
            return Ok(Self {
                named: None,
                settings: flags.settings_for(parse_address(word)?)?,
                listen,
            });
        };
        if !is_service_name(name) {
            return Err(Problem::new(
                "a service's name has only letters, digits, - and _",
                "give NAME=URL, as in model=http://localhost:9000/v1",
            ));
        }
        let target: TapTarget = url.parse().map_err(|error| {
            Problem::new(
                format_args!("the service {name} has no usable URL: {error}"),
                format_args!("give one, as in {name}=http://localhost:9000"),
            )
        })?;
        Ok(Self {
            settings: flags.settings_for(target.address.clone())?,
            named: Some((name.to_owned(), target)),
            listen,
        })
    }

    pub fn name(&self) -> Option<&str> {
        Some(&self.named.as_ref()?.0)
    }

    /// Serves `proxy` on this service's port.
    pub async fn serve(&self, proxy: &Proxy) -> Result<Server, Problem> {
        let at = &self.listen;
        let started = Server::start(at, proxy.router()).await;
        started.map_err(|error| Problem::cannot_listen(&at.host, at.port, &error))
    }

    /// Returns whether its requests would come to the proxy that listens at `listen`.
    fn leads_to(&self, listen: &ListenAddress) -> bool {
        self.settings.named_urls().any(|url| {
            (is_local(url) || url.host_str() == Some(&listen.host))
                && url.port_or_known_default() == Some(listen.port)
        })
    }
}

fn refuse_what_cannot_work(all: &[Upstream]) -> Result<(), Problem> {
    let has_an_agent = all.iter().any(|upstream| upstream.named.is_none());
    for upstream in all {
        let settings = &upstream.settings;
        if settings.version.is_some() || settings.binding.is_some() {
            return Err(Problem::new(
                "each client chooses its own version and binding",
                "leave out --a2a-version and --transport",
            ));
        }
        if settings.endpoint.is_some() && !has_an_agent {
            return Err(Problem::new(
                "--endpoint is for an agent that is given without a name",
                "leave it out: a tap forwards only to its own URL",
            ));
        }
        if let Some(other) = all.iter().find(|other| upstream.leads_to(&other.listen)) {
            let name = upstream.name().unwrap_or("the agent");
            let port = other.listen.port;
            return Err(Problem::new(
                format_args!("{name} is on port {port}, so the proxy would forward to itself"),
                "choose another --port, or 0 for any free one",
            ));
        }
    }
    Ok(())
}
