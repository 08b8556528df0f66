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

use crate::Address;
use crate::client::Broken;

/// A token is replaced this long before it expires, or at half its life if that is shorter.
const MARGIN: Duration = Duration::from_secs(30);
const MAX_REPLY_SIZE: usize = a2alab_wire::MIB;
const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct OAuth {
    pub client_id: String,
    pub client_secret: String,
    /// By default the card's, if that is on the agent's own origin.
    pub token_url: Option<Address>,
    /// By default those that the card requires.
    pub scopes: Vec<String>,
}

pub struct TokenSource {
    pub url: Url,
    settings: OAuth,
    /// Locked while a token is being fetched, so that many streams share one request.
    token: Mutex<Option<Token>>,
}

struct Token {
    access: String,
    refresh: Option<RefreshToken>,
    good_until: Option<Instant>,
}

type Failure = RequestTokenError<io::Error, BasicErrorResponse>;

impl TokenSource {
    pub fn new(settings: OAuth, url: Url) -> Self {
        Self {
            url,
            settings,
            token: Mutex::default(),
        }
    }

    /// A token that is still good, and is not the `refused` one.
    pub async fn token(
        &self,
        client: &Client,
        mask: &Mask,
        refused: Option<&str>,
    ) -> Result<String, Broken> {
        let mut held = self.token.lock().await;
        let is_good = |token: &&Token| {
            Some(&*token.access) != refused
                && token.good_until.is_none_or(|until| Instant::now() < until)
        };
        if let Some(token) = held.as_ref().filter(is_good) {
            return Ok(token.access.clone());
        }
        let asked = Instant::now();
        let reply = self
            .fetch(client, held.take().and_then(|token| token.refresh))
            .await
            .map_err(|failure| Broken {
                how: if matches!(failure, Failure::Request(_)) {
                    Ending::Unreachable
                } else {
                    Ending::CredentialsRefused
                },
                detail: Some(mask.text(&self.explain(&failure))),
            })?;
        let (access, refresh) = (
            reply.access_token().secret().clone(),
            reply.refresh_token().cloned(),
        );
        std::iter::once(&access)
            .chain(refresh.iter().map(RefreshToken::secret))
            .for_each(|secret| mask.learn(secret));
        let good_until = reply
            .expires_in()
            .and_then(|life| asked.checked_add(life - MARGIN.min(life / 2)));
        Ok(held
            .insert(Token {
                access,
                refresh,
                good_until,
            })
            .access
            .clone())
    }

    async fn fetch(
        &self,
        client: &Client,
        refresh: Option<RefreshToken>,
    ) -> Result<BasicTokenResponse, Failure> {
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
            && let Ok(reply) = oauth
                .exchange_refresh_token(&refresh)
                .request_async(&http)
                .await
        {
            return Ok(reply);
        }
        let scopes = || scopes.iter().cloned().map(Scope::new);
        match oauth
            .exchange_client_credentials()
            .add_scopes(scopes())
            .request_async(&http)
            .await
        {
            // Every server must take HTTP Basic, but some take the secret only in the body.
            Err(Failure::ServerResponse(first))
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

    fn explain(&self, failure: &Failure) -> String {
        let cause = match failure {
            Failure::ServerResponse(refusal) => format!("answered {refusal}"),
            Failure::Request(error) => format!("cannot be reached: {error}"),
            // The body may hold a token.
            Failure::Parse(..) | Failure::Other(_) => {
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
            crate::client::causes(&error)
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
        http_body_util::BodyExt::collect(http_body_util::Limited::new(body, MAX_REPLY_SIZE)).await;
    Ok(HttpResponse::from_parts(
        head,
        with_numeric_life(&body.map_err(io::Error::other)?.to_bytes()),
    ))
}

/// Microsoft's servers write `expires_in` as a string.
fn with_numeric_life(body: &[u8]) -> Vec<u8> {
    let mut reply: Value = serde_json::from_slice(body).unwrap_or_default();
    let Some(life) = reply["expires_in"].as_str() else {
        return body.to_vec();
    };
    reply["expires_in"] = life.parse::<u64>().ok().into();
    reply.to_string().into_bytes()
}
