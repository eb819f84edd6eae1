//! The library's messages in Python's terms.

use colabel::Error;
use colabel::progress::reword;
use pyo3::prelude::*;
use serde::de::DeserializeOwned;

/// The calls that do what a command does.
const CALLS: [(&str, &str); 12] = [
    ("audit", "Site.audit"),
    ("card", "Site.card"),
    ("check", "Site.check"),
    ("embed", "colabel.embed"),
    ("forget", "Site.forget"),
    ("init", "Site.init"),
    ("inspect", "Site.inspect"),
    ("peers", "Site.peers"),
    ("predict", "Model.predict"),
    ("reset-ledger", "Site.reset_ledger"),
    ("train", "Model.train"),
    ("trust", "Site.trust"),
];

fn literal(value: &str) -> String {
    match value {
        "true" => "True".into(),
        "false" => "False".into(),
        _ if value.starts_with(['"', '\'']) => value.into(),
        _ => format!("\"{value}\""),
    }
}

fn in_python(phrase: &str) -> Option<String> {
    if let Some(words) = phrase.strip_prefix("colabel ") {
        let command = words.split(' ').next()?;
        let (_, call) = CALLS.iter().find(|(name, _)| *name == command)?;
        return Some(format!("`{call}`"));
    }
    if phrase.contains("cargo build") {
        return Some("`scripts/wheels.sh`".into());
    }
    // A simulation takes a file for each site, or `-` for none.
    if let Some(files) = phrase
        .strip_prefix("corrections=")
        .filter(|files| files.contains(' '))
    {
        let each = |file| {
            if file == "-" {
                "None".into()
            } else {
                literal(file)
            }
        };
        let list: Vec<String> = files.split(' ').map(each).collect();
        return Some(format!("`corrections=[{}]`", list.join(", ")));
    }
    if let Some((name, value)) = phrase.split_once('=') {
        return Some(format!("`{name}={}`", literal(value)));
    }
    // The command sets training's settings apart from adaptation's, and `Model.train` need not.
    if let Some(name) = phrase.strip_prefix("source_") {
        return Some(format!("`{name}`"));
    }
    // `labels`, `ids` and `groups` take a column's name too.
    phrase
        .strip_suffix("_column")
        .map(|role| format!("`{role}s`"))
}

/// Rewrites each setting as its argument, and each command as its call.
pub(crate) fn with_arguments(text: &str) -> String {
    reword(text, in_python)
}

/// The exception that `colabel.errors` has for this kind of error.
pub(crate) fn raised(error: Error) -> PyErr {
    let number = match &error {
        Error::File { source, .. } => source.raw_os_error(),
        _ => None,
    };
    let arguments = (error.kind(), with_arguments(&error.to_string()), number);
    Python::attach(|py| {
        let made = py
            .import("colabel.errors")
            .and_then(|module| module.call_method1("of_kind", arguments));
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}

/// Settings from the JSON of their keyword arguments.
pub(crate) fn settings<T: DeserializeOwned>(json: &str) -> colabel::Result<T> {
    // A value has no lines and columns for an error to name.
    let value: serde_json::Value = serde_json::from_str(json)
        .map_err(|_| Error::Input("every setting that is a number must be finite".into()))?;
    serde_path_to_error::deserialize(value).map_err(|error| {
        let path = error.path().to_string().replace('-', "_");
        let argument = path.rsplit('.').next().unwrap_or_default();
        Error::Input(format!("`{argument}`: {}", error.inner()))
    })
}
