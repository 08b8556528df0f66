//! Flags that give credentials, and say which certificates to trust.

use std::path::PathBuf;

use a2alab_client::api::bad_credentials;
use a2alab_http::{CredentialError, Credentials, OAuth, Tls};
use a2alab_runner::{Problem, file, parse_address};
use clap::Args;

// Values are parsed after clap, whose errors would quote them.
#[derive(Args)]
#[command(next_help_heading = "Credentials")]
pub struct CredentialArgs {
    /// Send this bearer token
    #[arg(
        long,
        visible_alias = "bearer",
        env = "A2ALAB_TOKEN",
        hide_env_values = true
    )]
    token: Option<String>,

    /// Send this API key where the card asks for it, or else as X-API-Key
    #[arg(
        long,
        value_name = "KEY",
        env = "A2ALAB_API_KEY",
        hide_env_values = true
    )]
    api_key: Option<String>,

    /// Use HTTP basic authentication
    #[arg(
        long,
        value_name = "USER:PASSWORD",
        visible_alias = "user",
        env = "A2ALAB_BASIC",
        hide_env_values = true
    )]
    basic: Option<String>,

    /// Send this header, written as 'Name: value' (repeatable)
    #[arg(short = 'H', long)]
    header: Vec<String>,

    /// Get OAuth 2 tokens as this client, and new ones as they expire
    #[arg(long, value_name = "ID", requires = "client_secret")]
    client_id: Option<String>,

    /// That client's secret
    #[arg(
        long,
        value_name = "SECRET",
        env = "A2ALAB_CLIENT_SECRET",
        hide_env_values = true
    )]
    client_secret: Option<String>,

    /// Get the tokens here [default: the card's, if it is on the agent's own origin]
    #[arg(long, value_name = "URL", requires = "client_id")]
    token_url: Option<String>,

    /// Ask for this scope (repeatable) [default: those that the card requires]
    #[arg(long, requires = "client_id")]
    scope: Vec<String>,

    /// Ask for tokens for this audience, as Auth0 requires
    #[arg(long, value_name = "NAME", requires = "client_id")]
    audience: Option<String>,

    /// Ask for tokens for this resource (repeatable)
    #[arg(long, value_name = "URI", requires = "client_id")]
    resource: Vec<String>,

    /// Show this client certificate: PEM, with its key unless --key is given
    #[arg(long, value_name = "FILE")]
    cert: Option<PathBuf>,

    /// The client certificate's private key: PEM, not encrypted
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,

    /// Also trust the certificate authorities in this PEM file
    #[arg(long, value_name = "FILE", visible_alias = "ca-cert")]
    cacert: Option<PathBuf>,

    /// Accept any TLS certificate
    #[arg(short = 'k', long)]
    insecure: bool,
}

impl CredentialArgs {
    pub fn credentials(&self) -> Result<Credentials, Problem> {
        let headers = self
            .header
            .iter()
            .map(|header| header.parse())
            .collect::<Result<_, CredentialError>>()
            .map_err(|error| {
                Problem::new(
                    format_args!("--header is not valid: {error}"),
                    "for example: -H 'X-Tenant: acme'",
                )
            })?;
        let token_url = self.token_url.as_deref().map(parse_address).transpose()?;
        let oauth = self.client_id.clone().zip(self.client_secret.clone());
        let credentials = Credentials {
            token: self.token.clone(),
            api_key: self.api_key.clone(),
            basic: self.basic.clone(),
            oauth: oauth.map(|(client_id, client_secret)| OAuth {
                client_id,
                client_secret,
                token_url,
                scopes: self.scope.clone(),
                audience: self.audience.clone(),
                resources: self.resource.clone(),
            }),
            headers,
            ..Credentials::default()
        };
        let pems = self
            .cert
            .iter()
            .chain(&self.key)
            .map(|path| file::text(path))
            .collect::<Result<Vec<_>, _>>()?;
        if pems.is_empty() {
            return Ok(credentials);
        }
        let pem = pems.join("\n");
        Ok(credentials
            .with_certificate(pem.as_bytes())
            .map_err(bad_credentials)?)
    }

    pub fn tls(&self) -> Result<Tls, Problem> {
        let tls = Tls::new(self.insecure);
        let Some(path) = &self.cacert else {
            return Ok(tls);
        };
        let pem = file::text(path)?;
        let trusting = tls.trusting(pem.as_bytes());
        Ok(trusting.ok_or_else(|| bad_credentials(CredentialError::Authority))?)
    }
}
