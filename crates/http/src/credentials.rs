//! The user's credentials, and where in a request each one goes.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use a2alab_capture::mask::{mask_url, names_a_credential};
use a2alab_wire::a2a::card::Card;
use a2alab_wire::a2a::security::Scheme;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use percent_encoding::percent_decode_str;
use reqwest::Identity;
use reqwest::header::{AUTHORIZATION, COOKIE, HeaderMap, HeaderName, HeaderValue};
use url::Url;

use crate::oauth::{OAuth, TokenSource};

#[derive(Clone, Default)]
pub struct Credentials {
    pub token: Option<String>,
    pub api_key: Option<String>,
    /// `USER:PASSWORD`.
    pub basic: Option<String>,
    pub oauth: Option<OAuth>,
    pub identity: Option<Identity>,
    /// Any of them may be a credential, so all are treated as one on the way out.
    pub headers: Vec<Header>,
}

impl fmt::Debug for Credentials {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Credentials")
            .finish_non_exhaustive()
    }
}

#[derive(Clone, Debug)]
pub struct Header {
    name: HeaderName,
    value: HeaderValue,
}

/// Never quotes the value, which may be a credential.
#[derive(Debug, thiserror::Error)]
pub enum CredentialError {
    #[error("a header is written as 'Name: value'")]
    Form,
    #[error("a header's name may hold only letters, digits and hyphens")]
    Name,
    #[error("a header or credential holds a line break or another control character")]
    Value,
    #[error("the client certificate and its private key are not both there as PEM")]
    Identity,
    #[error("the file of authorities holds no PEM certificate")]
    Authority,
    #[error("the card names no token URL for OAuth client credentials")]
    NoTokenUrl,
    #[error("the card wants the client secret sent to {0}, which you did not name")]
    UnnamedTokenUrl(String),
}

impl CredentialError {
    pub fn help(&self) -> &'static str {
        match self {
            Self::Form | Self::Name | Self::Value => "check the values of --token and --api-key",
            Self::Identity => {
                "give both with --cert and --key; `openssl pkey` decrypts a key or converts one from DER"
            }
            Self::Authority => "`openssl x509 -inform der` converts one from DER",
            Self::NoTokenUrl => "give it with --token-url",
            Self::UnnamedTokenUrl(_) => "if you trust that address, give it with --token-url",
        }
    }
}

impl FromStr for Header {
    type Err = CredentialError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, value) = text.split_once(':').ok_or(CredentialError::Form)?;
        Ok(Self {
            name: name.trim().parse().map_err(|_| CredentialError::Name)?,
            value: sensitive(value)?,
        })
    }
}

pub fn sensitive(text: &str) -> Result<HeaderValue, CredentialError> {
    let mut value =
        HeaderValue::from_bytes(text.trim().as_bytes()).map_err(|_| CredentialError::Value)?;
    value.set_sensitive(true);
    Ok(value)
}

/// Credentials ready to be put on a request.
#[derive(Clone, Default)]
pub struct Placed {
    pub headers: HeaderMap,
    pub query: Option<(String, String)>,
    pub oauth: Option<Arc<TokenSource>>,
    pub identity: Option<Identity>,
    /// What must not be seen in a capture.
    pub secrets: Vec<String>,
}

impl Credentials {
    pub fn with_certificate(self, pem: &[u8]) -> Result<Self, CredentialError> {
        Ok(Self {
            identity: Some(Identity::from_pem(pem).map_err(|_| CredentialError::Identity)?),
            ..self
        })
    }

    pub fn are_given(&self) -> bool {
        let has_text = [&self.token, &self.api_key, &self.basic]
            .iter()
            .any(|it| given(it.as_deref()).is_some());
        has_text || self.oauth.is_some() || self.identity.is_some() || !self.headers.is_empty()
    }

    /// Only the headers that are no credentials.
    pub fn stripped(&self) -> Self {
        let headers = self
            .headers
            .iter()
            .filter(|header| !names_a_credential(header.name.as_str()));
        Self {
            headers: headers.cloned().collect(),
            ..Self::default()
        }
    }

