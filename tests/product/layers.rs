//! Imports point one way, and nothing that makes a message can name a row.

use std::path::Path;

use crate::support::text;

/// From the bottom up, as docs/architecture.md lists them.
const LAYERS: [&str; 23] = [
    "error",
    "text",
    "limits",
    "names",
    "progress",
    "codec",
    "model_folder",
    "math",
    "torch",
    "data",
    "cells",
    "cda",
    "glc",
    "embed",
    "session",
    "label",
    "store",
    "net",
    "site",
    "peer",
    "report",
    "evaluate",
    "daemon",
];

/// The code of one top-level module.
fn source(module: &str) -> String {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let is_part = |path: &Path| {
        path.extension().is_some_and(|ending| ending == "rs")
            && (path.starts_with(root.join(module)) || path == root.join(format!("{module}.rs")))
    };
    files.filter(|path| is_part(path)).map(text).collect()
}

fn uses(source: &str, module: &str) -> bool {
    let paths = source.split("crate::").skip(1).map(|rest| {
        if rest.starts_with('{') {
            rest.split('}').next().unwrap()
        } else {
            rest.split(|c: char| !c.is_alphanumeric()).next().unwrap()
        }
    });
    paths.flat_map(|names| names.split(['{', ',', ' '])).any(|name| name == module)
}

#[test]
fn no_import_points_up() {
    assert!(uses(&source("cells"), "data") && uses(&source("session"), "codec"));
    for (height, module) in LAYERS.iter().enumerate() {
        let source = source(module);
        assert!(!source.is_empty());
        for above in LAYERS[height + 1..].iter().chain(&["cli"]) {
            assert!(!uses(&source, above), "{module} imports {above}");
        }
    }
}

#[test]
fn a_session_cannot_see_rows_and_libtorch_stays_in_its_place() {
    for module in ["session", "cda"] {
        let source = source(module);
        assert!(
            !uses(&source, "data") && ["Survey", "Book", "Release"].iter().all(|name| !source.contains(name)),
            "{module}"
        );
    }
    for module in LAYERS.iter().filter(|module| !["torch", "glc", "embed"].contains(module)) {
        assert!(!source(module).contains(" tch::"), "{module}");
    }
}
