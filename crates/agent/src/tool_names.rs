//! Makes tool names that OpenAI's API accepts, in the same way as dsh-a2a does.

pub(crate) const LONGEST_NAME: usize = 64;
/// How much of a name is kept when `_` and a hash are added to it.
const LONGEST_STEM: usize = 55;

pub(crate) fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

/// Names the tool for a peer's skill `a2a__PEER__SKILL`, and adds a hash if that name is taken.
pub fn tool_name(peer: &str, skill: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let raw = format!("a2a__{peer}__{skill}");
    let name: String = raw
        .chars()
        .map(|character| {
            if is_name_character(character) {
                character
            } else {
                '_'
            }
        })
        .take(LONGEST_NAME)
        .collect();
    if !is_taken(&name) {
        return name;
    }
    let hash = raw.encode_utf16().fold(0_u32, |hash, unit| {
        hash.wrapping_mul(31).wrapping_add(unit.into())
    });
    let stem = &name[..name.len().min(LONGEST_STEM)];
    format!("{stem}_{hash:x}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_legal_and_distinct() {
        assert_eq!(
            tool_name("b", "plan trip/é", |_| false),
            "a2a__b__plan_trip__"
        );
        let long = "x".repeat(80);
        let first = tool_name("b", &long, |_| false);
        let [second, third] =
            ["1", "2"].map(|end| tool_name("b", &(long.clone() + end), |name| name == first));
        assert!(first != second && second != third);
        assert!(
            [first, second, third]
                .iter()
                .all(|name| name.len() <= LONGEST_NAME)
        );
    }
}
