//! Makes an agent's text safe to show: control characters are escaped, never obeyed or dropped.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::words::last_bytes;

/// Returns whether a terminal or viewer would act on the character instead of showing it.
pub fn is_active(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// Escapes every control character, so that the text stays on one line.
pub fn line(text: &str) -> String {
    escape(text, &[])
}

/// Escapes every control character but line feeds and tabs.
pub fn block(text: &str) -> String {
    escape(text, &['\n', '\t'])
}

/// Like [`block`], for text that is read as prose, where CRLF is an ordinary line end.
pub fn prose(text: &str) -> String {
    block(&text.replace("\r\n", "\n"))
}

fn escape(text: &str, kept: &[char]) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            _ if !is_active(character) || kept.contains(&character) => safe.push(character),
            '\n' | '\r' | '\t' => safe.extend(character.escape_default()),
            '\0'..='\x7f' => safe.push_str(&format!("\\x{:02x}", u32::from(character))),
            _ => safe.extend(character.escape_unicode()),
        }
    }
    safe
}

/// Returns the start of `text`, escaped, on one line of at most `columns`.
pub fn start(text: &str, columns: usize) -> String {
    let safe = line(&text[..text.ceil_char_boundary(max_bytes(columns))]);
    if safe.width() <= columns {
        safe
    } else {
        take_columns(safe.chars(), columns).chain(['…']).collect()
    }
}

/// Returns the end of `text`, escaped, on one line of at most `columns`.
pub fn end(text: &str, columns: usize) -> String {
    let safe = line(last_bytes(text, max_bytes(columns)));
    if safe.width() <= columns {
        return safe;
    }
    let kept: Vec<_> = take_columns(safe.chars().rev(), columns).collect();
    ['…'].into_iter().chain(kept.into_iter().rev()).collect()
}

/// Returns the start of `text`, escaped and padded to exactly `columns`.
pub fn cell(text: &str, columns: usize) -> String {
    let shown = start(text, columns);
    format!("{shown}{:1$}", "", columns.saturating_sub(shown.width()))
}

/// Returns how many bytes are read to fill `columns`, which bounds the work on a long text.
fn max_bytes(columns: usize) -> usize {
    8 * (columns + 1)
}

/// Takes as many characters as fit in `columns` with room for an ellipsis.
fn take_columns(
    characters: impl Iterator<Item = char>,
    columns: usize,
) -> impl Iterator<Item = char> {
    let mut used = 1;
    characters.take_while(move |character| {
        used += character.width().unwrap_or(0);
        used <= columns
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_shown() {
        assert_eq!(
            line("a\x1b[2J\u{9b}\u{202e}\r\n"),
            r"a\x1b[2J\u{9b}\u{202e}\r\n"
        );
        assert_eq!(block("a\tb\r\n👩\u{200d}💻"), "a\tb\\r\n👩\u{200d}💻");
    }

    #[test]
    fn wide_characters_are_cut_by_their_columns() {
        assert_eq!(
            [start("你好世界", 6), end("你好世界", 6), cell("你", 4)],
            ["你好…", "…世界", "你  "]
        );
    }
}
