//! Any JSON as an agent card.
#![no_main]

use a2alab_check::card::CardReport;
use a2alab_wire::a2a::card::Card;

libfuzzer_sys::fuzz_target!(|json: &[u8]| {
    if let Some(card) = serde_json::from_slice(json).ok().and_then(Card::new) {
        card.interfaces();
        let served_from = "https://agent.example/".parse().unwrap();
        serde_json::to_string(&CardReport::new(
            card,
            String::new(),
            Some(&served_from),
            None,
        ))
        .unwrap();
    }
});
