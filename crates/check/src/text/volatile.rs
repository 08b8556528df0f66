//! Finds the ids and the times in a text, which may differ each time that a program writes it.

use std::sync::LazyLock;

use regex::Regex;

/// Matches an id, in the group `id`, or a time. The group `seconds` has those of an ISO time.
pub static VOLATILE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x-u)
        (?<id> [0-9a-fA-F]{8} (?: -[0-9a-fA-F]{4} ){3} -[0-9a-fA-F]{12}
             | \b 00-[0-9a-f]{32}-[0-9a-f]{16}-0[0-9] \b
             | [0-9a-f]{32} \b )
        | \b (?: 20\d\d-\d\d-\d\d (?: [T\x20] \d\d:\d\d (?<seconds> :\d\d (?:\.\d+)? )? (?: Z | [+-]\d\d:?\d\d )? )?
               | WEEKDAY \x20 MONTH \x20{1,2} \d\d? \x20 \d\d:\d\d:\d\d \x20 20\d\d
               | (?: WEEKDAY,\x20 )? (?: MONTH\x20\d\d?, | \d\d?\x20MONTH ) \x20 20\d\d
               | \d\d? [/.] \d\d? [/.] 20\d\d
               | \d\d?:\d\d (?: :\d\d )? (?: \x20[AP]M )?
               | [12]\d{9} (?: \d{3} | \.\d+ )? ) \b";
    let month = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}";
    let weekday = "(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6}";
    let pattern = pattern.replace("MONTH", month).replace("WEEKDAY", weekday);
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Returns `text` without any id or time.
pub fn blanked(text: &str) -> String {
    VOLATILE.replace_all(text, "").into_owned()
}
