//! Turns the library's names of settings into the flags that set them.

use std::collections::HashMap;
use std::sync::LazyLock;

use clap::CommandFactory;

use super::Cli;
use crate::progress::reword;

/// How one flag is written.
struct Flag {
    long: String,
    /// What goes before its value. One that may start with a hyphen is clearer when joined on.
    separator: char,
}

/// Each flag, under the name that the library has for its setting.
static FLAGS: LazyLock<HashMap<String, Flag>> = LazyLock::new(|| {
    let cli = Cli::command();
    let arguments = cli
        .get_subcommands()
        .chain([&cli])
        .flat_map(clap::Command::get_arguments);
    let mut flags = HashMap::new();
    for argument in arguments {
        if let Some(long) = argument.get_long() {
            let separator = if argument.is_allow_hyphen_values_set() {
                '='
            } else {
                ' '
            };
            flags.insert(
                argument.get_id().to_string(),
                Flag {
                    long: long.to_owned(),
                    separator,
                },
            );
        }
    }
    flags
});

/// The flag for `name` or `name=value`, if that names a setting.
fn flag(setting: &str) -> Option<String> {
    Some(match setting.split_once('=') {
        None => format!("--{}", FLAGS.get(setting)?.long),
        Some(("corrections", files)) => format!("--labels {files}"),
        Some((name, value)) => {
            let Flag { long, separator } = FLAGS.get(name)?;
            format!("--{long}{separator}{value}")
        }
    })
}

/// Rewrites each setting as its flag.
pub(super) fn with_flags(text: &str) -> String {
    reword(text, flag)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_become_flags_and_other_text_stays() {
        for (library, shell) in [
            (
                "a larger `min_cell`, or `line_up=order`",
                "a larger --min-cell, or --line-up order",
            ),
            (
                "pass `unlabelled=-1` or `known_as=NAME`",
                "pass --unlabelled=-1 or --as NAME",
            ),
            ("pass `alias=\"é=b\"`", "pass --alias \"é=b\""),
            (
                "the class \"`seed`\" needs `colabel trust` `",
                "the class \"`seed`\" needs `colabel trust` `",
            ),
        ] {
            assert_eq!(with_flags(library), shell);
        }
    }
}
