//! The credentials that a card asks for, in any version.

use std::fmt;

use serde_json::Value;

use crate::a2a::card::{Card, items};

/// A kind of credential.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scheme {
    Bearer,
    Basic,
    ApiKey {
        location: String,
        name: String,
    },
    /// OAuth 2, with the token URL of its client credentials flow.
    OAuth {
        token_url: Option<String>,
    },
    OpenId,
    ClientCertificate,
    Other(String),
}

/// A scheme that a card lists.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declared {
    pub scheme: Scheme,
    /// The scopes that the card's first requirement for this scheme names.
    pub scopes: Vec<String>,
}

impl Card {
    pub fn schemes(&self) -> Vec<Declared> {
        let declared = self.json["securitySchemes"]
            .as_object()
            .into_iter()
            .flatten();
        let read = |(name, entry): (&String, &Value)| {
            let scopes = self
                .requirements()
                .find_map(|requirement| requirement.get(name));
            let scopes = scopes
                .into_iter()
                .flat_map(|scopes| items(scopes.get("list").unwrap_or(scopes)));
            Declared {
                scheme: scheme(name, entry),
                scopes: scopes
                    .filter_map(Value::as_str)
                    .map(str::to_owned)
                    .collect(),
            }
        };
        declared.map(read).collect()
    }

    /// Whether every way in needs a credential. An empty requirement lets anyone in.
    pub fn requires_credentials(&self) -> bool {
        let mut requirements = self.requirements().peekable();
        requirements.peek().is_some()
            && requirements.all(|requirement| {
                requirement
                    .as_object()
                    .is_some_and(|names| !names.is_empty())
            })
    }

    /// The card's requirements, each an object from scheme names to scopes. Any one of them is
    /// enough.
    fn requirements(&self) -> impl Iterator<Item = &Value> {
        let all = items(&self.json["securityRequirements"]).chain(items(&self.json["security"]));
        all.map(|requirement| requirement.get("schemes").unwrap_or(requirement))
    }
}

pub fn described(schemes: &[Declared]) -> String {
    schemes
        .iter()
        .map(Declared::to_string)
        .collect::<Vec<_>>()
        .join(" or ")
}

impl fmt::Display for Declared {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.scheme {
            Scheme::Bearer => formatter.write_str("a bearer token"),
            Scheme::Basic => formatter.write_str("a user name and password"),
            Scheme::ApiKey { location, name } => {
                write!(formatter, "an API key in the {location} {name}")
            }
            Scheme::OAuth { .. } => formatter.write_str("an OAuth 2 access token"),
            Scheme::OpenId => formatter.write_str("an OpenID Connect token"),
            Scheme::ClientCertificate => formatter.write_str("a client certificate"),
            Scheme::Other(name) => formatter.write_str(name),
        }?;
        match &self.scopes[..] {
            [] => Ok(()),
            [scope] => write!(formatter, " with the scope {scope}"),
            scopes => write!(formatter, " with the scopes {}", scopes.join(", ")),
        }
    }
}

fn scheme(name: &str, entry: &Value) -> Scheme {
    // 0.3 has `type`, 1.0 a wrapper key, and the JavaScript SDK serves its internal `$case` form.
    let (kind, details) = entry["type"]
        .as_str()
        .map(|kind| (kind, entry))
        .or_else(|| {
            Some((
                entry["scheme"]["$case"].as_str()?,
                &entry["scheme"]["value"],
            ))
        })
        .or_else(|| {
            entry
                .as_object()?
                .iter()
                .next()
                .map(|(key, details)| (key.as_str(), details))
        })
        .unwrap_or((name, entry));
    let text = |key: &str| details[key].as_str();
    match kind.trim_end_matches("SecurityScheme") {
        "apiKey" => Scheme::ApiKey {
            location: text("in")
                .or(text("location"))
                .unwrap_or("header")
                .to_ascii_lowercase(),
            name: text("name").unwrap_or("X-API-Key").to_owned(),
        },
        "http" | "httpAuth" => match text("scheme").map(str::to_ascii_lowercase).as_deref() {
            None | Some("bearer") => Scheme::Bearer,
            Some("basic") => Scheme::Basic,
            Some(other) => Scheme::Other(format!("HTTP {other} authentication")),
        },
        "oauth2" => {
            let flows = &details["flows"];
            let wrapped = &flows["flow"];
            let flow = if wrapped["$case"] == "clientCredentials" {
                &wrapped["value"]
            } else {
                &flows["clientCredentials"]
            };
            Scheme::OAuth {
                token_url: flow["tokenUrl"].as_str().map(str::to_owned),
            }
        }
        "openIdConnect" => Scheme::OpenId,
        "mutualTLS" | "mtls" => Scheme::ClientCertificate,
        _ => Scheme::Other(format!("the scheme \"{name}\"")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_scheme_reads_alike_in_all_three_forms() {
        let card = Card {
            json: json!({"securitySchemes": {
                "old": {"type": "apiKey", "in": "query", "name": "key"},
                "new": {"apiKeySecurityScheme": {"location": "query", "name": "key"}},
                "js": {"scheme": {"$case": "apiKeySecurityScheme", "value": {"location": "query", "name": "key"}}},
            }}),
        };
        assert_eq!(
            described(&card.schemes()),
            ["an API key in the query key"; 3].join(" or ")
        );
    }

    #[test]
    fn requirements_read_alike_in_both_forms() {
        let forms = [
            ("security", json!({"o": ["a", "b"]})),
            (
                "securityRequirements",
                json!({"schemes": {"o": {"list": ["a", "b"]}}}),
            ),
        ];
        for (key, requirement) in forms {
            let mut card = Card {
                json: json!({"securitySchemes": {"o": {"type": "oauth2"}}, key: [requirement]}),
            };
            assert_eq!(
                described(&card.schemes()),
                "an OAuth 2 access token with the scopes a, b"
            );
            assert!(card.requires_credentials());
            card.json[key].as_array_mut().unwrap().push(json!({}));
            assert!(!card.requires_credentials());
        }
    }
}
