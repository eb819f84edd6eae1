//! `.xlsx` workbooks.

use super::*;

/// A sheet of the cells in `text`, which starts at B2. Those in apostrophes or with letters are strings, and `^` is merged
/// with the cell above.
fn sheet(text: &str) -> String {
    let mut rows = String::new();
    let mut merged = String::new();
    for (row, line) in (2..).zip(text.lines()) {
        rows += &format!("<row r='{row}'>");
        for (column, cell) in ('B'..)
            .zip(line.split(','))
            .filter(|(_, cell)| !cell.is_empty())
        {
            if cell == "^" {
                merged += &format!("<mergeCell ref='{column}{}:{column}{row}'/>", row - 1);
                continue;
            }
            rows += &match cell.parse::<f64>() {
                Ok(_) => format!("<c r='{column}{row}'><v>{cell}</v></c>"),
                Err(_) => format!(
                    "<c r='{column}{row}' t='inlineStr'><is><t>{}</t></is></c>",
                    cell.trim_matches('\'')
                ),
            };
        }
        rows += "</row>";
    }
    format!("<worksheet><sheetData>{rows}</sheetData><mergeCells>{merged}</mergeCells></worksheet>")
}

fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    const RELATION: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let mut files = Vec::new();
    let mut listed = String::new();
    let mut links = String::new();
    for (number, (name, text)) in sheets.iter().enumerate() {
        listed += &format!("<sheet name='{name}' sheetId='{number}' r:id='r{number}'/>");
        links += &format!(
            "<Relationship Id='r{number}' Type='{RELATION}/worksheet' Target='worksheets/{number}.xml'/>"
        );
        files.push((format!("xl/worksheets/{number}.xml"), sheet(text)));
    }
    let root =
        format!("<Relationship Id='w' Type='{RELATION}/officeDocument' Target='xl/workbook.xml'/>");
    files.push((
        "_rels/.rels".into(),
        format!("<Relationships>{root}</Relationships>"),
    ));
    files.push((
        "xl/workbook.xml".into(),
        format!("<workbook xmlns:r='{RELATION}'><sheets>{listed}</sheets></workbook>"),
    ));
    files.push((
        "xl/_rels/workbook.xml.rels".into(),
        format!("<Relationships>{links}</Relationships>"),
    ));
    zip(files.into_iter().map(|(name, text)| (name, text.into())))
}

#[test]
fn the_sheet_with_the_table_is_read_and_a_choice_of_two_is_asked_about() {
    let clean = CLEAN.replace("007", "'007'");
    let titled = format!("March\n\n{clean}Total,,4.75,1002.125");
    assert_clean(file(
        "rows.xlsx",
        &workbook(&[("Read me", "Made in March\nby the lab"), ("Data", &titled)]),
        &[],
    ));

    let two = workbook(&[("Old", "x,y\n1.5,2\n2.5,3\n"), ("New", &clean)]);
    assert_refused(
        file("rows.xlsx", &two, &[]),
        &["\"Old\", \"New\"", "`sheet`"],
    );
    let options = ReadOptions {
        sheet: Some("new".into()),
        ..ReadOptions::default()
    };
    assert_clean(read_with("rows.xlsx", &two, &[], &options));

    let stray = workbook(&[("Data", &clean.replace("0.25", "red"))]);
    assert_refused(
        file("rows.xlsx", &stray, &[]),
        &["row 4", "\"x\"", "\"red\""],
    );
    assert_refused(
        file("rows.xlsx", CLEAN.as_bytes(), &[]),
        &["not an .xlsx workbook"],
    );
}

#[test]
fn a_merged_cell_gives_each_of_its_rows_its_value_and_an_index_may_have_a_margin() {
    let text = ",group,x\nr1,ann,1.5\nr2,^,2.5\nr3,,0.5\nr4,bo,1.5";
    let dataset = file("rows.xlsx", &workbook(&[("Data", text)]), &[]).unwrap();
    assert_eq!(dataset.groups.unwrap(), ["ann", "ann", "", "bo"]);
    assert_eq!(dataset.ids, ["r1", "r2", "r3", "r4"]);
}
