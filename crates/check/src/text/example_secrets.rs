//! Tells a credential that is only an example from one that works.

use super::words::{contains_any, is_one_of, last_bytes};

/// How many bytes before a credential are read.
const LOOK_BEHIND: usize = 200;

/// The starts of values that vendors print in their documentation. They are the subject
/// "1234567890" of the sample JSON Web Token, Stripe's public test key and GitHub's sample token.
const DOCUMENTED: [&str; 3] = [
    ".eyJzdWIiOiIxMjM0NTY3ODkw",
    "_test_4eC39HqLyjWD",
    "_16C7e42F292c6912",
];
/// User names that examples put in a URL.
const STOCK_USERS: &str = "user|username|myuser|my_user|your_user|youruser|user1|foo";
/// Words with which a text announces an example.
const ANNOUNCEMENTS: &str =
    "example,|example:|example |sample |sample:|e.g.|for instance|dummy|made-up|>>> ";

/// Returns whether `value`, which follows `before`, is surely an example.
pub fn is_example(before: &str, value: &str) -> bool {
    DOCUMENTED.iter().any(|sample| value.contains(sample))
        || (follows_a_stock_user(before) && contains_any(&value.to_lowercase(), "pass|secret"))
}

/// Returns whether the text before a credential presents it as an example. It may still be real.
pub fn is_presented_as_example(before: &str) -> bool {
    contains_any(
        &last_bytes(before, LOOK_BEHIND).to_lowercase(),
        ANNOUNCEMENTS,
    )
}

fn follows_a_stock_user(before: &str) -> bool {
    let user = last_bytes(before, LOOK_BEHIND)
        .strip_suffix(':')
        .and_then(|start| start.rsplit_once('/'));
    user.is_some_and(|(_, user)| is_one_of(user, STOCK_USERS))
}
