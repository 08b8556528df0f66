//! Tells from the name of a header, parameter or variable whether its value is to be masked.

use std::sync::LazyLock;

use regex::Regex;
use url::Url;

/// The words that suggest a credential. They are one pattern, since `load` tests every header of
/// every stream.
static CREDENTIAL_WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("auth|cookie|key|token|secret|passw|credential|signature|jwt")
        .expect("the pattern is valid")
});

/// Returns whether `name` suggests a credential. Its value is then masked where it stands.
pub fn names_a_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    if !CREDENTIAL_WORD.is_match(&name) {
        return matches!(name.as_str(), "code" | "sig");
    }
    let is_public = name.ends_with("-authenticate")
        || name.contains("idempotency")
        || name.contains("ratelimit");
    !is_public
}

/// Returns the URL without its user and password, and with the credentials in its query masked.
pub fn mask_url(url: &Url) -> String {
    let mut url = url.clone();
    _ = url.set_username("");
    _ = url.set_password(None);
    mask_query(&mut url, names_a_credential);
    url.into()
}

/// Masks the value of each query parameter whose decoded name `is_credential` accepts.
pub fn mask_query(url: &mut Url, is_credential: impl Fn(&str) -> bool) {
    let Some(query) = url.query() else { return };
    let mask_pair = |pair: &str| {
        if let Some((name, value)) = pair.split_once('=')
            && let Some((decoded_name, _)) = url::form_urlencoded::parse(pair.as_bytes()).next()
            && is_credential(&decoded_name)
        {
            return format!("{name}={}", stars(value));
        }
        pair.to_owned()
    };
    let pairs: Vec<_> = query.split('&').map(mask_pair).collect();
    url.set_query(Some(&pairs.join("&")));
}

/// Returns one asterisk for each byte of `text`.
pub(super) fn stars(text: &str) -> String {
    "*".repeat(text.len())
}
