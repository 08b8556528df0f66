use proptest::prelude::ProptestConfig;
use proptest::test_runner::RngSeed;

use super::DamageKind::*;
use super::*;

const FERRY: &str = "The| fer|ry| lea|ves| at| noon| from| pier| four|,| and| the| trip| takes| \
    an| hour|.| The| café| on| board| is| open|.| The| last| one| is| at| six|.";

/// `chunks` has a bar between each two.
fn damage(chunks: &str, copy: &str) -> Option<DamageKind> {
    let text = chunks.replace('|', "");
    let bars = chunks.match_indices('|').zip(0..);
    let borders: Vec<_> = bars.map(|((at, _), before)| at as u32 - before).collect();
    let source = SentText {
        text: &text,
        borders: &borders,
    };
    let damage = Damage::find(source, copy)?;
    assert!(text.get(damage.in_source).is_some() && copy.get(damage.in_copy).is_some());
    Some(damage.kind)
}

fn whole() -> String {
    FERRY.replace('|', "")
}

#[test]
fn damaged_copies() {
    let without = |piece: &str| whole().replacen(piece, "", 1);
    let cases = [
        (FERRY, String::new(), Gone),
        (FERRY, ".".to_owned(), OnlyLastChunk),
        (FERRY, "The".to_owned(), OnlyFirstChunk),
        (
            "It rains. |Take a coat. |Go home.",
            "Go home.".into(),
            OnlyLastChunk,
        ),
        (
            "It rains today. |Take a coat. |Go home at six.",
            "It rains today. Go home at six.".into(),
            Missing,
        ),
        (FERRY, without("The "), Missing),
        (FERRY, without(" from"), Missing),
        (FERRY, without("ves"), Missing),
        (
            FERRY,
            format!("The agent says: {}", without(" trip takes")),
            Missing,
        ),
        (FERRY, "The ferry leaves at noon from".to_owned(), Missing),
        (
            "The ferry leaves at noon from pier four.",
            "The ferry leaves at no".into(),
            Missing,
        ),
        (
            FERRY,
            whole().replace("noon from pier", "from noon pier"),
            Reordered,
        ),
        (FERRY, whole().replace('é', "\u{fffd}\u{fffd}"), Mangled),
        (FERRY, whole().replace('é', "Ã©"), Mangled),
        (FERRY, whole().replace('é', ""), Mangled),
        (FERRY, "[object Object]".to_owned(), Gone),
        (FERRY, "<coroutine object ask at 0x7f3a>".to_owned(), Gone),
        (FERRY, FERRY.replace('|', "\n"), LineBreakPerChunk),
        (FERRY, FERRY.replace('|', " "), Respaced),
        (FERRY, whole().replace(' ', ""), Respaced),
        (
            "渡轮|中午|从|四号|码头|出发|，|全程|一小时|。",
            "渡轮中午从码头出发，全程一小时。".into(),
            Missing,
        ),
    ];
    for (chunks, copy, kind) in cases {
        assert_eq!(damage(chunks, &copy), Some(kind), "{copy}");
    }
}

#[test]
fn faithful_and_rewritten_copies() {
    let without = |piece: &str| whole().replacen(piece, "", 1);
    let thinking = format!("<think>|They| want| the| time|.|</think>|{FERRY}");
    let react = format!("Thought|:| I| know| it| now|\n|Final| Answer|:| {FERRY}");
    let cited = FERRY.replace("hour|", "hour| [|doc|1|]|");
    let cases = [
        (FERRY, whole()),
        (
            FERRY,
            format!("Here you are.\n\n{}\n\nAnything else?", whole()),
        ),
        (
            FERRY,
            whole()
                .replace(" the trip", "\nthe trip")
                .replace(" is open", "\nis open"),
        ),
        (FERRY, whole().replace(". ", ".\n\n")),
        (FERRY, "It leaves at noon.".to_owned()),
        (FERRY, "The ferry leaves at noon.".to_owned()),
        (FERRY, "noon".to_owned()),
        (FERRY, "Die Fähre legt mittags an Pier vier ab.".to_owned()),
        (FERRY, whole().replace("noon", "12:00")),
        (FERRY, whole().replace("four", "[redacted]")),
        (FERRY, whole().replace("four", "****")),
        (FERRY, whole().replace('é', "e")),
        (FERRY, whole().replace("noon", "**noon**")),
        (FERRY, without(" The café on board is open.")),
        (FERRY, without(" The last one is at six.")),
        (FERRY, without(", and the trip takes an hour")),
        (
            FERRY,
            "The ferry leaves at noon from… [truncated]".to_owned(),
        ),
        (&thinking, whole()),
        (&react, whole()),
        (&cited, whole()),
        (&format!("{FERRY}| TER|MINATE"), whole()),
        (&format!("```|text|\n|{FERRY}|\n|```"), whole()),
        (
            "Pack| a| warm| hat|,| a| long| coat|,| a| red| map|.",
            "Pack a warm hat, a red map, a long coat.".into(),
        ),
        (
            "A draft of it.\n\n|The final text.",
            "The final text.".into(),
        ),
        (r#"{"|time|":| "noon|",| "pier|":| 4|}"#, "noon".into()),
        (
            "The ferry, as I said, now leaves at noon.",
            "The ferry, as I said, leaves at noon.".into(),
        ),
    ];
    for (chunks, copy) in cases {
        assert_eq!(damage(chunks, &copy), None, "{copy}");
    }
}

proptest::proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_two_texts_can_be_compared(
        chunks in "([ab é.\n<]{1,4}\\|?){0,24}[a.]",
        dropped in 0..20_usize,
        added in "[ab é.\n]{0,3}",
    ) {
        let mut pieces: Vec<_> = chunks.split('|').collect();
        assert_eq!(damage(&chunks, &pieces.concat()), None);
        let at = dropped % pieces.len();
        pieces[at] = &added;
        damage(&chunks, &pieces.concat());
    }
}
