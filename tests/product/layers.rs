//! Imports point one way, nothing that makes a message can name a row, and flags stay in the command line.
//!
//! The source is read as tokens, and every path is followed to the crate's root, however it is spelled.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::support::text;

/// From the bottom up, as docs/architecture.md lists them.
const LAYERS: [&str; 28] = [
    "error",
    "text",
    "clock",
    "lock",
    "limits",
    "names",
    "progress",
    "codec",
    "model_folder",
    "math",
    "torch",
    "data",
    "privacy",
    "cda",
    "embed",
    "glc",
    "labeller",
    "protocol",
    "fit",
    "store",
    "net",
    "relay",
    "output",
    "site",
    "live",
    "evaluate",
    "daemon",
    "cli",
];

/// What one file's code holds, outside its tests.
#[derive(Default)]
struct Code {
    /// The names that it takes from the crate's root. `*` stands for all of them.
    imports: BTreeSet<String>,
    words: BTreeSet<String>,
    literals: Vec<String>,
    /// The structs, enums and traits that it declares.
    types: Vec<String>,
}

fn is(token: Option<&TokenTree>, text: &str) -> bool {
    token.is_some_and(|token| token.to_string() == text)
}

impl Code {
    /// Reads `source`, which is this many modules below the root.
    fn of(source: &str, depth: usize) -> Self {
        let mut code = Self::default();
        code.read(source.parse().unwrap(), depth);
        code
    }

    fn read(&mut self, stream: TokenStream, depth: usize) {
        let tokens: Vec<TokenTree> = stream.into_iter().collect();
        for (place, token) in tokens.iter().enumerate() {
            let before = |steps: usize| place.checked_sub(steps).map(|place| &tokens[place]);
            match token {
                TokenTree::Group(_) if is(before(2), "mod") && is(before(1), "tests") => {}
                // An attribute may hold a doc comment, and the brackets of `pub(crate)` hold no path.
                TokenTree::Group(group)
                    if group.stream().to_string().starts_with("doc =") || is(before(1), "pub") => {}
                TokenTree::Group(group) => {
                    self.read(group.stream(), depth + usize::from(is(before(2), "mod")))
                }
                TokenTree::Literal(literal) => self.literals.push(literal.to_string()),
                TokenTree::Ident(word) => {
                    self.words.insert(word.to_string());
                    if ["struct", "enum", "trait"]
                        .iter()
                        .any(|kind| is(before(1), kind))
                    {
                        self.types.push(word.to_string());
                    }
                    if word == "crate" || word == "super" {
                        self.follow(&tokens[place..], depth);
                    }
                }
                TokenTree::Punct(_) => {}
            }
        }
    }

    /// Follows the `path` that starts `depth` modules below the root.
    fn follow(&mut self, path: &[TokenTree], depth: usize) {
        let depth = match path.first() {
            Some(TokenTree::Ident(word)) if word == "crate" => 0,
            Some(TokenTree::Ident(word)) if word == "super" => depth.saturating_sub(1),
            Some(TokenTree::Ident(word)) if word == "self" => depth,
            Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace => {
                let inner: Vec<TokenTree> = group.stream().into_iter().collect();
                return inner
                    .split(|token| is(Some(token), ","))
                    .for_each(|branch| self.follow(branch, depth));
            }
            Some(name) if depth == 0 => {
                self.imports.insert(name.to_string());
                return;
            }
            _ => return,
        };
        if is(path.get(1), ":") {
            self.follow(&path[3..], depth);
        } else if depth == 0 {
            // The root under another name reaches everything.
            self.imports.insert("*".into());
        }
    }
}

/// Each file of a top-level module, other than its tests.
fn files(module: &str) -> Vec<(PathBuf, Code)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(&root) {
        let path = entry.unwrap().into_path();
        let name = path.strip_prefix(&root).unwrap().with_extension("");
        let is_test = name.iter().any(|part| part == "tests");
        if path.extension().is_some_and(|ending| ending == "rs")
            && name.starts_with(module)
            && !is_test
        {
            let depth = name.iter().filter(|part| *part != "mod").count();
            files.push((name, Code::of(&text(&path), depth)));
        }
    }
    assert!(!files.is_empty(), "{module} has no files");
    files
}

#[test]
fn the_reader_finds_an_import_however_it_is_spelled() {
    for (source, found) in [
        ("use crate::site::Site;", "site"),
        ("use crate::{error::{At}, site};", "error site"),
        ("use super::super::site::Site;", "site"),
        ("use super::{super::{site::Site}, sibling};", "site"),
        (
            "mod inner { fn f() { println!(\"{}\", super::super::super::site::NAME) } }",
            "site",
        ),
        ("use super::super::*;", "*"),
        ("use crate as root;", "*"),
        ("use super::site; pub(crate) fn f() {} // crate::site", ""),
    ] {
        let imports: Vec<String> = Code::of(source, 2).imports.into_iter().collect();
        assert_eq!(imports.join(" "), found, "{source}");
    }
}

