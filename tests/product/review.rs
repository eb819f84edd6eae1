//! The live review, as its page talks to it. tests/python/test_review.py has the page itself.

use std::fs;
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{
    Running, Sites, World, command, eventually, fails, lines, ok, succeeded, text,
};

struct Server {
    process: Running,
    host: String,
    /// The path of the page.
    root: String,
}

/// The status and the body of the answer to a request.
fn exchange(host: &str, start: &str, headers: &str, body: &str) -> io::Result<(u16, String)> {
    let mut stream = TcpStream::connect(host)?;
    let length = body.len();
    let usual =
        format!("connection: close\r\ncontent-type: application/json\r\ncontent-length: {length}");
    stream
        .write_all(format!("{start} HTTP/1.1\r\n{headers}\r\n{usual}\r\n\r\n{body}").as_bytes())?;
    let mut answer = Vec::new();
    stream.read_to_end(&mut answer)?;
    let answer = String::from_utf8_lossy(&answer);
    let (head, body) = answer
        .split_once("\r\n\r\n")
        .ok_or(io::ErrorKind::UnexpectedEof)?;
    Ok((head[9..12].parse().unwrap(), body.to_owned()))
}

impl Server {
    fn start(folder: &Path, words: &str) -> Self {
        let mut process =
            Running::start(&mut command(folder, &format!("review {words} --no-open")));
        let address = process.first_line();
        let Some((host, secret)) = address
            .strip_prefix("http://")
            .and_then(|rest| rest.split_once('/'))
        else {
            panic!("{:?}", process.wait());
        };
        Self {
            host: host.into(),
            root: format!("/{secret}"),
            process,
        }
    }

    fn ask(&self, method: &str, path: &str, body: &str) -> (u16, String) {
        let start = format!("{method} {}{path}", self.root);
        exchange(&self.host, &start, &format!("host: {}", self.host), body).unwrap()
    }

    fn answer(&self, row: usize, label: Option<&str>, was: Option<&str>) -> (u16, String) {
        self.ask(
            "POST",
            "answers",
            &json!([{"row": row, "label": label, "was": was}]).to_string(),
        )
    }

    /// What the page draws, once that has learned from every answer.
    fn content(&self) -> Value {
        let mut news = Value::Null;
        eventually("the review has learned", || {
            news = serde_json::from_str(&self.ask("GET", "news", "").1).unwrap();
            news["isLearning"] == false
        });
        assert_eq!(news["problems"], json!([]));
        news["content"].take()
    }

    #[track_caller]
    fn close(self) -> String {
        succeeded(self.process.signal("INT"))
    }
}

fn answers_in(folder: &Path) -> Vec<String> {
    let lines = lines(folder.join("out/corrections.csv"));
    lines
        .iter()
        .map(|line| format!("{} {}", line[0], line[1]))
        .collect()
}

fn folder_with_rows() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    World::pair()[0].save(folder.path().join("a.csv"));
    folder
}

#[test]
fn a_named_cluster_is_labelled_at_once_and_taught_in_the_next_session() {
    let sites = Sites::new();
    // The cells are frozen before the name exists.
    sites.good_session(["", ""]);
    let server = Server::start(sites.folder(), "a.csv --home a --out out");
    let before = server.content();
    assert_eq!(
        [&before["site"], &before["data"], &before["clusterCount"]],
        [&json!("a"), &json!("a.csv"), &json!(3)]
    );
    let cluster = &before["clusters"][0];
    let seen: Vec<&Value> = ["typical", "borderline"]
        .iter()
        .flat_map(|part| cluster[part].as_array().unwrap())
        .collect();
    let changes: Vec<Value> = seen
        .iter()
        .map(|row| json!({"row": row, "label": "novel"}))
        .collect();
    assert_eq!(
        server.ask("POST", "answers", &json!(changes).to_string()).0,
        200
    );
    assert_eq!(server.content()["clusterCount"], 2);
    let novel = |file: &str, origin: &str| {
        let lines = lines(sites.path(file));
        lines
            .iter()
            .filter(|line| line[1] == "novel" && line[3] == origin)
            .count()
    };
    eventually("the folder has the name", || {
        fs::read_to_string(sites.path("out/labels.csv"))
            .is_ok_and(|labels| labels.contains("novel"))
    });
    assert!(server.close().contains("Learned from b: c4, c5"));
    assert_eq!(
        [
            novel("out/labels.csv", "given"),
            novel("out/labels.csv", "inferred")
        ],
        [10, 10]
    );

    let forgetful = sites.ok("label a.csv --home a --out out");
    assert!(
        forgetful.contains("corrections.csv\" are not used"),
        "{forgetful}"
    );
    sites.good_session(["--labels out/corrections.csv", ""]);
    assert!((18..=20).contains(&novel("out-b/labels.csv", "peer")));
}

