//! Suggests the name that was meant.

/// The score above which a name is close enough to suggest, from 0 to 1.
const MIN_SIMILARITY: f64 = 0.8;

/// Returns the candidate that `typed` is most likely a typo for.
pub fn closest<'a>(typed: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let scored = candidates.map(|candidate| (strsim::jaro_winkler(typed, candidate), candidate));
    scored
        // The score is too strict with two swapped letters in a short word.
        .filter(|(score, candidate)| {
            *score > MIN_SIMILARITY || strsim::osa_distance(typed, candidate) == 1
        })
        .max_by(|(a, _), (b, _)| a.total_cmp(b))
        .map(|(_, candidate)| candidate)
}
