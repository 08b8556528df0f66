use a2alab_check::card;
use a2alab_check::card::CardReport;
use a2alab_wire::a2a::error_code::Code;
use a2alab_wire::a2a::request::{A2aRequest, HttpRequest};
use a2alab_wire::a2a::{A2aVariant, Binding, Version};
use serde_json::Value;

use super::tasks::unreadable;
use super::{Agent, Error, ErrorKind, Severity};
use crate::Request;

/// An agent card of any version, however incomplete.
#[derive(Clone, Debug)]
pub struct Card {
    card: a2alab_wire::a2a::card::Card,
}

/// Something wrong with a [`Card`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CardFinding {
    /// Such as `card-missing-field`.
    pub rule: String,
    /// An error makes the card invalid.
    pub severity: Severity,
    /// Where in the card, such as `skills[0].id`.
    pub field: String,
    /// What is wrong.
    pub message: String,
}

impl Agent {
    /// The fuller card that the agent shows to callers with credentials.
    pub async fn extended_card(&self) -> Result<Card, Error> {
        let unsupported =
            || Error::unsupported("the agent has no extended card", "leave out --extended");
        let request = match self.speech().a2a().ok_or_else(unsupported)? {
            A2aVariant {
                version: Version::V02,
                binding: Binding::JsonRpc,
            } => Request::Raw(HttpRequest::new(
                "GET",
                "../agent/authenticatedExtendedCard",
            )),
            _ => Request::A2a(A2aRequest::ExtendedCard),
        };
        let answered = self.call(request).await?;
        if answered.lacks_the_operation()
            || answered.code() == Some(Code::ExtendedCardNotConfigured)
        {
            return Err(unsupported());
        }
        a2alab_wire::a2a::card::Card::new(answered.succeeded()?.json())
            .map(Card::new)
            .ok_or_else(|| unreadable("a card"))
    }
}

impl Card {
    pub(super) fn new(card: a2alab_wire::a2a::card::Card) -> Self {
        Self { card }
    }

    /// Takes any JSON object, so that [`Self::findings`] can say what it lacks.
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
        Ok(Self::new(a2alab_wire::a2a::card::Card { json }))
    }

    /// The agent's name.
    pub fn name(&self) -> Option<&str> {
        self.card.name()
    }

    /// Whether the agent has a capability, such as `streaming`, or an extension, by its URI.
    pub fn has(&self, capability: &str) -> bool {
        card::has(&self.card, capability)
    }

    /// Whether it has what its own version of A2A requires. An invalid card may still be usable.
    pub fn is_valid(&self) -> bool {
        self.report().valid
    }

    /// Errors first.
    pub fn findings(&self) -> Vec<CardFinding> {
        let findings = self.report().findings.into_iter();
        findings
            .map(|it| CardFinding {
                rule: it.rule.to_owned(),
                severity: Severity::of(it.severity),
                field: it.field,
                message: it.message,
            })
            .collect()
    }

    /// As it was served.
    pub fn json(&self) -> &Value {
        &self.card.json
    }

    fn report(&self) -> CardReport {
        CardReport::new(self.card.clone(), String::new(), None, None)
    }
}
