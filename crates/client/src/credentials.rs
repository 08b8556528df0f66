//! The user's credentials, and where in a request each one goes.

use std::fmt;
use std::str::FromStr;

use a2alab_wire::card::{Card, Scheme};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use percent_encoding::percent_decode_str;
use reqwest::header::{AUTHORIZATION, COOKIE, HeaderMap, HeaderName, HeaderValue};
use url::Url;

use crate::mask::names_a_credential;

#[derive(Clone, Default)]
pub struct Credentials {
    pub token: Option<String>,
    pub api_key: Option<String>,
    /// Any of them may be a credential, so all are treated as one on the way out.
    pub headers: Vec<Header>,
}

impl fmt::Debug for Credentials {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Credentials").finish_non_exhaustive()
    }
}

#[derive(Clone, Debug)]
pub struct Header {
    name: HeaderName,
    value: HeaderValue,
}

/// Never quotes the value, which may be a credential.
#[derive(Debug, thiserror::Error)]
pub enum HeaderError {
    #[error("a header is written as 'Name: value'")]
    Form,
    #[error("a header's name may hold only letters, digits and hyphens")]
    Name,
    #[error("a header or credential holds a line break or another control character")]
    Value,
}

impl FromStr for Header {
    type Err = HeaderError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, value) = text.split_once(':').ok_or(HeaderError::Form)?;
        Ok(Self { name: name.trim().parse().map_err(|_| HeaderError::Name)?, value: sensitive(value)? })
    }
}

fn sensitive(text: &str) -> Result<HeaderValue, HeaderError> {
    let mut value = HeaderValue::from_bytes(text.trim().as_bytes()).map_err(|_| HeaderError::Value)?;
    value.set_sensitive(true);
    Ok(value)
}

/// Credentials ready to be put on a request.
#[derive(Clone, Default)]
pub(crate) struct Placed {
    pub headers: HeaderMap,
    pub query: Option<(String, String)>,
    /// What must not be seen in a capture.
    pub secrets: Vec<String>,
}

impl Credentials {
    /// The URLs that the user gave may hold a password, or a key in their query. The card says where an API key goes.
    pub(crate) fn place(&self, named: &[&Url], card: Option<&Card>) -> Result<Placed, HeaderError> {
        let mut placed = Placed::default();
        placed.secrets.extend(
            named
                .iter()
                .flat_map(|url| url.query_pairs())
                .filter(|(name, _)| names_a_credential(name))
                .map(|(_, value)| value.into()),
        );
        for address in named.iter().filter(|url| !url.username().is_empty() || url.password().is_some()) {
            let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
            let password = decoded(address.password().unwrap_or_default());
            let encoded = BASE64.encode(format!("{}:{password}", decoded(address.username())));
            placed.headers.insert(AUTHORIZATION, sensitive(&format!("Basic {encoded}"))?);
            placed.secrets.extend([password, encoded]);
        }
        if let Some(token) = given(self.token.as_deref()) {
            let token = token.strip_prefix("Bearer ").unwrap_or(token);
            placed.headers.insert(AUTHORIZATION, sensitive(&format!("Bearer {token}"))?);
            placed.secrets.push(token.to_owned());
        }
        if let Some(key) = given(self.api_key.as_deref()) {
            placed.api_key(key, card)?;
        }
        self.headers.iter().for_each(|header| _ = placed.headers.remove(&header.name));
        for Header { name, value } in &self.headers {
            placed.headers.append(name, value.clone());
            if names_a_credential(name.as_str()) {
                placed.secrets.extend(secrets_in(name, &String::from_utf8_lossy(value.as_bytes())));
            }
        }
        Ok(placed)
    }
}

impl Placed {
    pub fn is_empty(&self) -> bool {
        self.headers.is_empty() && self.query.is_none()
    }

    fn api_key(&mut self, key: &str, card: Option<&Card>) -> Result<(), HeaderError> {
        let declared =
            card.map(Card::schemes).unwrap_or_default().into_iter().find_map(|scheme| match scheme {
                Scheme::ApiKey { location, name } => Some((location, name)),
                _ => None,
            });
        match declared {
            Some((location, name)) if location == "query" => self.query = Some((name, key.to_owned())),
            Some((location, name)) if location == "cookie" => {
                _ = self.headers.insert(COOKIE, sensitive(&format!("{name}={key}"))?)
            }
            // The name is the agent's text: it must not be able to redirect or reframe the request.
            declared => {
                let name = declared.and_then(|(_, name)| name.parse::<HeaderName>().ok());
                let name = name
                    .filter(|name| !matches!(name.as_str(), "host" | "content-length" | "transfer-encoding"));
                self.headers.insert(name.unwrap_or(HeaderName::from_static("x-api-key")), sensitive(key)?);
            }
        }
        self.secrets.push(key.to_owned());
        Ok(())
    }
}

/// An unset variable in a CI script gives an empty value, which means none.
fn given(value: Option<&str>) -> Option<&str> {
    value.map(str::trim).filter(|value| !value.is_empty())
}

fn secrets_in(name: &HeaderName, value: &str) -> Vec<String> {
    if name == COOKIE {
        value.split(';').filter_map(|cookie| Some(cookie.split_once('=')?.1.to_owned())).collect()
    } else {
        value.rsplit(' ').take(1).map(str::to_owned).collect()
    }
}
