//! Turns a text into a vector of length 1, by hashing its words.
//!
//! Each word adds to a few places that its hash picks. So texts are as near as the words that they
//! share, and texts that share none are close to right angles.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

/// How many places a word adds to. With only one, two words that met there would count as equal.
const PLACES_PER_WORD: usize = 16;
/// English words that say little about a text's subject, and how much each of them counts.
const COMMON_WORDS: &str = "a an and are as at be by can did do does for from has have how i in is \
    it of on or s that the this to was were what when where which who why will with you";
const COMMON_WORD_WEIGHT: f64 = 0.3;

/// A word. In scripts that have no spaces, each character is one.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    let unspaced = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}";
    Regex::new(&format!(r"[{unspaced}]|[\w--_{unspaced}]+")).expect("the pattern is valid")
});

/// Returns the vector of `text`. It is the same on every machine, since users store vectors.
pub(super) fn embed(text: &str, dimensions: usize) -> Vec<f32> {
    let text = text.to_lowercase();
    let mut counts = BTreeMap::new();
    for word in WORD.find_iter(&text) {
        *counts.entry(word.as_str()).or_insert(0.0_f64) += 1.0;
    }
    if counts.is_empty() {
        counts.insert(&text, 1.0);
    }
    let mut vector = vec![0.0; dimensions];
    for (word, count) in counts {
        let is_common = COMMON_WORDS.split(' ').any(|common| common == word);
        let weight = if is_common { COMMON_WORD_WEIGHT } else { 1.0 };
        add_word(&mut vector, word, weight * count.sqrt());
    }
    let length = vector.iter().map(|x| x * x).sum::<f64>().sqrt();
    vector.iter().map(|x| (x / length) as f32).collect()
}

fn add_word(vector: &mut [f64], word: &str, weight: f64) {
    let mut state = fnv1a(word);
    for _ in 0..PLACES_PER_WORD {
        let place = splitmix(&mut state) % vector.len() as u64;
        // The sizes vary from 1 to 2, so that two of them never cancel each other.
        let draw = splitmix(&mut state) as i64 as f64 / i64::MAX as f64;
        vector[place as usize] += weight * (draw + draw.signum());
    }
}

// The hash and the generator are written out, since those of libraries may change with a release.

fn fnv1a(word: &str) -> u64 {
    word.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}

fn splitmix(state: &mut u64) -> u64 {
    *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let mixed = (*state ^ (*state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ (mixed >> 31)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nearness(first: &str, second: &str, dimensions: usize) -> f32 {
        let pairs = std::iter::zip(embed(first, dimensions), embed(second, dimensions));
        pairs.map(|(x, y)| x * y).sum()
    }

    #[test]
    fn every_text_has_length_one_at_every_size() {
        for text in ["a", "?!", " ", "The ferry leaves at noon.", "渡轮中午出发"] {
            for dimensions in [1, 2, 7, 1536] {
                let length = nearness(text, text, dimensions);
                assert!((length - 1.0).abs() < 1e-5, "{text} {dimensions}");
            }
        }
    }

    #[test]
    fn one_shared_word_beats_a_thousand_texts_that_share_none() {
        let text = |name: &str| (0..10).map(|n| format!("{name}x{n} ")).collect::<String>();
        let query = "ferry timetable";
        for dimensions in [768, 1536] {
            let related = nearness(query, &format!("Ferry, {}", text("r")), dimensions);
            for other in 0..1000 {
                assert!(nearness(query, &text(&other.to_string()), dimensions) < related);
            }
        }
    }

    #[test]
    fn the_subject_counts_for_more_than_common_words_in_any_script() {
        for (query, near, far) in [
            (
                "What is the price of a ferry?",
                "Ferry tickets cost 40 kroner.",
                "What is the name of a cat?",
            ),
            ("渡轮几点出发", "渡轮在中午离港", "今天的天气很冷"),
            ("ПАРОМ", "паром уходит", "кошка спит"),
        ] {
            assert!(
                nearness(query, near, 256) > nearness(query, far, 256),
                "{query}"
            );
        }
    }

    #[test]
    fn a_stored_vector_stays_valid() {
        assert_eq!(
            embed("The ferry", 3),
            [-0.852_862_24, 0.154_893_68, -0.498_632_1]
        );
    }
}
