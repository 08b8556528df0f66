//! An agent's card, and what is wrong with it.

use a2alab_check::card;
use a2alab_check::card::CardReport;
use a2alab_wire::a2a::card::Card as WireCard;
use a2alab_wire::a2a::error_code::Code;
use a2alab_wire::a2a::request::{A2aRequest, HttpRequest};
use a2alab_wire::a2a::{Binding, Version};
use serde_json::Value;

use super::agent::Agent;
use super::error::{Error, ErrorKind};
use super::verdict::Severity;
use crate::recorder::Request;

/// An agent card of any version, however incomplete.
#[derive(Clone, Debug)]
pub struct Card {
    card: WireCard,
}

/// Something wrong with a [`Card`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CardFinding {
    /// The rule's id, such as `card-missing-field`.
    pub rule: String,
    /// How bad the finding is. An error makes the card invalid.
    pub severity: Severity,
    /// The place in the card, such as `skills[0].id`.
    pub field: String,
    /// What is wrong.
    pub message: String,
}

impl Agent {
    /// Returns the agent's card, or `None` if it serves none.
    pub fn card(&self) -> Option<Card> {
        self.client.card.clone().map(Card::new)
    }

    /// Fetches the fuller card that the agent shows to callers with credentials.
    pub async fn extended_card(&self) -> Result<Card, Error> {
        let unsupported =
            || Error::unsupported("the agent has no extended card", "leave out --extended");
        let variant = self.wire_protocol().a2a().ok_or_else(unsupported)?;
        let request = if variant.version == Version::V02 && variant.binding == Binding::JsonRpc {
            // This version has a plain route for it, and no JSON-RPC method.
            Request::Raw(HttpRequest::new(
                "GET",
                "../agent/authenticatedExtendedCard",
            ))
        } else {
            Request::A2a(A2aRequest::ExtendedCard)
        };
        let response = self.call(request).await?;
        if response.is_unsupported() || response.code() == Some(Code::ExtendedCardNotConfigured) {
            return Err(unsupported());
        }
        let json = response.error_for_refusal()?.json();
        let card = WireCard::new(json).ok_or_else(|| Error::unexpected_reply("a card"))?;
        Ok(Card::new(card))
    }
}

impl Card {
    fn new(card: WireCard) -> Self {
        Self { card }
    }

    /// Parses a card. Any JSON object is accepted, so that [`Self::findings`] can say what it
    /// lacks.
    pub fn parse(json: &str) -> Result<Self, Error> {
        let json = serde_json::from_str(json.trim_start_matches('\u{feff}'))
            .map(Value::Object)
            .map_err(|error| {
                Error::new(
                    ErrorKind::InvalidInput,
                    format_args!("this is no card: {error}"),
                    "a card is one JSON object",
                )
            })?;
        Ok(Self::new(WireCard { json }))
    }

    /// Returns the agent's name.
    pub fn name(&self) -> Option<&str> {
        self.card.name()
    }

    /// Returns whether the agent has a capability, such as `streaming`, or an extension, given by
    /// its URI.
    pub fn has(&self, capability: &str) -> bool {
        card::has(&self.card, capability)
    }

    /// Returns whether the card has what its own version of A2A requires. An invalid card may still
    /// be usable.
    pub fn is_valid(&self) -> bool {
        self.report().valid
    }

    /// Returns what is wrong with the card, errors first.
    pub fn findings(&self) -> Vec<CardFinding> {
        let findings = self.report().findings.into_iter();
        findings
            .map(|finding| CardFinding {
                rule: finding.rule.to_owned(),
                severity: Severity::from_internal(finding.severity),
                field: finding.field,
                message: finding.message,
            })
            .collect()
    }

    /// Returns the card as it was served.
    pub fn json(&self) -> &Value {
        &self.card.json
    }

    fn report(&self) -> CardReport {
        CardReport::new(self.card.clone(), String::new(), None, None)
    }
}
