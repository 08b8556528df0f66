//! The text of a file of promises, which says each thing once.
//!
//! A heading lists the commands or objects that have the same flags or fields. Each line under it
//! is one of those flags or fields, with all that is promised about it:
//!
//! ```text
//! [a2alab send, a2alab trace]
//! --timeout: defaults to 300s; takes a value
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// One thing that a program may rely on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Promise {
    /// A command, or the path of a JSON object.
    owner: String,
    /// A flag or a field of the owner.
    subject: String,
    fact: String,
}

pub type Promises = BTreeSet<Promise>;

impl Promise {
    pub fn new(owner: &str, subject: &str, fact: impl Into<String>) -> Self {
        Self {
            owner: owner.to_owned(),
            subject: subject.to_owned(),
            fact: fact.into(),
        }
    }
}

impl fmt::Display for Promise {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "[{}] {}: {}",
            self.owner, self.subject, self.fact
        )
    }
}

pub fn parse(text: &str) -> Promises {
    let mut promises = Promises::new();
    let mut owners = "";
    for line in text.lines().filter(|line| !line.is_empty()) {
        if let Some(heading) = line.strip_prefix('[') {
            owners = heading.strip_suffix(']').unwrap();
            continue;
        }
        let (subject, facts) = line.split_once(": ").unwrap();
        for owner in owners.split(", ") {
            promises.extend(
                facts
                    .split("; ")
                    .map(|fact| Promise::new(owner, subject, fact)),
            );
        }
    }
    promises
}

/// What the owners under one heading have in common.
#[derive(Clone, Copy)]
pub enum Grouping {
    /// They share these lines, as commands share a group of flags.
    SharedLines,
    /// They share all their lines, as the objects of one schema definition do.
    SameOwners,
}

pub fn format(promises: &Promises, grouping: Grouping) -> String {
    let mut facts = BTreeMap::<&str, BTreeMap<&str, Vec<&str>>>::new();
    for promise in promises {
        let subjects = facts.entry(&promise.owner).or_default();
        subjects
            .entry(&promise.subject)
            .or_default()
            .push(&promise.fact);
    }
    let mut owners_by_text = BTreeMap::<String, Vec<&str>>::new();
    for (owner, subjects) in facts {
        let lines = subjects
            .iter()
            .map(|(subject, facts)| format!("{subject}: {}\n", facts.join("; ")));
        let texts: Vec<String> = match grouping {
            Grouping::SharedLines => lines.collect(),
            Grouping::SameOwners => vec![lines.collect()],
        };
        for text in texts {
            owners_by_text.entry(text).or_default().push(owner);
        }
    }
    let mut lines_by_heading = BTreeMap::<_, String>::new();
    for (text, owners) in owners_by_text {
        lines_by_heading.entry(owners).or_default().push_str(&text);
    }
    let sections: Vec<_> = lines_by_heading
        .iter()
        .map(|(owners, lines)| format!("[{}]\n{lines}", owners.join(", ")))
        .collect();
    sections.join("\n")
}

#[test]
fn a_shared_flag_is_written_once_and_promised_for_each_command() {
    let text = "[send]\n--stream: is a switch\n\n[send, trace]\n--url: repeats; takes a value\n";
    let promises = parse(text);
    assert_eq!(promises.len(), 5);
    assert!(promises.contains(&Promise::new("trace", "--url", "repeats")));
    assert_eq!(format(&promises, Grouping::SharedLines), text);
    assert_eq!(parse(&format(&promises, Grouping::SameOwners)), promises);
}
