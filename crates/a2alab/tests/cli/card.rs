use serde_json::json;

use crate::support::{Canned, Lab, card_at, refusing_address, rules};

#[test]
fn the_mocks_card_is_faultless_in_every_version() {
    let lab = Lab::new();
    for version in ["0.2", "0.3", "1.0"] {
        let mock = lab.mock(&["--a2a-version", version]);
        let card = lab.run(&["card", &mock.url, "-o", "json"]).exits(0).json();
        assert_eq!((&card["protocol"], rules(&card)), (&json!(version), vec![]));
        lab.run(&["card", &mock.url, "--has", "streaming"])
            .exits(0)
            .says("streaming: yes");
        lab.run(&["card", &mock.url, "--has", "extendedAgentCard"])
            .exits(1)
            .says("extendedAgentCard: no");
    }
}

#[test]
fn an_invalid_card_is_still_shown_and_still_answers_for_a_capability() {
    let agent = Canned::with_card(card_at("http://0.0.0.0:1/a2a"), |_| {});
    let lab = Lab::new();
    let shown = lab
        .run(&["card", &agent.url])
        .exits(1)
        .says("Canned")
        .says("not valid as A2A 1.0");
    shown
        .says("warning[card-bind-address]")
        .says("--> supportedInterfaces[0].url");
    lab.run(&["card", &agent.url, "--has", "streaming"])
        .exits(0);
    assert!(
        agent
            .requests()
            .iter()
            .all(|request| request.starts_with("GET"))
    );
}

#[test]
fn a_file_reads_alike_however_it_was_saved() {
    let lab = Lab::new();
    let text = format!(
        "{:#}\n",
        json!({"name": "Café", "capabilities": ["streaming"]})
    );
    let read = |bytes: &[u8]| {
        lab.write("my card.json", bytes)
            .run(&["card", "my card.json"])
            .exits(1)
            .stdout
    };
    let clean = read(text.as_bytes());
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert!(clean.starts_with("Café"));
    assert_eq!(read(windows.as_bytes()), clean);
    assert_eq!(
        read(
            &windows
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect::<Vec<_>>()
        ),
        clean
    );
    lab.start(&["card", "-", "--has", "streaming"])
        .feed(text.as_bytes())
        .finish()
        .exits(0);
}

#[test]
fn a_file_that_is_no_card_is_refused_with_the_cause() {
    let lab = Lab::new();
    let refuses = |content: &str| {
        lab.write("card.json", content)
            .run(&["card", "card.json"])
            .exits(2)
    };
    refuses("{\"name\": \"a\",}").says_on_stderr("is not valid JSON: trailing comma at line 1");
    refuses("[]").says_on_stderr("is not a JSON object");
    refuses(&" ".repeat(5 << 20)).says_on_stderr("larger than the limit of 4 MiB");
    lab.run(&["card", "absent.json"])
        .exits(2)
        .says_on_stderr("cannot read absent.json");
    lab.write("card.json", "{}")
        .run(&["card", "card.json", "-o", "card.json"])
        .exits(2)
        .says_on_stderr("overwrite");
}

#[test]
fn a_server_with_no_card_is_reported_with_the_cause() {
    let ask = |status, headers: &'static str, body: String| {
        let server = Canned::new(move |exchange| _ = exchange.begin(status, headers).write(&body));
        Lab::new().run(&["card", &server.url])
    };
    let html = "content-type: text/html";
    ask(404, html, String::new())
        .exits(1)
        .says_on_stderr("HTTP 404");
    ask(200, html, "<html>".into())
        .exits(1)
        .says_on_stderr("is not JSON");
    ask(200, html, "{\"ok\": true}".into())
        .exits(1)
        .says_on_stderr("has none of a card's fields");
    ask(401, html, String::new())
        .exits(4)
        .says_on_stderr("--token");
    ask(200, html, " ".repeat(5 << 20))
        .exits(2)
        .says_on_stderr("4 MiB");
    ask(302, "location: /again", String::new())
        .exits(3)
        .says_on_stderr("redirect");
    let (_reserved, address) = refusing_address();
    Lab::new()
        .run(&["card", &address])
        .exits(3)
        .says_on_stderr("connection refused");

    let server = Canned::new(|exchange| exchange.json(404, &json!({})));
    Lab::new()
        .run(&["card", &server.url, "--has", "streaming"])
        .exits(2);
}

#[test]
fn a_cards_text_stays_text_and_credentials_stay_out() {
    let hostile = "\x1b[2J\u{202e} own-token-123 https://me:hunter2pass@host/";
    let card = json!({
        "name": hostile, "version": hostile, "description": hostile, "url": hostile, "\x1b[2J": 1,
        "capabilities": {"\x1b[2J": hostile}, "securitySchemes": {"\x1b[2J": {"type": hostile}},
        "skills": [{"id": hostile, "description": hostile, "tags": [hostile], "examples": [hostile]}],
    });
    let agent = Canned::with_card(card, |_| {});
    for format in ["text", "json"] {
        let address = format!("{}/?api_key=in-the-url", agent.url);
        let done = Lab::new().run(&[
            "card",
            &address,
            "--token",
            "own-token-123",
            "-v",
            "-o",
            format,
        ]);
        let done = done
            .exits(1)
            .says("[2J")
            .never_says("\x1b")
            .never_says("\u{202e}");
        done.never_says("own-token-123")
            .never_says("hunter2pass")
            .never_says("in-the-url");
    }
}
