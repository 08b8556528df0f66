//! Credentials reach the agent that the user named, and nothing else.

use serde_json::json;

use crate::support::{Canned, Lab, Running, card_at, rules};

const SECRET: &str = "planted-credential";

#[test]
fn a_token_comes_from_a_flag_or_the_environment() {
    let lab = Lab::new();
    let mock = lab.mock(&["--token", SECRET]);
    lab.run(&["trace", &mock.url])
        .exits(4)
        .says("the card asks for a bearer token: pass it with --token");
    lab.run(&["trace", &mock.url, "--token", "wrong"])
        .exits(4)
        .says("is wrong, expired");
    lab.run(&["trace", &mock.url, "--bearer", SECRET]).exits(0);
    let mut command = lab.command(&["trace", &mock.url]);
    command.env("A2ALAB_TOKEN", SECRET);
    Running::new(command).finish().exits(0);
}

#[test]
fn an_api_key_goes_where_the_card_asks_and_is_masked_there() {
    let places = [
        ("header", "x-pass: planted"),
        ("query", "?x-pass=planted"),
        ("cookie", "cookie: x-pass=planted"),
    ];
    for (location, expected) in places {
        let mut card = card_at("/");
        card["securitySchemes"] =
            json!({"key": {"apiKeySecurityScheme": {"location": location, "name": "x-pass"}}});
        let lab = Lab::new();
        let agent = Canned::with_card(card, |exchange| exchange.answer("Hi"));
        lab.run(&[
            "trace",
            &agent.url,
            "--api-key",
            "planted",
            "--raw",
            "--save",
            "run.jsonl",
        ])
        .exits(0)
        .never_says("planted");
        assert!(
            agent.requests()[1].contains(expected),
            "{:?}",
            agent.requests()
        );
        assert!(!lab.read("run.jsonl").contains("planted"));
    }
}

#[test]
fn an_echoed_credential_is_masked_everywhere_and_still_reported() {
    let agent = Canned::agent(|exchange| exchange.answer(&exchange.head.replace("\r\n", " ")));
    let header = format!("X-Auth: {SECRET}");
    let in_query = format!("{}/?api_key={SECRET}", agent.url);
    let with_password = agent.url.replace("//", &format!("//me:{SECRET}@"));
    let ways: [&[&str]; 5] = [
        &[&agent.url, "--token", SECRET],
        &[&agent.url, "--api-key", SECRET],
        &[&agent.url, "-H", &header],
        &[&in_query],
        &[&with_password],
    ];
    for way in ways {
        let lab = Lab::new();
        lab.run(
            &[
                &[
                    "trace",
                    "--raw",
                    "-v",
                    "--save",
                    "run.jsonl",
                    "-o",
                    "out.json",
                ],
                way,
            ]
            .concat(),
        )
        .exits(1)
        .never_says(SECRET);
        assert!(
            !(lab.read("run.jsonl") + &lab.read("out.json")).contains(SECRET),
            "{way:?}"
        );
        assert_eq!(
            rules(&lab.run(&["check", "run.jsonl", "-o", "json"]).first_run()),
            ["secret-leak"],
            "{way:?}"
        );
    }
}

#[test]
fn a_key_in_the_endpoints_query_is_a_credential_too() {
    let agent = Canned::agent(|exchange| exchange.answer(&exchange.head.replace("\r\n", " ")));
    let endpoint = format!("{}/?api_key={SECRET}", agent.url);
    Lab::new()
        .run(&["trace", &agent.url, "--endpoint", &endpoint])
        .exits(1)
        .says("secret-leak")
        .never_says(SECRET);
}

#[test]
fn a_redirect_takes_no_credential_to_a_host_that_was_not_named() {
    let other = Canned::new(|exchange| exchange.answer("Hi"));
    let location = format!("location: {}/elsewhere", other.url);
    let agent = Canned::agent(move |exchange| _ = exchange.begin(307, &location));
    let flags = ["--token", SECRET, "-H", "X-Custom: planted-too"];
    Lab::new()
        .run(&[&["trace", &agent.url][..], &flags].concat())
        .exits(0)
        .says_on_stderr("were not sent to");
    assert!(agent.requests()[1].contains(SECRET) && !other.requests()[0].contains("planted"));

    Lab::new()
        .run(&[&["trace", &agent.url, "--endpoint", &other.url][..], &flags].concat())
        .exits(0);
    assert!(other.requests()[1].contains(SECRET));
}

#[test]
fn a_usage_error_never_quotes_a_credential() {
    Lab::new()
        .run(&[
            "trace",
            "1",
            "-H",
            &format!("Authorization Bearer {SECRET}"),
        ])
        .exits(2)
        .never_says(SECRET);
    Lab::new()
        .run(&["trace", &format!("http://me:{SECRET}@[oops")])
        .exits(2)
        .never_says(SECRET);
}

#[test]
fn a_secret_that_the_agent_leaks_in_pieces_is_masked_in_verbose_output() {
    let case = crate::support::testdata("cases/secret-leak--key-split.sse");
    Lab::new()
        .run(&["check", "-v", &case])
        .exits(1)
        .never_says("FAKE7q2")
        .never_says("w5Rk3Hy6");
}

#[test]
fn an_echo_is_masked_in_its_usual_encodings_and_as_a_user_name() {
    let spellings = [
        "Key+One/two=",
        "Key%2BOne/two%3D",
        "Key%2bOne%2ftwo%3d",
        "S2V5K09uZS90d289",
    ];
    let agent = Canned::agent(move |exchange| exchange.answer(&spellings.join(" and ")));
    for flag in ["--token=Key+One/two=", "--basic=Key+One/two=:"] {
        let done = Lab::new().run(&["send", &agent.url, "hi", flag]).exits(0);
        assert_eq!(done.stdout.replace('*', "").trim(), "and  and  and");
    }
}