#[test]
fn the_folder_ends_as_label_would_write_it_also_past_the_sample() {
    for each in [20, 900] {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        World::new(9, 6)
            .sample(0, |_| each, 0..4, 3)
            .save(at("a.csv"));
        fs::write(at("old.csv"), "id,label,suggested\nr5,c0,c1\n").unwrap();
        let server = Server::start(folder.path(), "a.csv --labels old.csv --out out");
        for (row, label) in [
            (5 * each, "=new, \"class\""),
            (7, "unknown"),
            (0, "c1"),
            (9, "c0"),
        ] {
            assert_eq!(server.answer(row, Some(label), None).0, 200);
        }
        assert_eq!(server.answer(0, None, Some("c1")).0, 200);
        assert_eq!(server.answer(5, None, Some("c0")).0, 400);
        assert_eq!(server.answer(8 * each + 9, Some("4.0"), None).0, 200);
        server.close();
        assert_eq!(answers_in(folder.path()).len(), 5);
        ok(
            folder.path(),
            "label a.csv --labels out/corrections.csv --out again",
        );
        for file in ["labels.csv", "review.csv", "discovered.csv", "summary.json"] {
            assert!(
                text(at("out").join(file)) == text(at("again").join(file)),
                "{file}"
            );
        }
    }
}

#[test]
fn killing_the_server_loses_no_acknowledged_answer() {
    let folder = folder_with_rows();
    let mut acknowledged = Vec::new();
    let mut rows = 3..180;
    for more in [1, 2, 5, 13] {
        let Server {
            process,
            host,
            root,
        } = Server::start(folder.path(), "a.csv --out out");
        let (acknowledge, acknowledgements) = std::sync::mpsc::channel();
        std::thread::scope(|threads| {
            threads.spawn(|| {
                for row in rows.by_ref().take(40) {
                    let body = json!([{"row": row, "label": "c0"}]).to_string();
                    match exchange(
                        &host,
                        &format!("POST {root}answers"),
                        &format!("host: {host}"),
                        &body,
                    ) {
                        Ok((200, _)) => acknowledge.send(format!("r{row} c0")).unwrap(),
                        _ => break,
                    }
                }
            });
            acknowledged.extend(acknowledgements.iter().take(more));
            drop(process);
        });
        acknowledged.extend(acknowledgements.try_iter());
        let saved = answers_in(folder.path());
        assert!(acknowledged.iter().all(|answer| saved.contains(answer)));
    }
    ok(
        folder.path(),
        "label a.csv --labels out/corrections.csv --out out",
    );
}

