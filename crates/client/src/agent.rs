//! An agent that has been found, and can be sent messages.

use std::sync::Arc;

use a2alab_wire::capture::Record;
use a2alab_wire::card::Card;
use a2alab_wire::protocol::Protocol;
use a2alab_wire::request::Outgoing;
use a2alab_wire::write::{Ids, Message};
use serde_json::{Map, Value};
use tokio::sync::watch;

use crate::credentials::HeaderError;
use crate::endpoint::{self, Endpoint};
use crate::http::Http;
use crate::recorder::{Recorder, Recording};
use crate::{Settings, discovery};

pub struct Agent {
    settings: Arc<Settings>,
    http: Http,
    /// An exchange that has to fall back updates it for the next.
    endpoint: watch::Sender<Endpoint>,
    pub card: Option<Card>,
    /// What the user should know about how the agent will be reached.
    pub notices: Vec<String>,
}

#[derive(Debug)]
pub enum ConnectError {
    Credentials(HeaderError),
    /// The request for the card, as an exchange.
    NoAnswer(Vec<Record>),
}

#[derive(Clone, Debug, Default)]
pub struct Prompt {
    pub text: String,
    pub ids: Ids,
    pub metadata: Map<String, Value>,
}

impl Agent {
    pub async fn connect(settings: Settings) -> Result<Self, ConnectError> {
        let settings = Arc::new(settings);
        let place = |card| settings.placed_credentials(card).map_err(ConnectError::Credentials);
        let http = Http::new(settings.clone(), place(None)?);
        let mut notices = Vec::new();
        let found = match discovery::find_card(&http, &settings).await {
            Ok(found) => Some(found),
            Err(miss) => {
                let answer = miss.answer().filter(|_| !discovery::is_card_url(&settings.address.0));
                let answer = answer.ok_or(ConnectError::NoAnswer(miss.records))?;
                notices.push(format!("no agent card found ({answer}), so the URL is tried as the endpoint"));
                None
            }
        };
        let (endpoint, choices) = endpoint::choose(&settings, found.as_ref());
        notices.extend(choices.iter().map(|notice| http.mask.text(notice)));
        let card = found.map(|found| found.card);
        let http = http.with_credentials(place(card.as_ref())?);
        Ok(Self { settings, http, endpoint: watch::Sender::new(endpoint), card, notices })
    }

    pub fn protocol(&self) -> Protocol {
        self.endpoint.borrow().protocol
    }

    /// `text` with our own credentials masked.
    pub fn masked(&self, text: &str) -> String {
        self.http.mask.text(text)
    }

    /// With any credential masked.
    pub fn url(&self) -> String {
        self.masked(&crate::mask::mask_url(&self.endpoint.borrow().url))
    }

    /// An agent with no card is given the benefit of the doubt.
    pub fn streams(&self) -> bool {
        self.settings.stream.unwrap_or_else(|| self.card.as_ref().is_none_or(Card::streams))
    }

    /// Starts the exchange on a task of its own, so that a slow consumer does not skew its times.
    pub fn send(&self, prompt: Prompt) -> Recording {
        let message = Message { id: uuid::Uuid::new_v4().to_string(), from_user: true, text: prompt.text };
        let outgoing =
            Outgoing { message, ids: prompt.ids, metadata: prompt.metadata, stream: self.streams() };
        Recorder::start(self.http.clone(), self.endpoint.clone(), outgoing, self.settings.timeout)
    }
}
