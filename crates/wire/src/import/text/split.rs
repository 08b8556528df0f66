//! Cuts the lines of a body into its turns.

use super::Naming;
use super::lines::Line;
use super::notes::Notes;
use crate::import::turns::{self, Origin};

/// Gives each line to the turn of its event.
pub(super) fn by_turn<'a>(
    lines: Vec<Line<'a>>,
    naming: Naming,
    notes: &mut Notes,
) -> Vec<Vec<Line<'a>>> {
    let mut events = turns::summarize(lines.iter().map(|line| &*line.text));
    let mut starts = Vec::with_capacity(events.len());
    let mut previous = 0;
    for event in &mut events {
        let data = (event.line as usize).clamp(previous + 1, lines.len()) - 1;
        let is_own_field = |line: &&Line<'_>| line.starts_with("event:") || line.starts_with("id:");
        let fields = lines[previous..data].iter().rev().take_while(is_own_field);
        starts.push(data - fields.count());
        let since_previous = &lines[(previous + 1).min(data)..=data];
        event.follows_request = since_previous.iter().any(|line| line.follows_request);
        previous = data;
    }
    let origin = match naming {
        _ if notes.is_reframed() => Origin::Printed,
        Naming::Other => Origin::Session,
        Naming::Sse | Naming::Unknown => Origin::Response,
    };
    let assigned = turns::assign(&events, origin);
    if origin == Origin::Response && assigned != turns::assign(&events, Origin::Session) {
        notes.remark("read as one response; if it holds several turns, save it with a name such as turns.txt");
    }

    let mut changes = starts.into_iter().zip(assigned).peekable();
    let mut bodies: Vec<Vec<Line<'_>>> = Vec::new();
    let mut current = 0;
    for (index, line) in lines.into_iter().enumerate() {
        // Events that share a line stay in one turn.
        while let Some((_, turn)) = changes.next_if(|(start, _)| *start <= index) {
            current = turn;
        }
        bodies.resize_with(bodies.len().max(current + 1), Vec::new);
        bodies[current].push(line);
    }
    bodies.retain(|body| !body.is_empty());
    bodies
}
