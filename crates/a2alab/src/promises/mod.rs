//! Checks that this build still offers what the docs of a release showed: the commands and flags,
//! the fields of the schemas, and the ids of the rules and probes.
//!
//! `SNAPSHOTS=overwrite` adds new promises to `testdata/promises`, and never removes one.

mod file;
mod flags;
mod schemas;

use std::collections::BTreeSet;
use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use clap::CommandFactory;
use file::{Grouping, Promise, Promises};

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(path)
}

fn lines<'a>(promises: impl Iterator<Item = &'a Promise>) -> String {
    promises.map(|promise| format!("{promise}\n")).collect()
}

/// Fails if the file `name` has a promise that is not `offered`, or lacks one that is.
#[track_caller]
fn assert_keeps(name: &str, offered: &Promises, grouping: Grouping) {
    let path = repository(&format!("testdata/promises/{name}.txt"));
    let made = file::parse(&read_to_string(&path).unwrap());
    let broken = lines(made.difference(offered));
    assert!(
        broken.is_empty(),
        "programs that use these would break:\n{broken}"
    );
    if std::env::var("SNAPSHOTS").is_ok_and(|action| action == "overwrite") {
        std::fs::write(path, file::format(offered, grouping)).unwrap();
        return;
    }
    let new = lines(offered.difference(&made));
    assert!(
        new.is_empty(),
        "if these are meant to last, run with SNAPSHOTS=overwrite:\n{new}"
    );
}

#[test]
fn the_commands_and_flags_are_kept() {
    let mut cli = crate::commands::Cli::command();
    cli.build();
    assert_keeps("flags", &flags::of(&cli, "a2alab"), Grouping::SharedLines);
}

#[test]
fn the_fields_of_every_schema_are_kept() {
    let mut promises = Promises::new();
    for entry in repository("docs/schemas").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_prefix().unwrap().to_str().unwrap();
        let schema = serde_json::from_str(&read_to_string(&path).unwrap()).unwrap();
        promises.extend(schemas::of(name, &schema));
    }
    assert_keeps("fields", &promises, Grouping::SameOwners);
}

#[test]
fn the_rules_keep_their_names_and_severities_and_the_probes_their_ids() {
    let rules = a2alab_check::rules::Rule::every()
        .map(|rule| Promise::new("rules", rule.id, rule.level.to_string()));
    let probes = a2alab_probe::ALL
        .iter()
        .map(|probe| Promise::new("probes", probe.id, "exists"));
    assert_keeps("ids", &rules.chain(probes).collect(), Grouping::SameOwners);
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|character: char| !character.is_alphanumeric() && character != '_')
}

/// Returns the names of the public items and fields in `source` that the reference shows.
fn public_names(source: &str) -> Vec<&str> {
    let lines: Vec<_> = source.lines().map(str::trim).collect();
    let declarations = lines
        .windows(2)
        .filter(|pair| pair[0] != "#[doc(hidden)]")
        .filter_map(|pair| pair[1].strip_prefix("pub "))
        .filter(|declaration| !declaration.starts_with("use "));
    let is_name = |word: &&str| !["async", "fn", "struct", "enum"].contains(word);
    declarations
        .filter_map(|declaration| words(declaration).find(is_name))
        .collect()
}

/// The compiler checks that the program still builds. This checks that it leaves nothing out.
#[test]
fn the_frozen_program_names_every_public_item() {
    let program = read_to_string(repository("crates/a2alab/tests/library_v1.rs")).unwrap();
    let used: BTreeSet<_> = words(&program).collect();
    let mut files = vec![
        repository("crates/a2alab/src/mock.rs"),
        repository("crates/a2alab/src/check.rs"),
    ];
    for entry in repository("crates/client/src/api").read_dir().unwrap() {
        let path = entry.unwrap().path();
        files.push(if path.is_dir() {
            path.join("mod.rs")
        } else {
            path
        });
    }
    let source: String = files
        .iter()
        .map(|path| read_to_string(path).unwrap())
        .collect();
    let mut unused = public_names(&source);
    unused.retain(|name| !used.contains(name));
    assert_eq!(unused, [""; 0]);
}
