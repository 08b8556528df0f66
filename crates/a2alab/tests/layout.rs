//! Reads the workspace's sources, and holds them to the layout in `docs/architecture.md`.
#![allow(clippy::unwrap_used)]

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// For each top-level module of a crate, the others that it imports, and a file that does so.
type Imports = BTreeMap<String, BTreeMap<String, PathBuf>>;

/// A source file, without its test code and its plain comments.
struct SourceFile {
    /// The path from the crate's `src` folder.
    path: PathBuf,
    /// The path of its module, which is empty for the crate's root.
    module: Vec<String>,
    tokens: Vec<TokenTree>,
}

impl SourceFile {
    fn new(path: &Path, text: &str) -> Self {
        let mut module: Vec<_> = path
            .with_extension("")
            .iter()
            .map(|name| name.to_str().unwrap().to_owned())
            .collect();
        module.pop_if(|name| ["lib", "main", "mod"].contains(&name.as_str()));
        Self {
            path: path.to_owned(),
            module,
            tokens: without_tests(text.parse().unwrap()),
        }
    }

    /// Returns the modules that this file declares with `mod name;`.
    fn child_modules(&self) -> Vec<String> {
        let declarations = self
            .tokens
            .windows(3)
            .filter(|tokens| is(&tokens[0], "mod") && is(&tokens[2], ";"));
        declarations.map(|tokens| tokens[1].to_string()).collect()
    }
}

fn crates() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Reads the files of a crate's library, by following its `mod` lines.
fn read_crate(name: &str) -> Vec<SourceFile> {
    let root = crates().join(name).join("src");
    let mut files = Vec::new();
    let mut unread = vec![PathBuf::from("lib.rs")];
    while let Some(path) = unread.pop() {
        let text = std::fs::read_to_string(root.join(&path))
            .unwrap_or_else(|error| panic!("{name}: {}: {error}", path.display()));
        let file = SourceFile::new(&path, &text);
        for child in file.child_modules() {
            let folder = PathBuf::from_iter(&file.module).join(child.trim_start_matches("r#"));
            let single_file = folder.with_extension("rs");
            unread.push(if root.join(&single_file).exists() {
                single_file
            } else {
                folder.join("mod.rs")
            });
        }
        files.push(file);
    }
    files
}

/// Returns whether the token is this word or punctuation.
fn is(token: &TokenTree, text: &str) -> bool {
    !matches!(token, TokenTree::Group(_)) && token.to_string() == text
}

fn is_in_braces(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace)
}

fn is_test_attribute(token: &TokenTree) -> bool {
    let text = token.to_string().replace(' ', "");
    text == "[test]" || text == "[cfg(test)]" || text.starts_with("[cfg(all(test,")
}

/// Drops every item that is compiled only for tests.
fn without_tests(stream: TokenStream) -> Vec<TokenTree> {
    let mut kept = Vec::new();
    let mut tokens = stream.into_iter().peekable();
    while let Some(token) = tokens.next() {
        if is(&token, "#") && tokens.peek().is_some_and(is_test_attribute) {
            tokens.find(|token| is(token, ";") || is_in_braces(token));
        } else if let TokenTree::Group(group) = token {
            let inner = without_tests(group.stream()).into_iter().collect();
            kept.push(proc_macro2::Group::new(group.delimiter(), inner).into());
        } else {
            kept.push(token);
        }
    }
    kept
}

/// Collects the first name of each path from the crate's root, in a module at this `depth`.
fn collect_root_names(tokens: &[TokenTree], depth: usize, names: &mut BTreeSet<String>) {
    let mut supers = 0;
    for (index, token) in tokens.iter().enumerate() {
        if let TokenTree::Group(group) = token {
            let is_module = index >= 2 && is(&tokens[index - 2], "mod");
            collect_root_names(
                &Vec::from_iter(group.stream()),
                depth + usize::from(is_module),
                names,
            );
        }
        if is(token, "super") {
            supers += 1;
        } else if !is(token, ":") {
            supers = 0;
        }
        let is_root = is(token, "crate") || (is(token, "super") && supers == depth);
        if is_root
            && let [first, second, next, ..] = &tokens[index + 1..]
            && is(first, ":")
            && is(second, ":")
        {
            names.extend(first_names(next));
        }
    }
}

/// Returns `a` for `a`, and `a` and `c` for `{a::b, c}`.
fn first_names(token: &TokenTree) -> Vec<String> {
    let TokenTree::Group(group) = token else {
        return vec![token.to_string()];
    };
    let tokens = Vec::from_iter(group.stream());
    let paths = tokens.split(|token| is(token, ","));
    paths
        .filter_map(<[_]>::first)
        .flat_map(first_names)
        .collect()
}