#[test]
fn no_tab_review_or_saved_file_overwrites_another() {
    let folder = folder_with_rows();
    let server = Server::start(folder.path(), "a.csv --out out");
    assert_eq!(server.answer(5, Some("c0"), None).0, 200);
    assert_eq!(server.answer(6, Some("c0"), None).0, 200);
    let (status, cause) = server.answer(5, Some("c1"), None);
    assert!(
        status == 409 && cause.contains("\"r5\" was changed elsewhere"),
        "{cause}"
    );
    fails(
        folder.path(),
        "review a.csv --out out --no-open",
        "another review is using this folder",
    );

    fs::write(
        folder.path().join("out/corrections.csv"),
        "id,label,suggested\nr7,c2,\n",
    )
    .unwrap();
    assert_eq!(server.answer(5, Some("c1"), Some("c0")).0, 200);
    assert_eq!(answers_in(folder.path()), ["r6 c0", "r7 c2", "r5 c1"]);
    fs::rename(folder.path().join("out"), folder.path().join("gone")).unwrap();
    server.close();
    assert_eq!(answers_in(folder.path()).len(), 3);
    assert!(text(folder.path().join("out/labels.csv")).contains("r7,c2,1.000,given"));

    fs::write(
        folder.path().join("out/corrections.csv"),
        "id,label,remark\nr7,c2,mine\n",
    )
    .unwrap();
    fails(
        folder.path(),
        "review a.csv --out out --no-open",
        "no review wrote this file",
    );
}

#[test]
fn an_answer_that_a_file_could_not_give_back_is_refused_with_the_rest_of_its_act() {
    let folder = folder_with_rows();
    let server = Server::start(folder.path(), "a.csv --out out");
    let long = "x".repeat(300);
    for label in ["", " ", "NA", "-1", "a\nb", "[a, b]", &long] {
        let act = json!([{"row": 4, "label": "c0"}, {"row": 5, "label": label}]);
        assert_eq!(
            server.ask("POST", "answers", &act.to_string()).0,
            400,
            "{label}"
        );
    }
    assert_eq!(server.answer(180, Some("c0"), None).0, 400);
    assert!(answers_in(folder.path()).is_empty());
    server.close();
    ok(
        folder.path(),
        "label a.csv --labels out/corrections.csv --out out",
    );
}

#[test]
fn only_its_own_page_is_served_and_only_this_data_sets_pictures() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    let table = World::pair()[0].csv().replace("\nr1,", "\n../outside,");
    fs::write(at("a.csv"), table).unwrap();
    fs::create_dir(at("pictures")).unwrap();
    for name in ["pictures/r0", "pictures/other", "outside"] {
        fs::write(at(name), b"\x89PNG and so on").unwrap();
    }
    fs::write(at("pictures/r2"), "<script>no picture</script>").unwrap();
    let server = Server::start(folder.path(), "a.csv --pictures pictures --out out");
    assert_eq!(server.ask("GET", "pictures/0", "").0, 200);
    for path in ["1", "2", "3", "180", "other", "..%2Foutside", "../../a.csv"] {
        assert!(
            [400, 404].contains(&server.ask("GET", &format!("pictures/{path}"), "").0),
            "{path}"
        );
    }

    let Server { host, root, .. } = &server;
    let port = host.rsplit(':').next().unwrap();
    let own = format!("host: {host}");
    let status = |path: &str, headers: &str| {
        let body = r#"[{"row": 5, "label": "c0"}]"#;
        exchange(host, &format!("POST {path}answers"), headers, body)
            .unwrap()
            .0
    };
    assert_eq!(status("/", &own), 404);
    assert_eq!(status(&format!("/{}/", "0".repeat(32)), &own), 404);
    assert_eq!(status(root, &format!("host: rebound.example:{port}")), 403);
    for origin in ["null", "http://other.example", "http://127.0.0.1:1"] {
        assert_eq!(status(root, &format!("{own}\r\norigin: {origin}")), 403);
    }
    assert!(answers_in(folder.path()).is_empty());
    assert_eq!(
        status(root, &format!("{own}\r\norigin: http://{host}")),
        200
    );
}

#[test]
fn a_review_can_start_with_no_label_at_all() {
    let folder = tempfile::tempdir().unwrap();
    World::new(5, 5)
        .sample(0, |_| 30, 0..0, 0)
        .save(folder.path().join("a.csv"));
    let server = Server::start(folder.path(), "a.csv --out out");
    assert_eq!(server.content()["clusterCount"], 5);
    assert_eq!(server.answer(0, Some("first"), None).0, 200);
    assert_eq!(server.content()["classes"][0]["name"], "first");
}
