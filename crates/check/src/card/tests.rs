use serde_json::json;

use super::*;

fn card_03() -> Value {
    json!({
        "name": "Ferries", "description": "Timetables", "version": "2", "protocolVersion": "0.3.0",
        "url": "https://agent.example.com/a2a", "capabilities": {"streaming": true},
        "defaultInputModes": ["text/plain"], "defaultOutputModes": ["text/plain"],
        "skills": [{"id": "next", "name": "Next ferry", "description": "When it leaves", "tags": ["sea"]}],
    })
}

fn card_10() -> Value {
    let interface = json!({"url": "https://agent.example.com", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"});
    let mut card = with(card_03(), json!({"supportedInterfaces": [interface]}));
    card.as_object_mut()
        .unwrap()
        .retain(|key, _| key != "url" && key != "protocolVersion");
    card
}

fn with(mut card: Value, changes: Value) -> Value {
    card.as_object_mut()
        .unwrap()
        .extend(changes.as_object().unwrap().clone());
    card
}

fn report(json: Value, served_from: Option<&str>) -> CardReport {
    CardReport::new(
        Card { json },
        String::new(),
        served_from.map(|url| url.parse().unwrap()).as_ref(),
        None,
    )
}

fn faults(report: &CardReport) -> String {
    report
        .findings
        .iter()
        .map(|finding| format!("{} {}", finding.rule, finding.field))
        .collect::<Vec<_>>()
        .join(", ")
}

#[test]
fn a_card_is_held_to_its_own_version() {
    let key = |place: &str| json!({"securitySchemes": {"k": {"type": "apiKey", "name": "k", "in": place}}});
    let cases = [
        (card_03(), json!({}), ""),
        (card_10(), json!({}), ""),
        (card_03(), json!({"skills": []}), ""),
        (
            card_10(),
            json!({"skills": []}),
            "card-missing-field skills",
        ),
        (
            card_03(),
            json!({"provider": null}),
            "card-wrong-type provider",
        ),
        (card_10(), json!({"provider": null}), ""),
        (
            card_03(),
            json!({"capabilities": ["streaming"]}),
            "card-wrong-type capabilities",
        ),
        (
            card_03(),
            json!({"protocolVersion": "1.0"}),
            "card-missing-field supportedInterfaces",
        ),
        (
            card_10(),
            json!({"url": "https://agent.example.com", "protocolVersion": "0.3"}),
            "",
        ),
        (card_03(), key("header"), ""),
        (
            card_03(),
            key("body"),
            "card-wrong-type securitySchemes[\"k\"].in",
        ),
        (
            card_03(),
            json!({"securitySchemes": {"k": {}}}),
            "card-missing-field securitySchemes[\"k\"].type",
        ),
        (
            card_10(),
            key("header"),
            "card-unreadable-scheme securitySchemes[\"k\"]",
        ),
        (
            card_10(),
            json!({"securitySchemes": {"k": {"mtlsSecurityScheme": {}, "type": "mutualTLS"}}}),
            "",
        ),
        (
            card_03(),
            json!({"preferredTransport": "REST"}),
            "card-unknown-binding preferredTransport",
        ),
        (
            card_03(),
            json!({"preferredTransport": "https://example.com/websocket"}),
            "",
        ),
        (
            card_03(),
            json!({"version": ""}),
            "card-empty-field version",
        ),
        (card_03(), json!({"iconUrl": ""}), ""),
        (
            card_03(),
            json!({"icon_url": "x"}),
            "card-misspelt-field icon_url",
        ),
        (
            card_03(),
            json!({"pricing": 1, "owner": 2}),
            "card-unknown-field pricing",
        ),
    ];
    for (card, changes, expected) in cases {
        let report = report(with(card, changes.clone()), None);
        assert_eq!(faults(&report), expected, "{changes}");
        assert_eq!(
            report.valid,
            !expected.contains("missing") && !expected.contains("wrong"),
            "{changes}"
        );
    }
}

#[test]
fn a_card_that_states_no_version_may_be_either_early_one() {
    let judged = |json| {
        let report = report(json, None);
        (report.protocol, report.valid)
    };
    let least = json!({"name": "a", "url": "https://a.example", "version": "1", "capabilities": {}, "skills": []});
    assert_eq!(judged(least), ("0.1", true));
    assert_eq!(
        judged(with(card_03(), json!({"protocolVersion": ""}))),
        ("0.2", true)
    );
    assert_eq!(judged(json!({"name": "a"})), ("0.1", false));
}

#[test]
fn a_fault_in_every_skill_is_one_finding() {
    let skill = json!({"id": "a", "name": "a", "description": "a"});
    let report = report(
        with(card_03(), json!({"skills": [skill, skill, skill]})),
        None,
    );
    assert_eq!(
        (faults(&report).as_str(), report.findings[0].count),
        ("card-missing-field skills[0].tags", 3)
    );
}

#[test]
fn an_address_is_judged_by_where_the_card_came_from() {
    let bind = "card-bind-address url";
    let plain = "card-plain-http url";
    let cases = [
        ("http://0.0.0.0:8000", None, bind),
        ("http://localhost:8000", None, ""),
        ("http://localhost:8000", Some("http://127.0.0.1:8000"), ""),
        ("http://localhost:8000", Some("http://localhost:8041"), bind),
        (
            "http://localhost:8000",
            Some("http://agent.example.com:8000"),
            bind,
        ),
        ("http://agent.example.com", None, plain),
        ("http://agent:8000", None, ""),
        ("http://10.0.0.4", None, ""),
        ("http://agent.team.svc.cluster.local", None, ""),
        ("/a2a", None, "card-bad-url url"),
    ];
    for (url, served_from, expected) in cases {
        assert_eq!(
            faults(&report(with(card_03(), json!({"url": url})), served_from)),
            expected,
            "{url}"
        );
    }
    let grpc = |url| {
        faults(&report(
            with(card_03(), json!({"url": url, "preferredTransport": "GRPC"})),
            None,
        ))
    };
    assert_eq!(
        grpc("http://localhost:9999"),
        "card-grpc-over-http preferredTransport"
    );
    assert_eq!(grpc("agent.example.com:443"), "");
}

#[test]
fn capabilities_of_any_form_become_one_list() {
    let listed = |capabilities| {
        let all = report(json!({"capabilities": capabilities}), None).capabilities;
        all.iter()
            .map(
                |Capability {
                     name,
                     description,
                     enabled,
                 }| format!("{name}={description} {enabled}"),
            )
            .collect::<Vec<_>>()
    };
    assert_eq!(
        listed(json!({"streaming": "True", "limit": 5, "modes": ["a"], "push": false})),
        [
            "streaming=True false",
            "limit=5 true",
            "modes=[\"a\"] true",
            "push=false false"
        ]
    );
    assert_eq!(
        listed(json!(["streaming", {"type": "task", "description": "Runs tasks"}, 7])),
        ["streaming=true true", "task=Runs tasks true"]
    );
    assert!(listed(json!("all")).is_empty());
}

#[test]
fn a_capability_that_is_listed_as_false_is_not_had() {
    let card = Card {
        json: json!({"supportsAuthenticatedExtendedCard": true, "capabilities": {
            "streaming": false, "pushNotifications": true, "extensions": [{"uri": "urn:pay"}],
        }}),
    };
    let names = [
        "streaming",
        "push-notifications",
        "urn:pay",
        "urn:other",
        "extendedAgentCard",
    ];
    assert_eq!(
        names.map(|name| has(&card, name)),
        [false, true, true, false, true]
    );
}
