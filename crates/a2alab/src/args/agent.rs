//! Flags that say how to reach an agent.

use std::time::Duration;

use a2alab_http::{Address, HttpVersion, Settings};
use a2alab_runner::{Problem, parse_address};
use a2alab_wire::a2a::{A2aVariant, Binding, Version};
use a2alab_wire::protocols::ChatProtocol;
use clap::Args;

use super::credentials::CredentialArgs;
use super::protocol::protocol_parser;
use super::values;

/// The flags of the HTTP client, which apply to any agent that a command talks to.
#[derive(Args)]
#[command(next_help_heading = "Connection")]
pub struct ClientArgs {
    /// Speak this version, whatever the card prefers: 0.2, 0.3 or 1.0
    #[arg(long, value_name = "VERSION")]
    a2a_version: Option<Version>,

    /// The address is an endpoint of this protocol, and no A2A agent
    #[arg(long, value_name = "NAME", value_parser = protocol_parser(), conflicts_with = "a2a_version")]
    protocol: Option<ChatProtocol>,

    /// The model to ask for, if that protocol is a model's API
    #[arg(long, value_name = "NAME", requires = "protocol")]
    model: Option<String>,

    /// Give up on an exchange after this long
    #[arg(long, value_name = "DURATION", value_parser = values::timeout, default_value = "300s")]
    timeout: Duration,

    /// Keep trying for this long while the agent is still starting
    #[arg(long, value_name = "DURATION", value_parser = values::duration)]
    wait: Option<Duration>,

    /// Use HTTP/2, without TLS too
    #[arg(long, conflicts_with = "http1")]
    http2: bool,

    /// Use HTTP/1.1 even if TLS offers HTTP/2
    #[arg(long)]
    http1: bool,

    #[command(flatten)]
    credentials: CredentialArgs,
}

impl ClientArgs {
    pub fn settings(&self, address: Address) -> Result<Settings, Problem> {
        Ok(Settings {
            version: self.a2a_version,
            protocol: self.protocol,
            model: self.model.clone(),
            credentials: self.credentials.credentials()?,
            http_version: match (self.http1, self.http2) {
                (true, _) => HttpVersion::Http1,
                (_, true) => HttpVersion::Http2,
                _ => HttpVersion::Negotiated,
            },
            tls: self.credentials.tls()?,
            timeout: self.timeout,
            wait: self.wait.unwrap_or_default(),
            ..Settings::new(address)
        })
    }
}

/// [`ClientArgs`], and the flags that override the card's endpoint and binding.
#[derive(Args)]
#[command(next_help_heading = "Connection")]
pub struct RouteArgs {
    /// Send messages here, whatever the card says
    ///
    /// Credentials go only to the agent's address and to this one.
    #[arg(long, value_name = "URL")]
    endpoint: Option<String>,

    /// Use this binding, whatever the card prefers: jsonrpc, rest or grpc
    #[arg(long, value_name = "BINDING", conflicts_with = "protocol")]
    transport: Option<Binding>,

    #[command(flatten)]
    client: ClientArgs,
}

impl RouteArgs {
    pub fn settings(&self, address: Address) -> Result<Settings, Problem> {
        let settings = self.client.settings(address)?;
        if let Some(version) = settings.version
            && let Some(binding) = self.transport
            && !(A2aVariant { version, binding }).is_spoken()
        {
            return Err(Problem::new(
                "gRPC is spoken only in A2A 1.0",
                "leave out --a2a-version or --transport",
            ));
        }
        Ok(Settings {
            // It is not parsed by clap, whose errors would quote any credential in it.
            endpoint: self.endpoint.as_deref().map(parse_address).transpose()?,
            binding: self.transport,
            ..settings
        })
    }
}

/// [`RouteArgs`], and the flags that choose whether to stream, for a command that judges streams.
#[derive(Args)]
#[command(next_help_heading = "Connection")]
pub struct ConnectionArgs {
    /// Ask for a stream even if the card does not offer one
    #[arg(long, overrides_with = "no_stream")]
    stream: bool,

    /// Make a blocking send even if the agent streams
    #[arg(long)]
    no_stream: bool,

    #[command(flatten)]
    route: RouteArgs,
}

impl ConnectionArgs {
    pub fn has_endpoint(&self) -> bool {
        self.route.endpoint.is_some()
    }

    pub fn settings(&self, address: Address) -> Result<Settings, Problem> {
        let stream = if self.stream {
            Some(true)
        } else if self.no_stream {
            Some(false)
        } else {
            None
        };
        Ok(Settings {
            stream,
            ..self.route.settings(address)?
        })
    }
}
