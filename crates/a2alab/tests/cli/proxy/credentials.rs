use serde_json::json;

use super::*;
use crate::support::{Canned, card_at, chunk, completed, rules, task};

const SECRETS: [&str; 5] = [
    "bearer-1234",
    "badge-12345",
    "query-12345",
    "cookie-1234",
    "webhook-123",
];

#[test]
fn relayed_credentials_reach_the_agent_and_nothing_that_we_write() {
    let mut card = card_at("/");
    card["securitySchemes"] =
        json!({"k": {"apiKeySecurityScheme": {"location": "header", "name": "X-Badge"}}});
    let echo = SECRETS.join(" and ");
    let sent = task() + &chunk(&echo) + &completed();
    let body = sent.clone();
    let agent = Canned::with_card(card, move |exchange| _ = exchange.stream().write(&body));
    let lab = Lab::new();
    let proxy = proxy(&lab, &agent.url, &["--verbose"]);

    let [bearer, badge, query, cookie, webhook] = SECRETS;
    let headers = format!(
        "{CALL_HEADERS}authorization: Bearer {bearer}\r\nx-badge: {badge}\r\ncookie: a={cookie}\r\n"
    );
    let mut call: Value = serde_json::from_str(&MESSAGE.replace("Hi", bearer)).unwrap();
    call["configuration"] =
        json!({"taskPushNotificationConfig": {"url": "https://a.invalid", "token": webhook}});
    let line = format!("POST /message:stream?api_key={query}");
    assert_eq!(
        Client::send(&proxy.url, &line, &headers, &call.to_string()).body(),
        sent.as_bytes()
    );
    assert!(
        SECRETS
            .iter()
            .all(|secret| agent.requests()[1].contains(secret))
    );
    // The second client gave none of them, but is shown them all.
    Client::stream(&proxy.url, "").body();
    Client::send(
        &proxy.url,
        "POST /oauth/token",
        "",
        "client_secret=form-12345",
    )
    .body();

    let written = stopped(proxy, 2).all()
        + &captures(&lab)
            .iter()
            .map(|capture| lab.read(capture))
            .collect::<String>();
    assert!(
        SECRETS
            .iter()
            .chain(&["form-12345"])
            .all(|secret| !written.contains(secret)),
        "{written}"
    );
    assert_eq!(captures(&lab).len(), 2);
    assert!(rules(&checked(&lab, 0)).contains(&"secret-leak"));
}

#[test]
fn the_users_token_is_lent_to_programs_but_not_to_web_pages() {
    let lab = Lab::new();
    let mock = lab.mock(&["--token", "lent-token-123"]);
    let proxy = proxy(
        &lab,
        &mock.url,
        &["--token", "lent-token-123", "--allow-host", "page.invalid"],
    );
    lab.run(&["send", &proxy.url, "Hi"]).exits(0);
    lab.run(&[
        "send",
        &proxy.url,
        "Hi",
        "-H",
        "Origin: https://page.invalid",
    ])
    .exits(4);
    lab.run(&[
        "send",
        &proxy.url,
        "Hi",
        "--endpoint",
        &proxy.url,
        "-H",
        "Host: page.invalid",
    ])
    .exits(4);
    stopped(proxy, 3)
        .says_on_stderr("your credentials replace the client's own")
        .never_says("lent-token");
    assert!(!lab.read(&captures(&lab)[0]).contains("lent-token"));
}

#[test]
fn a_key_in_the_agents_address_is_lent_like_a_token() {
    let lab = Lab::new();
    let agent = Canned::agent(|exchange| exchange.answer("Hello there."));
    let proxy = proxy(&lab, &format!("{}/?code=lent-key-123", agent.url), &[]);
    let last_request = || agent.requests().pop().unwrap();
    Client::send(&proxy.url, "GET /a?code=own&page=2", "", "").body();
    assert!(last_request().contains("/a?page=2&code=lent-key-123 "));
    Client::send(&proxy.url, "GET /a", "Origin: https://page.invalid\r\n", "").body();
    assert!(!last_request().contains("lent-key"));
}
