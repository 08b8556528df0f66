//! Fetches an agent's card, or the keys that it is signed with.

use std::sync::Arc;

use a2alab_capture::Record;
use a2alab_capture::mask::mask_url;
use a2alab_http::Settings;
use a2alab_http::client::{DownloadError, HttpClient};
use a2alab_http::credentials::{CredentialError, ResolvedCredentials};
use a2alab_wire::a2a::card::Card;
use url::Url;

use crate::discovery;

/// A card, and the URL at which it was found.
pub struct ServedCard {
    pub card: Card,
    pub url: Url,
    /// The URL with any credential masked.
    pub shown_url: String,
}

/// Why there is no card.
#[derive(Debug)]
pub enum CardError {
    Credentials(CredentialError),
    Missing {
        /// The request for the card, as an exchange.
        records: Vec<Record>,
        /// What came instead, if the server is up.
        answer: Option<String>,
    },
}

/// Looks for the agent's card in the usual places.
pub async fn fetch_card(settings: Settings) -> Result<ServedCard, CardError> {
    let settings = Arc::new(settings);
    let (http, found) = discovery::find_card(&settings)
        .await
        .map_err(CardError::Credentials)?;
    match found {
        Ok(found) => {
            let shown_url = http.mask.text(&mask_url(&found.url));
            Ok(ServedCard {
                card: found.card,
                url: found.url,
                shown_url,
            })
        }
        Err(miss) => Err(CardError::Missing {
            answer: miss.answer(),
            records: miss.records,
        }),
    }
}

/// Fetches the text at the address itself, with no credentials.
pub async fn fetch_text(settings: Settings) -> Result<String, DownloadError> {
    let url = settings.address.0.clone();
    let body = HttpClient::new(Arc::new(settings), ResolvedCredentials::default())
        .get(url, a2alab_wire::a2a::card::MAX_CARD_SIZE)
        .await?;
    Ok(encoding_rs::UTF_8.decode(&body).0.into_owned())
}