/// Finds the imports between top-level modules. An item of the crate's root is no module.
fn imports(files: &[SourceFile]) -> Imports {
    let modules: BTreeSet<_> = files
        .iter()
        .filter_map(|file| file.module.first())
        .collect();
    let mut imports = Imports::new();
    for file in files {
        let Some(importer) = file.module.first() else {
            continue;
        };
        let mut names = BTreeSet::new();
        collect_root_names(&file.tokens, file.module.len(), &mut names);
        let imported = imports.entry(importer.clone()).or_default();
        for name in names {
            if name != *importer && modules.contains(&name) {
                imported.insert(name, file.path.clone());
            }
        }
    }
    imports
}

/// Returns the modules of a shortest circle from `start` back to it, if there is one.
fn circle_through<'a>(start: &'a str, imports: &'a Imports) -> Option<Vec<&'a str>> {
    let mut seen = BTreeSet::new();
    let mut paths = VecDeque::from([vec![start]]);
    while let Some(path) = paths.pop_front() {
        for next in imports[*path.last().unwrap()].keys() {
            if next == start {
                return Some(path);
            }
            if seen.insert(next) {
                paths.push_back([&path[..], &[next]].concat());
            }
        }
    }
    None
}

/// Describes the circles among these files' modules, with the file that makes each import.
fn circles(files: &[SourceFile]) -> BTreeSet<String> {
    let imports = imports(files);
    let mut found = BTreeSet::new();
    for mut circle in imports
        .keys()
        .filter_map(|module| circle_through(module, &imports))
    {
        // A circle reads the same from whichever of its modules it was found.
        let first = (0..circle.len())
            .min_by_key(|index| circle[*index])
            .unwrap();
        circle.rotate_left(first);
        circle.push(circle[0]);
        let steps: Vec<_> = circle
            .windows(2)
            .map(|pair| {
                format!(
                    "{} imports {}",
                    imports[pair[0]][pair[1]].display(),
                    pair[1]
                )
            })
            .collect();
        found.insert(steps.join(", "));
    }
    found
}

/// Returns whether code, a string or a doc comment names Nova or Agent Shaker.
fn names_a_dialect(file: &SourceFile) -> bool {
    let text = TokenStream::from_iter(file.tokens.clone()).to_string();
    let mut words = text.split(|character: char| !character.is_alphabetic());
    words.any(|word| {
        ["Nova", "Shaker"]
            .iter()
            .any(|name| word.contains(name) || word.eq_ignore_ascii_case(name))
    })
}

#[test]
fn no_crate_has_an_import_circle() {
    let mut found = Vec::new();
    for entry in crates().read_dir().unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let files = read_crate(&name);
        assert!(files.len() > 1, "no modules were found in {name}");
        found.extend(
            circles(&files)
                .iter()
                .map(|circle| format!("{name}: {circle}")),
        );
    }
    assert!(found.is_empty(), "\n{}", found.join("\n"));
}

#[test]
fn the_shared_crates_name_no_dialect() {
    let mut found = Vec::new();
    for name in ["check", "client"] {
        for file in read_crate(name).into_iter().filter(names_a_dialect) {
            found.push(format!("{name}: {}", file.path.display()));
        }
    }
    assert!(found.is_empty(), "\n{}", found.join("\n"));
}

#[test]
fn a_circle_is_found_however_its_imports_are_written() {
    let circles_with = |last: &str| {
        let files = [
            ("lib.rs", "mod a; mod b; mod c; pub use a::Item;"),
            ("a.rs", "use crate::{Item, b::{One, Two}};"),
            ("b/inner.rs", "fn call() { super::super::c::run() }"),
            ("c.rs", last),
        ];
        Vec::from_iter(circles(
            &files.map(|(path, text)| SourceFile::new(Path::new(path), text)),
        ))
    };
    for closing in [
        "use crate::a;",
        "use super::a::Item;",
        "mod d { use super::super::a; }",
    ] {
        assert_eq!(
            circles_with(closing),
            ["a.rs imports b, b/inner.rs imports c, c.rs imports a"]
        );
    }
    for harmless in [
        "use crate::Item;",
        "#[cfg(test)] mod tests { use crate::a; }",
        "mod a {} mod d { use super::a; }",
        "/// See [`crate::a`].\nfn run() {}",
    ] {
        assert_eq!(circles_with(harmless), [""; 0], "{harmless}");
    }
}

#[test]
fn a_dialect_is_found_in_any_name_but_not_in_tests() {
    let is_found = |text| names_a_dialect(&SourceFile::new(Path::new("a.rs"), text));
    assert!(is_found("fn is_nova() {}"));
    assert!(is_found("struct AgentShakerTask;"));
    assert!(!is_found("fn innovate() {} #[test] fn nova() {}"));
}
