//! Finds what a request says of who sent it.

use std::hash::{DefaultHasher, Hash, Hasher};

use a2alab_capture::Headers;

/// Words in the name of a header or a metadata key that tell one caller from another.
const IDENTITY_WORDS: [&str; 10] = [
    "api-key",
    "authorization",
    "cookie",
    "customer",
    "email",
    "forwarded-for",
    "real-ip",
    "session",
    "tenant",
    "user",
];

/// Returns whether a header or a metadata key of this name tells one caller from another.
pub fn names_the_caller(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    IDENTITY_WORDS.iter().any(|word| name.contains(word))
}

/// Hashes the headers that name the caller. They may be credentials, so the hash is only to be
/// compared, and never stored or shown.
pub fn hash_of_caller(headers: &Headers) -> u64 {
    let mut hasher = DefaultHasher::new();
    for header in headers.iter().filter(|(name, _)| names_the_caller(name)) {
        header.hash(&mut hasher);
    }
    hasher.finish()
}
