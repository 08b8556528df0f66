//! Writes a shell command that repeats a request.

use a2alab_capture::Request;
use a2alab_wire::a2a::A2aVariant;
use a2alab_wire::protocols::{self, Protocol};

/// Returns a `curl` or `grpcurl` line for a recorded request. Its credentials were masked with
/// asterisks, and become shell variables.
pub(crate) fn command(request: &Request) -> String {
    if protocols::named_by(request) == Some(Protocol::A2a(A2aVariant::GRPC)) {
        grpcurl(request)
    } else {
        curl(request)
    }
}

fn grpcurl(request: &Request) -> String {
    let (scheme, rest) = request.url.split_once("://").unwrap_or_default();
    let (authority, method) = rest.split_once('/').unwrap_or_default();
    let plaintext = if scheme == "http" { " -plaintext" } else { "" };
    let headers = header_flags(request, &["accept-encoding", "te", "content-type"]);
    format!(
        "grpcurl{plaintext} -proto a2a.proto{headers} -d {} {} {}",
        quoted(&request.body),
        quoted(authority),
        quoted(method)
    )
}

fn curl(request: &Request) -> String {
    let url = url_argument(&request.url);
    let headers = header_flags(request, &["accept-encoding", "te"]);
    let body = if request.body.is_empty() {
        String::new()
    } else {
        format!(" --data-raw {}", quoted(&request.body))
    };
    format!("curl -giN -X {} {url}{headers}{body}", request.method)
}

/// Quotes a URL, with a variable in place of a masked API key in its query.
fn url_argument(url: &str) -> String {
    let Some((before, after)) = url.split_once("=*") else {
        return quoted(url);
    };
    let before = quoted(&format!("{before}="));
    let after = quoted(after.trim_start_matches('*'));
    format!("{before}\"$A2ALAB_API_KEY\"{after}")
}

/// Returns the flags for all of the request's headers but those in `omitted`.
fn header_flags(request: &Request, omitted: &[&str]) -> String {
    request
        .headers
        .iter()
        .filter(|(name, _)| !omitted.contains(&name.as_str()))
        .map(|(name, value)| header_flag(name, value))
        .collect()
}

fn header_flag(name: &str, value: &str) -> String {
    let visible = quoted(&format!("{name}: {}", value.trim_end_matches('*')));
    if !value.ends_with('*') {
        return format!(" -H {visible}");
    }
    let variable = match name {
        "authorization" if value.starts_with("Basic ") => {
            return " -u \"$A2ALAB_BASIC\"".to_owned();
        }
        "authorization" => "A2ALAB_TOKEN".to_owned(),
        _ => name
            .to_uppercase()
            .replace(|character: char| !character.is_ascii_alphabetic(), "_"),
    };
    format!(" -H {visible}\"${variable}\"")
}

fn quoted(text: &str) -> String {
    shlex::try_quote(&text.replace('\0', ""))
        .unwrap_or_default()
        .into_owned()
}
