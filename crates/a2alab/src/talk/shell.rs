//! Quotes text for the commands that the user is invited to copy.

/// Quotes an agent's text as one word of a shell command.
pub fn shell_word(text: &str) -> String {
    shlex::try_quote(&a2alab_check::safe::line(text))
        .unwrap_or_default()
        .into_owned()
}