    /// The URLs that the user gave may hold a password, or a key in their query. The card says where an API key goes.
    pub fn place(&self, named: &[&Url], card: Option<&Card>) -> Result<Placed, CredentialError> {
        let mut placed = Placed {
            identity: self.identity.clone(),
            ..Placed::default()
        };
        placed.secrets.extend(
            named
                .iter()
                .flat_map(|url| url.query_pairs())
                .filter(|(name, _)| names_a_credential(name))
                .map(|(_, value)| value.into()),
        );
        for address in named
            .iter()
            .filter(|url| !url.username().is_empty() || url.password().is_some())
        {
            let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
            placed.basic(&format!(
                "{}:{}",
                decoded(address.username()),
                decoded(address.password().unwrap_or_default())
            ))?;
        }
        if let Some(pair) = given(self.basic.as_deref()) {
            placed.basic(pair)?;
        }
        if let Some(oauth) = &self.oauth {
            placed.secrets.push(oauth.client_secret.clone());
            placed.oauth = Some(Arc::new(token_source(oauth.clone(), named, card)?));
        }
        if let Some(token) = given(self.token.as_deref()) {
            let token = token.strip_prefix("Bearer ").unwrap_or(token);
            placed
                .headers
                .insert(AUTHORIZATION, sensitive(&format!("Bearer {token}"))?);
            placed.secrets.push(token.to_owned());
        }
        if let Some(key) = given(self.api_key.as_deref()) {
            placed.api_key(key, card)?;
        }
        self.headers
            .iter()
            .for_each(|header| _ = placed.headers.remove(&header.name));
        for Header { name, value } in &self.headers {
            placed.headers.append(name, value.clone());
            if names_a_credential(name.as_str()) {
                placed
                    .secrets
                    .extend(secrets_in(name, &String::from_utf8_lossy(value.as_bytes())));
            }
        }
        Ok(placed)
    }
}

impl Placed {
    pub fn is_empty(&self) -> bool {
        self.secrets.is_empty() && self.headers.is_empty() && self.identity.is_none()
    }

    pub fn proves_identity(&self) -> bool {
        !self.secrets.is_empty() || self.identity.is_some()
    }

    fn basic(&mut self, pair: &str) -> Result<(), CredentialError> {
        let (user, password) = pair.split_once(':').unwrap_or((pair, ""));
        let encoded = BASE64.encode(format!("{user}:{password}"));
        self.headers
            .insert(AUTHORIZATION, sensitive(&format!("Basic {encoded}"))?);
        // Some services take an API key as the user, with no password.
        self.secrets.extend([
            if password.is_empty() { user } else { password }.to_owned(),
            encoded,
        ]);
        Ok(())
    }

    fn api_key(&mut self, key: &str, card: Option<&Card>) -> Result<(), CredentialError> {
        let declared = card
            .map(Card::schemes)
            .unwrap_or_default()
            .into_iter()
            .find_map(|declared| match declared.scheme {
                Scheme::ApiKey { location, name } => Some((location, name)),
                _ => None,
            });
        match declared {
            Some((location, name)) if location == "query" => {
                self.query = Some((name, key.to_owned()))
            }
            Some((location, name)) if location == "cookie" => {
                _ = self
                    .headers
                    .insert(COOKIE, sensitive(&format!("{name}={key}"))?)
            }
            // The name is the agent's text: it must not be able to redirect or reframe the request.
            declared => {
                let name = declared.and_then(|(_, name)| name.parse::<HeaderName>().ok());
                let name = name.filter(|name| {
                    !matches!(
                        name.as_str(),
                        "host" | "content-length" | "transfer-encoding"
                    )
                });
                self.headers.insert(
                    name.unwrap_or(HeaderName::from_static("x-api-key")),
                    sensitive(key)?,
                );
            }
        }
        self.secrets.push(key.to_owned());
        Ok(())
    }
}

/// The card fills in what the user left out, but cannot send the secret to another origin.
fn token_source(
    mut oauth: OAuth,
    named: &[&Url],
    card: Option<&Card>,
) -> Result<TokenSource, CredentialError> {
    let declared = card
        .map(Card::schemes)
        .unwrap_or_default()
        .into_iter()
        .filter_map(|declared| match declared.scheme {
            Scheme::OAuth { token_url } => Some((token_url, declared.scopes)),
            Scheme::OpenId => Some((None, declared.scopes)),
            _ => None,
        });
    let (listed, scopes) = declared
        .min_by_key(|(token_url, _)| token_url.is_none())
        .unwrap_or_default();
    if oauth.scopes.is_empty() {
        oauth.scopes = scopes;
    }
    let url = match (
        &oauth.token_url,
        listed.and_then(|listed| named.first()?.join(&listed).ok()),
    ) {
        (Some(given), _) => given.0.clone(),
        (None, Some(url)) if named.iter().any(|named| named.origin() == url.origin()) => url,
        (None, Some(url)) => return Err(CredentialError::UnnamedTokenUrl(mask_url(&url))),
        (None, None) => return Err(CredentialError::NoTokenUrl),
    };
    Ok(TokenSource::new(oauth, url))
}

/// An unset variable in a CI script gives an empty value, which means none.
fn given(value: Option<&str>) -> Option<&str> {
    value.map(str::trim).filter(|value| !value.is_empty())
}

pub fn secrets_in(name: &HeaderName, value: &str) -> Vec<String> {
    if name == COOKIE {
        value
            .split(';')
            .filter_map(|cookie| Some(cookie.split_once('=')?.1.to_owned()))
            .collect()
    } else {
        value.rsplit(' ').take(1).map(str::to_owned).collect()
    }
}
