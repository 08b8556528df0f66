//! Puts the terminal back as it was, if the process ends while the line editor has it in raw mode.

use std::fs::File;
use std::io::Write;

use parking_lot::Mutex;
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetpgrp, tcsetattr};

/// Turns off bracketed paste, which the editor turns on, and leaves the prompt's line.
const LEAVE_PROMPT: &[u8] = b"\x1b[?2004l\n";

/// The terminal and its settings from before the prompt, while a prompt is up.
static BEFORE_PROMPT: Mutex<Option<(File, Termios)>> = Mutex::new(None);

/// Runs `prompt`, which changes the terminal's settings until it returns.
pub(super) fn while_prompting<T>(prompt: impl FnOnce() -> T) -> T {
    *BEFORE_PROMPT.lock() = current_settings();
    let result = prompt();
    *BEFORE_PROMPT.lock() = None;
    result
}

/// Reads the settings of the terminal that the editor uses: the process's own, or else standard
/// input.
fn current_settings() -> Option<(File, Termios)> {
    let open = |path| File::options().read(true).write(true).open(path);
    let terminal = open("/dev/tty").or_else(|_| open("/dev/stdin")).ok()?;
    let settings = tcgetattr(&terminal).ok()?;
    Some((terminal, settings))
}

/// Undoes what a prompt that is still up has done to the terminal.
pub fn restore_terminal() {
    let Some((mut terminal, settings)) = BEFORE_PROMPT.lock().take() else {
        return;
    };
    // After Ctrl-Z the shell has the terminal, and changing it would stop this process again.
    let is_in_background =
        tcgetpgrp(&terminal).is_ok_and(|group| group != rustix::process::getpgrp());
    let is_raw = tcgetattr(&terminal).is_ok_and(|now| now.local_modes != settings.local_modes);
    if is_raw && !is_in_background {
        _ = tcsetattr(&terminal, OptionalActions::Now, &settings);
        _ = terminal.write_all(LEAVE_PROMPT);
    }
}
