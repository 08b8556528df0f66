//! The table of the fields that a card has in each version of A2A.

use std::ops::RangeInclusive;

use CardVersion::{Early02, V01, V02, V03, V10};
use FieldType::{AnyObject, Boolean, List, Map, Object, OneOf, Tagged, Text, Wrapped};

/// The versions of A2A whose cards differ from each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CardVersion {
    V01,
    /// Versions 0.2.0 to 0.2.4, in which a card did not state its version.
    Early02,
    V02,
    V03,
    V10,
}

impl CardVersion {
    pub fn name(self) -> &'static str {
        match self {
            V01 => "0.1",
            Early02 | V02 => "0.2",
            V03 => "0.3",
            V10 => "1.0",
        }
    }
}

/// The JSON type that a field must have.
pub enum FieldType {
    Text,
    OneOf(&'static [&'static str]),
    Boolean,
    List(&'static FieldType),
    Map(&'static FieldType),
    Object(&'static [Field]),
    AnyObject,
    /// An object whose `type` names one of these variants, which gives its other fields.
    Tagged(&'static [Field]),
    /// An object with one of these variants as a key. The tagged form may stand beside it, for
    /// older clients.
    Wrapped(&'static [Field]),
}

/// One field of an object in a card.
pub struct Field {
    pub name: &'static str,
    pub field_type: FieldType,
    /// The versions that define the field.
    pub known: RangeInclusive<CardVersion>,
    /// The versions that require the field.
    pub required: Option<RangeInclusive<CardVersion>>,
}

const fn optional(name: &'static str, field_type: FieldType) -> Field {
    Field {
        name,
        field_type,
        known: V01..=V10,
        required: None,
    }
}

const fn required(name: &'static str, field_type: FieldType) -> Field {
    optional(name, field_type).required_in(V01..=V10)
}

impl Field {
    pub fn is_known_in(&self, version: CardVersion) -> bool {
        self.known.contains(&version)
    }

    pub fn is_required_in(&self, version: CardVersion) -> bool {
        self.required
            .as_ref()
            .is_some_and(|versions| versions.contains(&version))
    }

    const fn known_in(self, known: RangeInclusive<CardVersion>) -> Self {
        Self { known, ..self }
    }

    const fn required_in(self, versions: RangeInclusive<CardVersion>) -> Self {
        Self {
            required: Some(versions),
            ..self
        }
    }
}

const TEXTS: FieldType = List(&Text);

/// The type of a whole card.
pub const CARD: FieldType = Object(&[
    required("name", Text),
    optional("description", Text).required_in(Early02..=V10),
    required("version", Text),
    required("protocolVersion", Text).known_in(V02..=V03),
    required("url", Text).known_in(V01..=V03),
    optional("preferredTransport", Text).known_in(Early02..=V03),
    optional("additionalInterfaces", List(&INTERFACE)).known_in(Early02..=V03),
    required("supportedInterfaces", List(&INTERFACE)).known_in(V10..=V10),
    optional("provider", PROVIDER),
    optional("documentationUrl", Text),
    optional("iconUrl", Text).known_in(Early02..=V10),
    required("capabilities", CAPABILITIES),
    optional("supportsAuthenticatedExtendedCard", Boolean).known_in(Early02..=V03),
    optional("authentication", AUTHENTICATION).known_in(V01..=V01),
    optional("securitySchemes", Map(&TAGGED_SCHEME)).known_in(Early02..=V03),
    optional("securitySchemes", Map(&WRAPPED_SCHEME)).known_in(V10..=V10),
    optional("security", SECURITY).known_in(Early02..=V03),
    optional("securityRequirements", REQUIREMENTS).known_in(V10..=V10),
    optional("defaultInputModes", TEXTS).required_in(Early02..=V10),
    optional("defaultOutputModes", TEXTS).required_in(Early02..=V10),
    required("skills", List(&SKILL)),
    optional("signatures", List(&SIGNATURE)).known_in(V03..=V10),
]);

const INTERFACE: FieldType = Object(&[
    required("url", Text),
    required("transport", Text).known_in(Early02..=V03),
    required("protocolBinding", Text).known_in(V10..=V10),
    required("protocolVersion", Text).known_in(V10..=V10),
    optional("tenant", Text).known_in(V10..=V10),
]);

const PROVIDER: FieldType = Object(&[
    required("organization", Text),
    optional("url", Text).required_in(Early02..=V10),
]);

const CAPABILITIES: FieldType = Object(&[
    optional("streaming", Boolean),
    optional("pushNotifications", Boolean),
    optional("stateTransitionHistory", Boolean).known_in(V01..=V03),
    optional("extensions", List(&EXTENSION)).known_in(Early02..=V10),
    optional("extendedAgentCard", Boolean).known_in(V10..=V10),
]);

const EXTENSION: FieldType = Object(&[
    optional("uri", Text).required_in(Early02..=V03),
    optional("description", Text),
    optional("required", Boolean),
    optional("params", AnyObject),
]);

const SKILL: FieldType = Object(&[
    required("id", Text),
    required("name", Text),
    optional("description", Text).required_in(Early02..=V10),
    optional("tags", TEXTS).required_in(Early02..=V10),
    optional("examples", TEXTS),
    optional("inputModes", TEXTS),
    optional("outputModes", TEXTS),
    optional("security", SECURITY).known_in(V03..=V03),
    optional("securityRequirements", REQUIREMENTS).known_in(V10..=V10),
]);

const SIGNATURE: FieldType = Object(&[
    required("protected", Text),
    required("signature", Text),
    optional("header", AnyObject),
]);

const AUTHENTICATION: FieldType =
    Object(&[required("schemes", TEXTS), optional("credentials", Text)]);
const SECURITY: FieldType = List(&Map(&TEXTS));
const REQUIREMENTS: FieldType = List(&Object(&[optional("schemes", Map(&SCOPE_LIST))]));
const SCOPE_LIST: FieldType = Object(&[optional("list", TEXTS)]);

const TAGGED_SCHEME: FieldType = Tagged(&[
    optional("apiKey", API_KEY),
    optional("http", HTTP),
    optional("oauth2", OAUTH),
    optional("openIdConnect", OPEN_ID),
    optional("mutualTLS", MUTUAL_TLS).known_in(V03..=V03),
]);

const WRAPPED_SCHEME: FieldType = Wrapped(&[
    optional("apiKeySecurityScheme", API_KEY),
    optional("httpAuthSecurityScheme", HTTP),
    optional("oauth2SecurityScheme", OAUTH),
    optional("openIdConnectSecurityScheme", OPEN_ID),
    optional("mtlsSecurityScheme", MUTUAL_TLS),
]);

const TAG: Field = optional("type", Text).known_in(Early02..=V03);
const DESCRIPTION: Field = optional("description", Text);

const API_KEY: FieldType = Object(&[
    TAG,
    DESCRIPTION,
    required("name", Text),
    required("in", OneOf(&["header", "query", "cookie"])).known_in(Early02..=V03),
    required("location", Text).known_in(V10..=V10),
]);
const HTTP: FieldType = Object(&[
    TAG,
    DESCRIPTION,
    required("scheme", Text),
    optional("bearerFormat", Text),
]);
const OPEN_ID: FieldType = Object(&[TAG, DESCRIPTION, required("openIdConnectUrl", Text)]);
const MUTUAL_TLS: FieldType = Object(&[TAG, DESCRIPTION]);
const OAUTH: FieldType = Object(&[
    TAG,
    DESCRIPTION,
    required("flows", FLOWS),
    optional("oauth2MetadataUrl", Text).known_in(V03..=V10),
]);

const AUTHORIZATION_URL: Field = required("authorizationUrl", Text);
const TOKEN_URL: Field = required("tokenUrl", Text);
const REFRESH_URL: Field = optional("refreshUrl", Text);
const SCOPES: Field = required("scopes", Map(&Text));
/// 1.0 deprecates the implicit and password flows, and requires nothing of them.
const BEFORE_10: RangeInclusive<CardVersion> = Early02..=V03;

const FLOWS: FieldType = Object(&[
    optional("authorizationCode", AUTHORIZATION_CODE),
    optional("clientCredentials", CLIENT_CREDENTIALS),
    optional("implicit", IMPLICIT),
    optional("password", PASSWORD),
    optional("deviceCode", DEVICE_CODE).known_in(V10..=V10),
]);
const AUTHORIZATION_CODE: FieldType = Object(&[
    AUTHORIZATION_URL,
    TOKEN_URL,
    REFRESH_URL,
    SCOPES,
    optional("pkceRequired", Boolean).known_in(V10..=V10),
]);
const CLIENT_CREDENTIALS: FieldType = Object(&[TOKEN_URL, REFRESH_URL, SCOPES]);
const IMPLICIT: FieldType = Object(&[
    AUTHORIZATION_URL.required_in(BEFORE_10),
    REFRESH_URL,
    SCOPES.required_in(BEFORE_10),
]);
const PASSWORD: FieldType = Object(&[
    TOKEN_URL.required_in(BEFORE_10),
    REFRESH_URL,
    SCOPES.required_in(BEFORE_10),
]);
const DEVICE_CODE: FieldType = Object(&[
    required("deviceAuthorizationUrl", Text),
    TOKEN_URL,
    REFRESH_URL,
    SCOPES,
]);
