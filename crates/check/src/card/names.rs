//! Compares names that cards spell in several ways.

/// Drops case, dashes and underscores, so that `pushNotifications`, `push_notifications` and
/// `push-notifications` compare equal.
pub fn normalized(name: &str) -> String {
    name.replace(['_', '-'], "").to_lowercase()
}
