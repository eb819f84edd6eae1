//! Text tables.

use colabel::data::{Decimal, ReadOptions};

use super::*;

#[test]
fn tables_as_people_save_them_read_like_the_clean_one() {
    let semicolons = CLEAN.replace(',', ";").replace('.', ",");
    for text in [
        CLEAN.to_owned(),
        CLEAN.replace(',', "\t"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace(',', "|"),
        format!("# {}", CLEAN.replace("007,3,", "007,3.000000e+00,")),
        format!("Group,Smith lab\n{CLEAN}"),
        "id label x y\n007 3 1.5 -2\n8 \"\" 0.25 1000\n9 cat 3 4.125\n".into(),
        "id,label,x,y\n31,007,3,1.5,-2\n4,8,,0.25,1000\n17,9,cat,3,4.125\n".into(),
        CLEAN.replace('\n', "\n\n"),
        CLEAN.replace('\n', ",\n") + ",,,,\n",
        CLEAN.replace(',', " , ").replace("id", " ID").replace("label", "Label"),
        CLEAN.replace(",3,", ",3.0,").replacen(",cat,3.0,", ",cat,3,", 1),
        format!("\u{feff}{semicolons}"),
        format!("sep=;\n{semicolons}"),
        format!("Export of March, by hand\n\n{CLEAN}"),
        format!("Export;;;\n;;;\n{semicolons}"),
        ",id,label,x,y\n0,007,3,1.5,-2\n1,8,,0.25,1000\n2,9,cat,3,4.125\n".into(),
        "Unnamed: 0,id,label,x,y\n5,007,3,1.5,-2\n1,8,,0.25,1000\n2,9,cat,3,4.125\n".into(),
        "\"\",\"label\",\"x\",\"y\"\n\"007\",\"3\",1.5,-2\n\"8\",\"\",0.25,1e3\n\"9\",\"cat\",3,4.125\n".into(),
        "id\tlabel\tx\ty\n1\t007\t3\t1.5\t-2\n2\t8\t\t0.25\t1000\n3\t9\tcat\t3\t4.125\n".into(),
        "y,label,x,id\n-2,3,1.5,007\n1000,,0.25,8\n4.125,cat,3,9\n".into(),
    ] {
        println!("{text}");
        assert_clean(table(&text));
    }
    let utf16: Vec<u8> = format!("\u{feff}{CLEAN}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_clean(read_with("rows.txt", &utf16, &[], &ReadOptions::default()));
}

#[test]
fn flags_name_other_columns() {
    let text =
        b"File,Kind,Patient,x,note,y\n007,3,p,1.5,a,-2\n8,,p,0.25,b,1000\n9,cat,q,3,c,4.125\n";
    let [id_column, label_column, group_column] =
        ["file", "kind", "patient"].map(|name| Some(name.to_owned()));
    let options = ReadOptions {
        id_column,
        label_column,
        group_column,
        ignore: vec!["note".into()],
        ..ReadOptions::default()
    };
    assert_eq!(
        read_with("rows.csv", text, &[], &options)
            .unwrap()
            .groups
            .unwrap(),
        ["p", "p", "q"]
    );
    assert_clean(read_with("rows.csv", text, &[], &options));
    let slip = ReadOptions {
        ignore: vec!["nite".into()],
        ..options
    };
    assert_refused(
        read_with("rows.csv", b"file,kind,patient,note\na,b,c,1\n", &[], &slip),
        &["`ignore", "is it \"note\""],
    );
    let slip = ReadOptions {
        group_column: Some("pateint".into()),
        ..ReadOptions::default()
    };
    assert_refused(
        read_with("rows.csv", CLEAN.as_bytes(), &[], &slip),
        &["`group_column", "pateint"],
    );
}

#[test]
fn a_table_without_a_header_loses_no_row_and_a_row_counter_is_no_feature() {
    assert_eq!(
        table("1.5,-2\n0.25,1000\n3,4.125\n")
            .unwrap()
            .features
            .to_matrix()
            .values(),
        VALUES
    );
    assert_eq!(
        table(",0,1\n0,1.5,-2\n1,0.25,1000\n2,3,4.125\n")
            .unwrap()
            .features
            .to_matrix()
            .values(),
        VALUES
    );
    assert_eq!(
        table("1.5 -2\n0.25 1000\n3 4.125\n")
            .unwrap()
            .features
            .to_matrix()
            .values(),
        VALUES
    );
    let spectrum = table(&format!("450,850\n{}", "0.5,0.25\n".repeat(4))).unwrap();
    assert_eq!(
        (spectrum.rows(), spectrum.columns.unwrap().names.len()),
        (4, 0)
    );
    assert_eq!(table("1.5,,\n1,5,2\n3,4,1\n").unwrap().rows(), 3);
    assert_eq!(
        table("group,x\nNA,1\nNA,5\np,2\np,4\n")
            .unwrap()
            .groups
            .unwrap(),
        ["", "", "p", "p"]
    );
    let counted = table(&(1..=9).fold("X,a\n".to_owned(), |text, row| {
        text + &format!("{row},{}\n", row * row)
    }))
    .unwrap();
    assert!(counted.features.dimension() == 1 && counted.notes[0].contains("only counts the rows"));
}

#[test]
fn a_bad_table_is_refused_with_its_cause_and_place() {
    for (from, to, parts) in [
        ("0.25", "inf", &["line 3", "\"x\"", "not a finite"][..]),
        ("0.25", "1e60", &["line 3", "not a finite"]),
        (
            "0.25",
            "red",
            &["line 3", "\"x\"", "not a number", "`ignore"],
        ),
        ("0.25,", "", &["line 3", "ragged"]),
        ("0.25", "1,2", &["line 3", "ragged"]),
        ("\n9,", "\n8,", &["duplicate id \"8\"", "line 3", "line 4"]),
        ("\n9,", "\n,", &["line 4", "no id"]),
        ("cat", "\"c\nat\"", &["line 4", "quote"]),
        ("x,y", "x, X", &["two columns are named"]),
        ("0.25", "\"0,25\"", &["line 2", "line 3", "`decimal"]),
        ("cat", "NA", &["line 4", "\"NA\"", "`unlabelled"]),
        ("cat", "-1", &["line 4", "\"-1\"", "`unlabelled"]),
    ] {
        assert_refused(table(&CLEAN.replace(from, to)), parts);
    }
    assert_refused(table(""), &["empty"]);
    assert_refused(table("id,label,x\n"), &["no rows"]);
    assert_refused(table("id,label\n1,a\n"), &["no feature columns"]);
    assert_refused(
        read_with(
            "rows.csv",
            b"id,label,x\n1,caf\xe9,2\n",
            &[],
            &ReadOptions::default(),
        ),
        &["line 2", "UTF-8"],
    );
}

#[test]
fn a_separator_that_could_mark_thousands_needs_the_flag() {
    let text = "x;y\n1.250;7\n12.500;8\n";
    assert_refused(table(text), &["line 2", "1.250", "`decimal"]);
    for (decimal, first) in [(Decimal::Comma, 1250.0), (Decimal::Point, 1.25)] {
        let dataset = read_with(
            "rows.csv",
            text.as_bytes(),
            &[],
            &ReadOptions {
                decimal: Some(decimal),
                ..ReadOptions::default()
            },
        );
        assert_eq!(dataset.unwrap().features.to_matrix()[(0, 0)], first);
    }
}

/// A header, and a line for each of 24 rows.
fn long_table(header: &str, line: impl Fn(usize) -> String) -> String {
    (0..24).fold(format!("{header}\n"), |text, row| text + &line(row) + "\n")
}

#[test]
fn comments_padding_footers_and_compression_change_no_row() {
    let comments = "# made by a script, \"version\" 2\n".repeat(60);
    for text in [
        format!("{comments}{CLEAN}"),
        format!("% a, b, c, d\n{CLEAN}"),
        CLEAN.replace('\n', "\r"),
        format!("```csv\n{CLEAN}```\n"),
        format!("{CLEAN}Total,,4.75,1002.125\n"),
        format!("{CLEAN}\nMean:,,1.6,334\nSource: the lab\n"),
        CLEAN.replace("\n007", "\n,,mm,kg\n007"),
        CLEAN.replace("\n9,", "\nid,label,x,y\n# the second day\n9,"),
        CLEAN.replace("1000", "\"1,000\"").replace("4.125", "\"4.125\"").replace("-2", "\u{2212}2").replace("1,000", "1,000.0"),
        " id  label     x         y\n007      3   1.5        -2\n  8         0.25      1000\n  9    cat     3     4.125\n".into(),
        "id label x y\n007 3 1,5 -2,0\n8 \"\" 0,25 1000,0\n9 cat 3,0 4,125\n".into(),
        "    label     x  y two\nid\n007     3   1.5     -2\n8          0.25   1000\n9     cat     3  4.125\n".into(),
        "id,label,x,y,note\n007,3,1.5,-2,\"a \\\"b\\\", c\"\n8,,0.25,1000,d\n9,cat,3,4.125,e\n".into(),
        "# note\nid   label x    y\n007  3     1.5  -2\n8          0.25 1000\n9    cat   3    4.125\n".into(),
    ] {
        println!("{text}");
        assert_clean(table(&text));
    }
    assert_clean(file("rows.csv.gz", &gzip(CLEAN), &[]));
    assert_clean(file(
        "rows.csv.zst",
        &zstd::encode_all(CLEAN.as_bytes(), 0).unwrap(),
        &[],
    ));
    let packed = gzip(CLEAN);
    assert_refused(
        file("rows.csv.gz", &packed[..packed.len() - 12], &[]),
        &["rows.csv.gz"],
    );
    assert_refused(
        table(&CLEAN.replace('\n', "\r\n\r\n").replace("0.25", "red")),
        &["line 5"],
    );
}

#[test]
fn a_total_is_found_by_its_sums_and_a_class_may_be_called_total() {
    let rows = long_table("id,x,y", |row| format!("r{row},{}.5,{}", row % 5, row % 7));
    let summed = table(&format!("{rows}Insgesamt,58,66\n")).unwrap();
    assert_eq!(summed.rows(), 24);
    assert_noted(&summed, "line 26 is the sum");
    assert_eq!(table(&format!("{rows}large,58,60\n")).unwrap().rows(), 25);
    let eclipses = table("label,x\ntotal,1\npartial,5\ntotal,2\n").unwrap();
    assert_eq!(labels(&eclipses), ["total", "partial", "total"]);
}

#[test]
fn a_first_row_that_ascends_is_kept_and_one_that_could_be_names_is_asked_about() {
    let line = |row: usize| {
        (0..9)
            .map(|column| format!("{}.5", (row * 7 + column * column) % 10))
            .collect::<Vec<_>>()
            .join(",")
    };
    let ascending = table(&long_table("0.1,1.1,2.2,3.3,4.4,5.5,6.6,7.7,8.8", line)).unwrap();
    assert_eq!((ascending.rows(), values(&ascending)[0]), (25, 0.1));
    let spectrum = table(&long_table("400.5,401,402,403,404,405,406,407,408", line)).unwrap();
    assert_eq!(spectrum.rows(), 24);
    assert_noted(&spectrum, "`header=false`");

    let unclear = long_table("1,2,3", |row| {
        format!("{},{},{}", row % 4, row % 3, row % 5)
    });
    assert_refused(table(&unclear), &["`header=false`"]);
    for (header, rows) in [(false, 25), (true, 24)] {
        let options = ReadOptions {
            header: Some(header),
            ..ReadOptions::default()
        };
        assert_eq!(
            read_with("rows.csv", unclear.as_bytes(), &[], &options)
                .unwrap()
                .rows(),
            rows
        );
    }
    let mostly_text = long_table("39,clerk,single,north", |row| {
        format!("{},cook,married,south", 20 + row % 9)
    });
    assert_eq!(table(&mostly_text).unwrap().rows(), 25);
}

#[test]
fn text_and_dates_stay_with_their_rows_and_a_stray_word_is_an_error() {
    let line = |row: usize| {
        format!(
            "r{row},{}.5,{:02}.03.2024,\"said {row},\nthen left\",{}",
            row % 5,
            row + 1,
            if row == 20 { "odd" } else { "" }
        )
    };
    let text = long_table("id,Width,Seen,Remark,Flag", line);
    let dataset = table(&text).unwrap();
    assert_eq!(dataset.columns.as_ref().unwrap().spellings, ["Width"]);
    let details: Vec<_> = dataset
        .details
        .iter()
        .map(|detail| (&*detail.name, detail.text(20)))
        .collect();
    assert_eq!(
        details,
        [
            ("Seen", "21.03.2024"),
            ("Remark", "said 20,\nthen left"),
            ("Flag", "odd")
        ]
    );
    assert_noted(&dataset, "\"Seen\", \"Remark\", \"Flag\"");
    assert_refused(
        table(&text.replace("r7,2.5", "r7,broken")),
        &["line 16", "\"Width\"", "\"broken\""],
    );
    assert_refused(
        table(&long_table("x,share", |row| format!("1.5,{row}%"))),
        &["line 2", "\"share\"", "unit"],
    );

    let open_quote = long_table("id,x,y,note", |row| {
        format!(
            "r{row},1.5,{row}.5,{}",
            if row == 3 { "\"tall" } else { "short" }
        )
    });
    assert_refused(table(&open_quote), &["line 5", "quote"]);
}

#[test]
fn a_stray_word_is_found_however_far_down_it_is() {
    let lines = (0..60_000).map(|row| {
        if row == 55_555 {
            "2.5,n.d.\n".into()
        } else {
            format!("{row}.5,0.25\n")
        }
    });
    assert_refused(
        table(&format!("x,y\n{}", lines.collect::<String>())),
        &["line 55557", "\"y\""],
    );
}

#[test]
fn ids_are_no_features_unless_they_are_kept() {
    let text = long_table("x,PatientID,Sample code", |row| {
        format!(
            "{row}.5,{},{}",
            7 + row / 3,
            1_000_000 + row * row * 31 % 997
        )
    });
    let dataset = table(&text).unwrap();
    assert_eq!(
        dataset.columns.as_ref().unwrap().spellings,
        ["Sample code", "x"]
    );
    assert_eq!(dataset.details[0].text(23), "14");
    assert_noted(&dataset, "(`keep` makes one a feature): \"PatientID\"");
    assert_noted(&dataset, "(`ignore` leaves one out): \"Sample code\"");
    let options = ReadOptions {
        keep: vec!["patientid".into()],
        ..ReadOptions::default()
    };
    assert_eq!(
        read_with("rows.csv", text.as_bytes(), &[], &options)
            .unwrap()
            .features
            .dimension(),
        3
    );
    assert_refused(
        table(&long_table("n", |row| row.to_string())),
        &["no feature columns", "counts the rows"],
    );
}

#[test]
fn a_few_missing_values_are_filled_with_a_value_that_one_more_row_does_not_move() {
    let line = |row: usize| {
        format!(
            "{},0.5",
            if row % 12 == 5 {
                "NA".into()
            } else {
                format!("{row}.25")
            }
        )
    };
    let text = long_table("x,y", line);
    let dataset = table(&text).unwrap();
    assert_eq!(values(&dataset)[10], 12.0);
    assert_noted(&dataset, "filled 2 missing values");
    assert_eq!(
        values(&table(&format!("{text}-999,0.5\n")).unwrap())[10],
        12.0
    );
    let mostly = long_table("x,y", |row| {
        format!("0.5,{}", if row < 4 { "2.5" } else { "" })
    });
    assert_refused(table(&mostly), &["line 6", "\"y\"", "`ignore`"]);
}

#[test]
fn json_lines_are_a_table_whose_keys_may_be_left_out() {
    let columns = r#"{"id": "007", "label": 3, "x": 1.5, "y": -2}
        {"y": 1e3, "x": 0.25, "id": 8, "label": null}

        {"id": "9", "label": "c\u0061t", "x": 3, "y": 4.125}"#;
    assert_clean(file("rows.jsonl", columns.as_bytes(), &[]));
    let lists = r#"{"id": "007", "label": ["3"], "text": "a", "e": [1.5, -2]}
        {"id": "8", "label": [], "text": "b", "e": [0.25, 1000]}
        {"id": "9", "label": ["cat"], "text": "c", "e": [3, 4.125]}"#;
    assert_clean(file("rows.jsonl.gz", &gzip(lists), &[]));
    assert_clean(table(
        "id,label,e\n007,3,\"[1.5, -2]\"\n8,,[0.25 1000.]\n9,cat,\"[3,4.125]\"\n",
    ));

    assert_clean(file(
        "rows.jsonl",
        columns.replace("null", "NaN").as_bytes(),
        &[],
    ));
    let late = "{\"x\": 0.5}\n".repeat(100) + "{\"x\": 2.5, \"label\": \"owl\"}";
    assert_eq!(
        labels(&file("rows.jsonl", late.as_bytes(), &[]).unwrap())[100],
        "owl"
    );
    for (text, parts) in [
        (lists.replace("3, 4.125", "3"), ["line 3", "ragged"]),
        (
            lists.replace("[\"cat\"]", "[\"cat\", \"dog\"]"),
            ["line 3", "only one"],
        ),
        (columns.replace("0.25", "Infinity"), ["line 2", "null"]),
        (format!("[{columns}]"), ["line 1", "lines=True"]),
    ] {
        assert_refused(file("rows.json", text.as_bytes(), &[]), &parts);
    }
}

#[test]
fn forms_that_are_not_read_are_named_with_the_step_to_take() {
    for (name, text, parts) in [
        ("cells.h5ad", "\u{89}HDF", ["AnnData", "save_npz"]),
        (
            "iris.txt",
            "% Iris\n@RELATION iris\n@data\n1,2\n",
            ["ARFF", "CSV"],
        ),
        (
            "rows.txt",
            "1 1:0.5 2:0.25\n0 1:2 2:3\n",
            ["svmlight", "save_npz"],
        ),
        ("rows.csv.xz", "7zXZ", ["compressed", "unpack"]),
        (
            "counts.csv",
            ",AAACCTGA-1,AAACGGGT-1\nCD4,0.5,3\nCD8,2.5,0\n",
            ["genes by cells", "transpose"],
        ),
    ] {
        assert_refused(file(name, text.as_bytes(), &[]), &parts);
    }
    assert_refused(
        file(
            "m.csv",
            b",c1,c2\nCD4,0.5,3\nCD8,2.5,0\n",
            &["id,label\nc1,T\n"],
        ),
        &["transpose"],
    );
}

#[test]
fn rows_with_many_gaps_are_no_titles_and_an_x_beside_a_y_is_no_index() {
    let gappy = table(&long_table(",,,0.5,cat", |row| {
        format!("{row}.5,2.5,1.5,0.5,dog")
    }))
    .unwrap();
    assert_eq!(gappy.rows(), 25);
    let places = table(&long_table("x,y", |row| {
        format!("{},{}", row * row * 37 % 1009, row % 5)
    }))
    .unwrap();
    assert_eq!(places.features.dimension(), 2);
}
