//! Names that OpenAI's API takes for a tool, made as dsh-a2a makes them.

pub(crate) const LONGEST_NAME: usize = 64;
/// Leaves room for `_` and a hash.
const LONGEST_STEM: usize = 55;

pub(crate) fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

pub fn of_skill(peer: &str, skill: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let raw = format!("a2a__{peer}__{skill}");
    let safe = raw.chars().map(|character| {
        if is_name_character(character) {
            character
        } else {
            '_'
        }
    });
    let name: String = safe.take(LONGEST_NAME).collect();
    if !is_taken(&name) {
        return name;
    }
    let hash = raw.encode_utf16().fold(0_u32, |hash, unit| {
        hash.wrapping_mul(31).wrapping_add(unit.into())
    });
    format!("{}_{hash:x}", &name[..name.len().min(LONGEST_STEM)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_legal_and_distinct() {
        assert_eq!(
            of_skill("b", "plan trip/é", |_| false),
            "a2a__b__plan_trip__"
        );
        let long = "x".repeat(80);
        let first = of_skill("b", &long, |_| false);
        let [second, third] =
            ["1", "2"].map(|end| of_skill("b", &(long.clone() + end), |name| name == first));
        assert!(first != second && second != third);
        assert!(
            [first, second, third]
                .iter()
                .all(|name| name.len() <= LONGEST_NAME)
        );
    }
}
