//! A shell command that repeats a request.

use a2alab_capture::Request;
use a2alab_wire::a2a::A2aVariant;
use a2alab_wire::protocols::Protocol;

/// The request is as it was recorded, so its credentials are asterisks. They become variables.
pub(crate) fn command(request: &Request) -> String {
    let is_needed = |name: &str| !matches!(name, "accept-encoding" | "te");
    let headers = request.headers.iter().filter(|(name, _)| is_needed(name));
    if a2alab_wire::protocols::named_by(request) == Some(Protocol::A2a(A2aVariant::GRPC)) {
        let (scheme, rest) = request.url.split_once("://").unwrap_or_default();
        let (authority, method) = rest.split_once('/').unwrap_or_default();
        let headers: String = headers
            .filter(|(name, _)| name != "content-type")
            .map(header)
            .collect();
        let plain = if scheme == "http" { " -plaintext" } else { "" };
        let (body, authority, method) = (quoted(&request.body), quoted(authority), quoted(method));
        return format!("grpcurl{plain} -proto a2a.proto{headers} -d {body} {authority} {method}");
    }
    let headers: String = headers.map(header).collect();
    let body = if request.body.is_empty() {
        String::new()
    } else {
        format!(" --data-raw {}", quoted(&request.body))
    };
    let url = match request.url.split_once("=*") {
        Some((before, after)) => {
            format!(
                "{}\"$A2ALAB_API_KEY\"{}",
                quoted(&format!("{before}=")),
                quoted(after.trim_start_matches('*'))
            )
        }
        None => quoted(&request.url),
    };
    format!("curl -giN -X {} {url}{headers}{body}", request.method)
}

fn header((name, value): &(String, String)) -> String {
    let shown = format!("{name}: {}", value.trim_end_matches('*'));
    let variable = match (name.as_str(), value.split_once(' ')) {
        _ if !value.ends_with('*') => return format!(" -H {}", quoted(&shown)),
        ("authorization", Some(("Basic", _))) => return " -u \"$A2ALAB_BASIC\"".to_owned(),
        ("authorization", _) => "A2ALAB_TOKEN".to_owned(),
        _ => name
            .to_uppercase()
            .replace(|c: char| !c.is_ascii_alphabetic(), "_"),
    };
    format!(" -H {}\"${variable}\"", quoted(&shown))
}

fn quoted(text: &str) -> String {
    shlex::try_quote(&text.replace('\0', ""))
        .unwrap_or_default()
        .into_owned()
}
