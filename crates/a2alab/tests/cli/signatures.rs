use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use jsonwebtoken::{Algorithm, EncodingKey, crypto};
use rcgen::KeyPair;
use serde_json::{Value, json};

use crate::generated::assert_conforms;
use crate::support::{Canned, Lab};

/// The canonical forms of [`card`], written out by hand.
const SPECIFICATION: &str = r#"{"capabilities":{"extensions":[{"uri":"é"}],"streaming":false},"description":"","name":"A","skills":[],"supportedInterfaces":[{"url":"u"}],"x":1}"#;
const SDK: &str = r#"{"capabilities":{"extensions":[{"uri":"é"}],"streaming":false},"name":"A","supportedInterfaces":[{"url":"u"}]}"#;

fn card(payload: &str, key: &EncodingKey, algorithm: Algorithm) -> Value {
    let protected = BASE64.encode(json!({"alg": algorithm, "kid": "k"}).to_string());
    let signature = crypto::sign(
        format!("{protected}.{}", BASE64.encode(payload)).as_bytes(),
        key,
        algorithm,
    )
    .unwrap();
    json!({
        "name": "A", "description": "", "x": 1, "skills": [], "securityRequirements": [],
        "supportedInterfaces": [{"url": "u", "tenant": ""}],
        "capabilities": {"streaming": false, "extensions": [{"uri": "é", "required": false}]},
        "signatures": [{"protected": protected, "signature": signature}],
    })
}

fn checked(card: &Value, keys: Option<&str>) -> Value {
    let lab = Lab::new();
    lab.write("card.json", card.to_string())
        .write("keys", keys.unwrap_or_default());
    let report = lab
        .run(
            &["card", "card.json", "-o", "json", "--verify-with", "keys"]
                [..if keys.is_some() { 6 } else { 4 }],
        )
        .json();
    assert_conforms("card", &report);
    assert_eq!(
        report["verified"],
        json!(keys.map(|_| report["signatures"][0]["status"] == "verified"))
    );
    report["signatures"][0].clone()
}

#[test]
fn both_forms_verify_and_nothing_else_does() {
    let new_pair = || KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let pair = new_pair();
    let key = EncodingKey::from_ec_pem(pair.serialize_pem().as_bytes()).unwrap();
    let public = pair.public_key_pem();
    for (payload, form, uncovered) in [
        (SPECIFICATION, "specification", json!([])),
        (SDK, "sdk", json!(["x"])),
    ] {
        let mut card = card(payload, &key, Algorithm::ES256);
        let signature = checked(&card, Some(&public));
        assert_eq!(
            [
                &signature["status"],
                &signature["form"],
                &signature["uncovered"]
            ],
            [&json!("verified"), &json!(form), &uncovered]
        );
        assert_eq!(checked(&card, None)["status"], "unchecked");
        assert_eq!(
            checked(&card, Some(&new_pair().public_key_pem()))["status"],
            "mismatch"
        );
        card["capabilities"]["streaming"] = json!(true);
        assert_eq!(checked(&card, Some(&public))["status"], "mismatch");
    }
    // Anyone can make these two, knowing only the public key.
    let mut forged = card(
        SDK,
        &EncodingKey::from_secret(public.as_bytes()).unwrap(),
        Algorithm::HS256,
    );
    assert_eq!(checked(&forged, Some(&public))["status"], "no-key");
    forged["signatures"] =
        json!([{"protected": BASE64.encode(r#"{"alg":"none"}"#), "signature": ""}]);
    assert_eq!(checked(&forged, Some(&public))["status"], "no-key");
}

#[test]
fn a_key_set_is_fetched_without_the_agents_credentials() {
    let secret = [7; 32];
    let set = json!({"keys": [{"kty": "oct", "kid": "other", "k": "AAAA"}, {"kty": "oct", "kid": "k", "k": BASE64.encode(secret)}]});
    let lab = Lab::new();
    let server = Canned::new(move |exchange| exchange.json(200, &set));
    lab.write(
        "card.json",
        card(
            SDK,
            &EncodingKey::from_secret(&secret).unwrap(),
            Algorithm::HS256,
        )
        .to_string(),
    );
    let done = lab.run(&[
        "card",
        "card.json",
        "--verify-with",
        &server.url,
        "--token",
        "agents-token",
    ]);
    done.says("verified, in the form that the SDKs sign")
        .says("card-unsigned-field");
    assert!(!server.requests()[0].contains("agents-token"));
    lab.run(&["card", "card.json"])
        .says("signature not checked");
    lab.run(&["card", &lab.mock(&[]).url, "--verify-with", &server.url])
        .exits(1)
        .says("the card is not signed");
    lab.run(&["card", "card.json", "--verify-with", "card.json"])
        .exits(2)
        .says_on_stderr("holds no key");
}
