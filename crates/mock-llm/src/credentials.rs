//! Checks the key that a request brings, and keeps its credentials out of the journal.

use a2alab_capture::mask::{Mask, SecretFinder, for_each_string};
use axum::http::{HeaderMap, Uri};
use serde_json::Value;

/// The credentials of one request.
pub(crate) struct Credentials {
    /// The keys in the headers and the query that the model APIs authenticate by.
    keys: Vec<String>,
    mask: Mask,
}

impl Credentials {
    pub fn of(headers: &HeaderMap, uri: &Uri) -> Self {
        let header = |name: &str| headers.get(name)?.to_str().ok();
        let bearer = header("authorization")
            .and_then(|value| value.split_once(' '))
            .and_then(|(scheme, key)| scheme.eq_ignore_ascii_case("bearer").then_some(key));
        let in_query = query_parameter(uri, "key");
        let keys = [
            bearer,
            header("x-api-key"),
            header("api-key"),
            header("x-goog-api-key"),
            in_query.as_deref(),
        ];
        let mut finder = SecretFinder::default();
        finder.search_headers(headers);
        finder.search_query(uri.query().unwrap_or_default());
        Self {
            keys: keys.into_iter().flatten().map(str::to_owned).collect(),
            mask: finder.into_secrets().into_iter().collect(),
        }
    }

    /// Returns whether the request authenticates with `key`.
    pub fn include(&self, key: &str) -> bool {
        self.keys.iter().any(|given| given == key)
    }

    pub fn masked(&self, text: &str) -> String {
        self.mask.text(text)
    }

    /// Masks the credential fields of the request's body, and every credential in its other
    /// strings.
    pub fn mask_request(&self, request: &mut Value) {
        let mut finder = SecretFinder::default();
        finder.search_and_mask_body(request);
        for secret in finder.into_secrets() {
            self.mask.learn(&secret);
        }
        for_each_string(request, &mut |text| *text = self.mask.text(text));
    }
}

pub(crate) fn query_parameter(uri: &Uri, wanted: &str) -> Option<String> {
    let mut parameters = url::form_urlencoded::parse(uri.query()?.as_bytes());
    parameters.find_map(|(name, value)| (name == wanted).then(|| value.into_owned()))
}
