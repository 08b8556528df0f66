//! Rewrites a card of any version, so that clients reach the agent through a proxy.

use serde_json::{Map, Value};
use url::Url;

use crate::a2a::Binding;
use crate::a2a::card::Card;

/// What a card lost on the way.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Losses {
    /// The bindings of the interfaces that were left out, as the card writes them.
    pub bindings: Vec<String>,
    /// The signatures were left out, since they covered the old addresses and would no longer
    /// verify.
    pub signatures: bool,
}

impl Card {
    /// Moves each HTTP interface to `origin`, with its path as it was. The card came from `source`.
    pub fn readdress(&mut self, source: &Url, origin: &str) -> Losses {
        self.move_interfaces(source, origin, false)
    }

    /// Like [`Self::readdress`], but a gRPC interface stays, and so leads past the proxy.
    pub fn readdress_keeping_grpc(&mut self, source: &Url, origin: &str) -> Losses {
        self.move_interfaces(source, origin, true)
    }

    fn move_interfaces(&mut self, source: &Url, origin: &str, keeps_grpc: bool) -> Losses {
        let mut losses = Losses::default();
        let Some(card) = self.json.as_object_mut() else {
            return losses;
        };
        let before = card.clone();
        for list in ["supportedInterfaces", "additionalInterfaces"] {
            let Some(entries) = card.get_mut(list).and_then(Value::as_array_mut) else {
                continue;
            };
            entries.retain_mut(|entry| {
                let Some(entry) = entry.as_object_mut() else {
                    return true;
                };
                let binding = ["protocolBinding", "transport"]
                    .iter()
                    .find_map(|key| entry.get(*key)?.as_str());
                let binding = binding.unwrap_or("JSONRPC").to_owned();
                let is_kept = if is_grpc(&binding) {
                    keeps_grpc
                } else {
                    move_url(entry, source, origin)
                };
                if !is_kept {
                    losses.add(binding);
                }
                is_kept
            });
        }
        // With nothing to take its place, GRPC here is more often a mistake than a fact.
        let preferred = before
            .get("preferredTransport")
            .and_then(Value::as_str)
            .filter(|name| is_grpc(name));
        match preferred.zip(
            card.get("additionalInterfaces")
                .and_then(|list| list.get(0))
                .cloned(),
        ) {
            _ if keeps_grpc && preferred.is_some() => {}
            Some((binding, next)) => {
                losses.add(binding.to_owned());
                card.insert("url".into(), next["url"].clone());
                card.insert("preferredTransport".into(), next["transport"].clone());
            }
            None => {
                move_url(card, source, origin);
            }
        }
        if *card != before {
            losses.signatures = card
                .shift_remove("signatures")
                .is_some_and(|list| list.get(0).is_some());
        }
        losses
    }
}

impl Losses {
    fn add(&mut self, binding: String) {
        if !self.bindings.contains(&binding) {
            self.bindings.push(binding);
        }
    }
}

fn is_grpc(binding: &str) -> bool {
    binding.parse() == Ok(Binding::Grpc)
}

/// Moves an object's `url` to `origin`. Returns false if it is no HTTP address.
fn move_url(owner: &mut Map<String, Value>, source: &Url, origin: &str) -> bool {
    let Some(Value::String(url)) = owner.get_mut("url") else {
        return true;
    };
    let path = match url.split_once("://") {
        // Taken as written, since clients append to it and an added slash would be doubled.
        Some((scheme, rest)) if ["http", "https"].contains(&&*scheme.to_ascii_lowercase()) => rest
            .find(['/', '?'])
            .map_or("", |start| &rest[start..])
            .to_owned(),
        _ => match source.join(url) {
            Ok(joined) if joined.scheme() == source.scheme() => {
                joined[url::Position::BeforePath..].to_owned()
            }
            _ => return false,
        },
    };
    *url = format!("{origin}{path}");
    true
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn readdressed(json: Value) -> (Value, Losses) {
        let mut card = Card { json };
        let losses = card.readdress(
            &"https://agent/a/card.json".parse().unwrap(),
            "http://proxy:1",
        );
        (card.json, losses)
    }

    #[test]
    fn http_interfaces_move_and_the_others_go_with_the_signatures() {
        let interface = |url, binding| json!({"url": url, "protocolBinding": binding});
        let (card, losses) = readdressed(json!({
            "supportedInterfaces": [
                interface("https://agent:50051", "GRPC"),
                interface("https://agent", "JSONRPC"),
                interface("rest?v=1", "HTTP+JSON"),
                interface("wss://agent/ws", "WEBSOCKET"),
            ],
            "documentationUrl": "https://agent/docs",
            "signatures": [{"protected": "e30", "signature": "AA"}],
        }));
        let kept = [
            interface("http://proxy:1", "JSONRPC"),
            interface("http://proxy:1/a/rest?v=1", "HTTP+JSON"),
        ];
        assert_eq!(
            card,
            json!({"supportedInterfaces": kept, "documentationUrl": "https://agent/docs"})
        );
        assert_eq!(
            losses,
            Losses {
                bindings: vec!["GRPC".into(), "WEBSOCKET".into()],
                signatures: true
            }
        );
    }

    #[test]
    fn an_older_card_that_prefers_grpc_gets_its_next_interface() {
        let (card, losses) = readdressed(json!({
            "url": "agent:50051", "preferredTransport": "GRPC",
            "additionalInterfaces": [{"url": "http://0.0.0.0:80/rpc/", "transport": "JSONRPC"}],
        }));
        assert_eq!(
            (&card["url"], &card["preferredTransport"]),
            (&json!("http://proxy:1/rpc/"), &json!("JSONRPC"))
        );
        assert_eq!(losses.bindings, ["GRPC"]);
        assert_eq!(
            readdressed(json!({"url": "http://agent/"})).0,
            json!({"url": "http://proxy:1/"})
        );
    }
}
