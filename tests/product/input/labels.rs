//! Label columns and labels files.

use colabel::data::LineUp;

use super::matrices::plain_npy;
use super::*;

#[test]
fn a_marker_means_unlabelled_where_that_is_plain_or_stated() {
    for marker in ["NA", "NaN", "-1", "-1.0"] {
        let dataset = table(&format!(
            "label,x\n{marker},1\n{marker},5\n{marker},2\n2,4\n3,9\n"
        ))
        .unwrap();
        assert_eq!(labels(&dataset), ["", "", "", "2", "3"]);
    }
    let signs = "label,x\n-1,1\n-1,5\n1,2\n";
    assert_refused(table(signs), &["`unlabelled"]);
    let stated = ReadOptions {
        unlabelled: Some(vec![String::new()]),
        ..ReadOptions::default()
    };
    assert_eq!(
        labels(&read_with("rows.csv", signs.as_bytes(), &[], &stated).unwrap()),
        ["-1", "-1", "1"]
    );
}

#[test]
fn a_labels_file_must_line_up_with_its_matrix() {
    let with = |files: &[&str]| file("m.npy", &plain_npy(), files);
    assert_eq!(
        labels(&with(&["id,label\n2,cat\n"]).unwrap()),
        ["", "", "cat"]
    );
    assert_eq!(
        labels(&with(&["label\n3\n\"\"\ncat\n"]).unwrap()),
        ["3", "", "cat"]
    );
    assert_eq!(
        labels(
            &with(&[
                "Labels, March\nID;Label\na;x\nb;y\nc\n",
                "id,label\nb,z\na,\n"
            ])
            .unwrap()
        ),
        ["x", "z", ""]
    );
    for (line_up, expected) in [
        (LineUp::Order, ["x", "y", "z"]),
        (LineUp::Number, ["y", "z", "x"]),
    ] {
        let options = ReadOptions {
            line_up: Some(line_up),
            ..ReadOptions::default()
        };
        assert_eq!(
            labels(
                &read_with(
                    "m.npy",
                    &plain_npy(),
                    &["id,label\n2,x\n0,y\n1,z\n"],
                    &options
                )
                .unwrap()
            ),
            expected
        );
    }
    for (text, cause) in [
        ("id,label\na,x\nb,y\n", "no row has the id \"a\""),
        ("id,label\n3,x\n", "no row has the id \"3\""),
        ("id,label\n0,x\n1,\n", "2 lines for 3 rows"),
        ("id,label\n0,x\n1,x\n2,x\n3,x\n", "4 lines for 3 rows"),
        ("label\nx\ny\n", "2 lines for 3 rows"),
        ("id,label\n0,x\n0,y\n", "two answers"),
        ("id,label\n0,x\n0,x\n1,y\n", "duplicate id"),
        ("file,label\na,x\nb,y\nc,z\n", "`id_column"),
        ("id,label\n2,x\n0,y\n1,z\n", "`line_up"),
        (",label\n1,x\n", "as in R"),
        (",file,label\n0,a,x\n", "`id_column"),
        ("id,kind\n0,x\n", "`label_column"),
    ] {
        assert_refused(with(&[text]), &["labels0.csv", cause]);
    }
}

#[test]
fn an_answer_may_stand_twice() {
    let appended = "id,label\n8,dog\n9,\nid,label\n8,dog\n9,owl\n";
    assert_eq!(
        labels(&file("rows.csv", CLEAN.as_bytes(), &[appended]).unwrap()),
        ["3", "dog", "owl"]
    );
    let changed = file(
        "rows.csv",
        CLEAN.as_bytes(),
        &[&format!("{appended}8,cat\n")],
    );
    assert_refused(
        changed,
        &["\"8\"", "line 2", "\"dog\"", "\"cat\" on line 7"],
    );
}

fn with_labels(names: &[&str], options: &ReadOptions) -> Result<Dataset, String> {
    let lines: String = names
        .iter()
        .enumerate()
        .map(|(row, name)| format!("{name},{row}.5\n"))
        .collect();
    read_with(
        "rows.csv",
        format!("label,x\n{lines}").as_bytes(),
        &[],
        options,
    )
}

#[test]
fn labels_stay_as_they_were_written() {
    for names in [
        &["250.0", "250.00", "250"][..],
        &["250.0", "401.9"],
        &["'-1'", "'1'"],
        &["a", "A"],
    ] {
        assert_eq!(
            labels(&with_labels(names, &ReadOptions::default()).unwrap()),
            names
        );
    }
    let floats = with_labels(&["1.0", "", "2.0"], &ReadOptions::default()).unwrap();
    assert_eq!(labels(&floats), ["1", "", "2"]);
    assert_noted(&floats, "\"1.0\" is read as 1");
}

#[test]
fn a_word_in_place_of_every_empty_label_is_asked_about() {
    let stating = |marker: &str| ReadOptions {
        unlabelled: Some(vec![marker.into()]),
        ..ReadOptions::default()
    };
    for word in ["Unknown", "unknown", "unassigned", "not_assigned"] {
        let names = [word, "T", word];
        assert_refused(
            with_labels(&names, &ReadOptions::default()),
            &[&format!("`unlabelled=\"{word}\"`")],
        );
        assert_eq!(
            labels(&with_labels(&names, &stating(word)).unwrap()),
            ["", "T", ""]
        );
        assert_eq!(labels(&with_labels(&names, &stating("")).unwrap()), names);
        assert_eq!(
            labels(&with_labels(&[word, "", word], &ReadOptions::default()).unwrap()),
            [word, "", word]
        );
    }
    assert_noted(
        &with_labels(&["unknown", "T", "B"], &ReadOptions::default()).unwrap(),
        "`unlabelled=unknown`",
    );
    let review = "id,label,suggested\n0,unknown,T\n";
    let reviewed = read_with(
        "rows.csv",
        b"label,x\nunknown,1\nunknown,5\nT,2\n",
        &[review],
        &stating("unknown"),
    );
    assert_eq!(labels(&reviewed.unwrap()), ["unknown", "", "T"]);
}