#[test]
fn no_import_points_up() {
    for entry in Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("src")
        .read_dir()
        .unwrap()
    {
        let module = entry
            .unwrap()
            .path()
            .file_stem()
            .unwrap()
            .to_string_lossy()
            .into_owned();
        assert!(
            LAYERS.contains(&&*module) || ["lib", "main", "testing"].contains(&&*module),
            "{module} has no layer"
        );
    }
    for (height, module) in LAYERS.iter().enumerate() {
        let allowed = [&LAYERS[..=height], &["Error", "Result"]].concat();
        for (file, code) in files(module) {
            for import in &code.imports {
                assert!(
                    allowed.contains(&import.as_str()),
                    "{} imports {import}",
                    file.display()
                );
            }
        }
    }
}

fn assert_never_named(modules: impl IntoIterator<Item = &'static str>, words: &[&str]) {
    for (file, code) in modules.into_iter().flat_map(files) {
        for word in words {
            assert!(
                !code.words.contains(*word),
                "{} names {word}",
                file.display()
            );
        }
    }
}

fn all_but(modules: &'static [&str]) -> impl Iterator<Item = &'static str> {
    LAYERS
        .into_iter()
        .filter(|module| !modules.contains(module))
}

#[test]
fn a_session_sees_no_row_and_touches_no_socket_clock_or_file() {
    assert_never_named(
        ["protocol", "cda"],
        &[
            "Dataset",
            "Features",
            "Rows",
            "Survey",
            "Book",
            "Release",
            "Labelling",
        ],
    );
    assert_never_named(
        ["protocol", "cda"],
        &["fs", "net", "time", "tokio", "quinn"],
    );
}

#[test]
fn libtorch_and_flags_stay_in_their_places() {
    assert_never_named(all_but(&["torch", "glc", "embed"]), &["tch"]);
    assert_never_named(all_but(&["cli"]), &["clap"]);
    for (file, code) in all_but(&["cli"]).flat_map(files) {
        // The one exception is a cargo command, which says how to build with libtorch.
        for literal in code
            .literals
            .iter()
            .filter(|literal| !literal.contains("cargo build"))
        {
            let has_flag = literal
                .split("--")
                .skip(1)
                .any(|rest| rest.starts_with(|c: char| c.is_alphabetic() || c == '{'));
            assert!(!has_flag, "{} names a flag in {literal}", file.display());
        }
    }
}

#[test]
fn no_name_stands_for_two_types() {
    let mut homes = BTreeMap::new();
    for (file, code) in LAYERS.into_iter().flat_map(files) {
        for name in code.types {
            let other = homes.insert(name.clone(), file.clone());
            assert_eq!(other, None, "{name} is in {} too", file.display());
        }
    }
}

/// The files that a file at `path` within `data` imports from, by `super::` or `crate::data::`.
fn imports_within_data(path: &Path, all: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
    let source = text(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("src")
            .join(path)
            .with_extension("rs"),
    );
    let module = if path.ends_with("mod") {
        path.parent().unwrap()
    } else {
        path
    };
    let mut found = BTreeSet::new();
    for statement in source.split("\n#[cfg(test)]").next().unwrap().split(';') {
        let Some((_, used)) = statement.split_once("use ") else {
            continue;
        };
        let (start, rest) = match used.split_once("::") {
            Some(("super", rest)) => (module.parent().unwrap(), rest),
            Some(("self", rest)) => (module, rest),
            Some(("crate", rest)) if rest.starts_with("data::") => (Path::new(""), rest),
            _ => continue,
        };
        let (shared, branches) = rest.split_once('{').unwrap_or(("", rest));
        for branch in branches
            .split([',', '}'])
            .map(str::trim)
            .filter(|branch| !branch.is_empty())
        {
            let named = start.join(format!("{shared}{branch}").replace("::", "/"));
            let mut files = named
                .ancestors()
                .flat_map(|file| [file.to_owned(), file.join("mod")]);
            found.extend(files.find(|file| all.contains(file)));
        }
    }
    found
}

#[test]
fn the_files_of_data_import_in_no_circle() {
    let all: BTreeSet<PathBuf> = files("data").into_iter().map(|(path, _)| path).collect();
    let mut left: BTreeMap<_, _> = all
        .iter()
        .map(|path| (path.clone(), imports_within_data(path, &all)))
        .collect();
    assert!(left[Path::new("data/files/line_up")].contains(Path::new("data/files/tables/mod")));
    while let Some(free) = left
        .iter()
        .find(|(_, imports)| imports.iter().all(|import| !left.contains_key(import)))
    {
        let free = free.0.clone();
        left.remove(&free);
    }
    assert!(left.is_empty(), "{left:#?}");
}
