//! Fetches an agent's card, and nothing else.

use std::sync::Arc;

use a2alab_wire::capture::Record;
use a2alab_wire::card::Card;
use url::Url;

use crate::credentials::HeaderError;
use crate::http::Http;
use crate::mask::mask_url;
use crate::{Settings, discovery};

pub struct ServedCard {
    pub card: Card,
    pub url: Url,
    /// With any credential masked.
    pub shown_url: String,
}

#[derive(Debug)]
pub enum CardError {
    Credentials(HeaderError),
    Missing {
        /// The request for the card, as an exchange.
        records: Vec<Record>,
        /// What came instead, if the server is up.
        answer: Option<String>,
    },
}

pub async fn fetch_card(settings: Settings) -> Result<ServedCard, CardError> {
    let settings = Arc::new(settings);
    let credentials = settings.placed_credentials(None).map_err(CardError::Credentials)?;
    let http = Http::new(settings.clone(), credentials);
    match discovery::find_card(&http, &settings).await {
        Ok(found) => {
            let shown_url = http.mask.text(&mask_url(&found.url));
            Ok(ServedCard { card: found.card, url: found.url, shown_url })
        }
        Err(miss) => Err(CardError::Missing { answer: miss.answer(), records: miss.records }),
    }
}
