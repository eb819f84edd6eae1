//! The manual's commands run as they are written.

use std::path::Path;
use std::process::Command;

use crate::support::{BINARY, free_address, ok, succeeded, text};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Runs `script` in a scratch folder that has the examples, with `colabel` on the path.
fn shell(script: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    assert!(
        Command::new("cp")
            .arg("-R")
            .arg(root().join("examples"))
            .arg(folder.path())
            .status()
            .unwrap()
            .success()
    );
    let path = format!(
        "{}:{}",
        Path::new(BINARY).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let script = script.replace("127.0.0.1:7470", &free_address());
    succeeded(
        Command::new("bash")
            .args(["-euo", "pipefail", "-c", &script])
            .env("PATH", path)
            .env("COLABEL_HOME", "home")
            .current_dir(folder.path())
            .output()
            .unwrap(),
    )
}

/// The page's `sh` blocks, one after another. Blocks marked `console` need another machine or the user's own files.
fn commands(page: &str) -> String {
    text(root().join(page))
        .split("```sh\n")
        .skip(1)
        .map(|block| block.split("```").next().unwrap())
        .collect()
}

#[test]
#[ignore = "needs bash and awk; scripts/test.sh runs it"]
fn the_readme_runs() {
    // This test is running because of scripts/test.sh, and scripts/check-install.sh covers building.
    let script = commands("README.md")
        .replace("cargo run --release -- ", "colabel ")
        .replace("scripts/test.sh", "true");
    let printed = shell(&script);
    assert!(
        printed.contains("accuracy alone") && printed.contains("Learned from b"),
        "{printed}"
    );
}

#[test]
#[ignore = "needs bash and awk; scripts/test.sh runs it"]
fn the_two_site_walkthrough_runs() {
    assert!(
        shell(&commands("docs/two-sites.md"))
            .contains("Smallest set that all these messages together can isolate: 10 rows")
    );
    assert!(
        shell("examples/two-sites/run.sh; test -f certs/north/identity.toml")
            .contains("Learned from south")
    );
}

#[test]
#[ignore = "needs bash and awk; scripts/test.sh runs it"]
fn the_consortium_example_runs() {
    let printed = shell(&commands("docs/lessons.md"));
    assert!(
        printed.contains("with no peer") && printed.contains("Learned from c: 4"),
        "{printed}"
    );
}

#[test]
#[ignore = "needs bash and awk; scripts/test.sh runs it"]
fn the_camera_walkthrough_runs() {
    let printed = shell(&commands("docs/cameras.md"));
    let share: f32 = printed
        .split("% of")
        .next()
        .unwrap()
        .rsplit(['\n', ' '])
        .next()
        .unwrap()
        .parse()
        .unwrap();
    assert!(share > 90.0, "{printed}");
}

#[test]
#[ignore = "needs bash and awk; scripts/test.sh runs it"]
fn the_relay_example_runs() {
    assert!(shell(&commands("docs/relay.md")).contains("Learned from south"));
}

#[test]
fn completions_name_the_commands() {
    assert!(ok(root(), "completions bash").contains("reset-ledger"));
}
