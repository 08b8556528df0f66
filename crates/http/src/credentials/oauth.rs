//! OAuth 2 client credentials (RFC 6749 §4.4): gets a token, and a new one before it runs out.

use std::io;
use std::time::{Duration, Instant};

use a2alab_capture::Ending;
use a2alab_capture::mask::{Mask, mask_url};
use oauth2::basic::{BasicClient, BasicErrorResponse, BasicTokenResponse};
use oauth2::{
    AuthType, ClientId, ClientSecret, HttpRequest, HttpResponse, RefreshToken, RequestTokenError,
    Scope, TokenResponse, TokenUrl,
};
use reqwest::Client;
use serde_json::Value;
use tokio::sync::Mutex;
use url::Url;

use crate::address::Address;
use crate::error::{TransportError, causes};

/// A token is replaced this long before it expires, or at half its life if that is shorter.
const MARGIN: Duration = Duration::from_secs(30);
const MAX_RESPONSE_SIZE: usize = a2alab_wire::MIB;
const TIMEOUT: Duration = Duration::from_secs(10);

/// The user's settings for the client credentials flow.
#[derive(Clone)]
pub struct OAuth {
    pub client_id: String,
    pub client_secret: String,
    /// The token endpoint. By default it is the card's, if that is on the agent's own origin.
    pub token_url: Option<Address>,
    /// The scopes to ask for. By default they are those that the card requires.
    pub scopes: Vec<String>,
}

/// Fetches access tokens, and caches the current one.
pub struct TokenSource {
    pub url: Url,
    settings: OAuth,
    /// The cached token. It stays locked during a fetch, so that many streams share one request.
    token: Mutex<Option<Token>>,
}

struct Token {
    access: String,
    refresh: Option<RefreshToken>,
    good_until: Option<Instant>,
}

type TokenError = RequestTokenError<io::Error, BasicErrorResponse>;

impl TokenSource {
    pub fn new(settings: OAuth, url: Url) -> Self {
        Self {
            url,
            settings,
            token: Mutex::default(),
        }
    }

    /// Returns a token that is still good, and is not the `refused` one.
    pub async fn token(
        &self,
        client: &Client,
        mask: &Mask,
        refused: Option<&str>,
    ) -> Result<String, TransportError> {
        let mut cached = self.token.lock().await;
        if let Some(token) = &*cached
            && refused != Some(&token.access)
            && token.good_until.is_none_or(|until| Instant::now() < until)
        {
            return Ok(token.access.clone());
        }
        let asked_at = Instant::now();
        let refresh = cached.take().and_then(|token| token.refresh);
        let response = self.fetch(client, refresh).await.map_err(|failure| {
            let how = match failure {
                TokenError::Request(_) => Ending::Unreachable,
                _ => Ending::CredentialsRefused,
            };
            TransportError::new(how, mask.text(&self.explain(&failure)))
        })?;
        let access = response.access_token().secret().clone();
        mask.learn(&access);
        let refresh = response.refresh_token().cloned();
        if let Some(refresh) = &refresh {
            mask.learn(refresh.secret());
        }
        let good_until = response
            .expires_in()
            .and_then(|lifetime| asked_at.checked_add(lifetime - MARGIN.min(lifetime / 2)));
        *cached = Some(Token {
            access: access.clone(),
            refresh,
            good_until,
        });
        Ok(access)
    }

    async fn fetch(
        &self,
        client: &Client,
        refresh: Option<RefreshToken>,
    ) -> Result<BasicTokenResponse, TokenError> {
        let OAuth {
            client_id,
            client_secret,
            scopes,
            ..
        } = &self.settings;
        let oauth = BasicClient::new(ClientId::new(client_id.clone()))
            .set_client_secret(ClientSecret::new(client_secret.clone()))
            .set_token_uri(TokenUrl::from_url(self.url.clone()));
        let http = |request| post(client.clone(), request);
        if let Some(refresh) = refresh
            && let Ok(response) = oauth
                .exchange_refresh_token(&refresh)
                .request_async(&http)
                .await
        {
            return Ok(response);
        }
        let scopes = || scopes.iter().cloned().map(Scope::new);
        match oauth
            .exchange_client_credentials()
            .add_scopes(scopes())
            .request_async(&http)
            .await
        {
            // Every server must take HTTP Basic, but some take the secret only in the body.
            Err(TokenError::ServerResponse(first))
                if matches!(first.error().as_ref(), "invalid_client" | "invalid_request") =>
            {
                let oauth = oauth.set_auth_type(AuthType::RequestBody);
                oauth
                    .exchange_client_credentials()
                    .add_scopes(scopes())
                    .request_async(&http)
                    .await
            }
            outcome => outcome,
        }
    }

    fn explain(&self, failure: &TokenError) -> String {
        let cause = match failure {
            TokenError::ServerResponse(refusal) => format!("answered {refusal}"),
            TokenError::Request(error) => format!("cannot be reached: {error}"),
            // The body may hold a token.
            TokenError::Parse(..) | TokenError::Other(_) => {
                "sent neither a token nor an OAuth error".to_owned()
            }
        };
        let scopes = &self.settings.scopes;
        let asked = if scopes.is_empty() {
            "no scope".to_owned()
        } else {
            format!("the scopes {}", scopes.join(", "))
        };
        format!(
            "the token server {}, asked for {asked}, {cause}",
            mask_url(&self.url)
        )
    }
}

async fn post(client: Client, request: HttpRequest) -> io::Result<HttpResponse> {
    let root_cause = |error: reqwest::Error| {
        let error = error.without_url();
        io::Error::other(
            causes(&error)
                .last()
                .map(ToString::to_string)
                .unwrap_or_default(),
        )
    };
    let mut request: reqwest::Request = request.try_into().map_err(root_cause)?;
    *request.timeout_mut() = Some(TIMEOUT);
    let response = client.execute(request).await.map_err(root_cause)?;
    let (head, body) = oauth2::http::Response::from(response).into_parts();
    // None of these is a verdict on the credentials.
    if matches!(head.status.as_u16(), 300..400 | 404 | 405 | 429 | 500..) {
        return Err(io::Error::other(format!(
            "it answered HTTP {}",
            head.status
        )));
    }
    let body =
        http_body_util::BodyExt::collect(http_body_util::Limited::new(body, MAX_RESPONSE_SIZE))
            .await;
    Ok(HttpResponse::from_parts(
        head,
        with_numeric_expires_in(&body.map_err(io::Error::other)?.to_bytes()),
    ))
}

/// Turns `expires_in` into a number, since Microsoft's servers write it as a string.
fn with_numeric_expires_in(body: &[u8]) -> Vec<u8> {
    let mut response: Value = serde_json::from_slice(body).unwrap_or_default();
    let Some(seconds) = response["expires_in"].as_str() else {
        return body.to_vec();
    };
    response["expires_in"] = seconds.parse::<u64>().ok().into();
    response.to_string().into_bytes()
}
