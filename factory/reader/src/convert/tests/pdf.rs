use protocol::Limits;

use super::{converted, refusal};

/// A PDF with these pages. It has no table of its objects, which a reader must do without.
fn pdf(pages: &[String]) -> String {
    let stream = |keys: &str, data: &str| {
        format!("<< {keys} /Length {} >>\nstream\n{data}\nendstream", data.len())
    };
    let font = |name| format!("/{name} << /Type /Font /Subtype /Type1 /BaseFont /{name} >>");
    let kids = String::from_iter((0..pages.len()).map(|at| format!("{} 0 R ", 5 + 2 * at)));
    let mut objects = vec![
        "<< /Type /Catalog /Pages 2 0 R >>".into(),
        format!(
            "<< /Type /Pages /Kids [{kids}] /Count {} /MediaBox [0 0 600 800] /Resources \
             << /Font << {} {} >> /XObject << /Scan 3 0 R /Loop 4 0 R >> >> >>",
            pages.len(),
            font("Helvetica"),
            font("Courier"),
        ),
        stream("/Subtype /Image /Width 1 /Height 1", "x"),
        stream("/Subtype /Form", "/Loop Do"),
    ];
    for page in pages {
        objects
            .push(format!("<< /Type /Page /Parent 2 0 R /Contents {} 0 R >>", objects.len() + 2));
        objects.push(stream("", page));
    }
    let objects = (1..).zip(objects).map(|(id, it)| format!("{id} 0 obj\n{it}\nendobj\n"));
    format!("%PDF-1.4\n{}trailer\n<< /Root 1 0 R >>\n%%EOF", String::from_iter(objects))
}

fn text(size: u32, x: u32, y: u32, text: &str) -> String {
    format!("BT /Helvetica {size} Tf {x} {y} Td ({text}) Tj ET\n")
}

#[test]
fn three_columns_are_read_one_after_the_other() {
    let line = |at| format!("line {at} of a page with three columns");
    let page = (0..27).map(|at| text(10, 50 + 170 * (at / 9), 700 - 12 * (at % 9), &line(at)));
    let read = converted("a.pdf", pdf(&[page.collect()]));
    assert!(read.contains(&Vec::from_iter((0..27).map(line)).join(" ")), "{read}");
}

#[test]
fn a_turned_page_is_read_and_a_stamp_up_the_margin_is_not() {
    let up = |x, text| format!("BT /Helvetica 10 Tf 0 1 -1 0 {x} 100 Tm ({text}) Tj ET\n");
    let pages = [
        up(50, "A page that") + &up(62, "lies on its side."),
        up(20, "Draft") + &text(10, 50, 700, "An upright one."),
    ];
    let expected = "A page that lies on its side.\n\n<!-- page 2 -->\n\nAn upright one.\n";
    assert_eq!(converted("a.pdf", pdf(&pages)), format!("<!-- page 1 -->\n\n{expected}"));
}

#[test]
fn a_space_made_by_letter_spacing_and_a_ligature_are_read_as_typed() {
    let page = r"BT /Helvetica 10 Tf 50 700 Td (an) Tj 2.5 Tc (yo) Tj 0 Tc [250 (ld \256le)] TJ ET";
    assert!(converted("a.pdf", pdf(&[page.into()])).ends_with("\nany old file\n"));
}

#[test]
fn two_columns_are_read_one_after_the_other_however_they_were_drawn() {
    let mut page = text(20, 200, 740, "A title across both");
    for (row, side) in (0..5).flat_map(|row| [(row, 0), (row, 1)]) {
        let line = format!("line {} of a page that is set in two columns", row + 5 * side);
        page += &text(10, 50 + 250 * side, 700 - 12 * row, &line);
    }
    let read = converted("a.pdf", pdf(&[page]));
    assert!(read.starts_with("<!-- page 1 -->\n\n# A title across both\n\nline 0 "), "{read}");
    assert_eq!(String::from_iter(read.matches(char::is_numeric)), "10123456789");
}

#[test]
fn running_heads_and_page_numbers_go_and_broken_words_are_mended() {
    let page = |number: u32, first, second| {
        text(10, 50, 770, &format!("Acme manual {number}"))
            + &text(10, 50, 700, first)
            + &text(10, 50, 688, second)
            + &text(10, 300, 40, &format!("- {number} -"))
    };
    let pages = [
        page(1, "A read-only disk is read-", "only until it is re-"),
        page(2, "mounted by the admin-", "istrator."),
    ];
    let expected = "A read-only disk is read-only until it is remounted by the administrator.\n";
    assert_eq!(converted("a.pdf", pdf(&pages)), format!("<!-- page 1 -->\n\n{expected}"));
}

#[test]
fn tables_and_code_stay() {
    let row = |y, key, value| text(10, 50, y, key) + &text(10, 200, y, value);
    let code = "BT /Courier 10 Tf 50 660 Td (if a:) Tj 12 -12 Td (b) Tj ET";
    let read = converted("a.pdf", pdf(&[row(700, "Key", "Use") + &row(688, "v", "loud") + code]));
    assert!(
        read.ends_with("| Key | Use |\n| --- | --- |\n| v | loud |\n\n```\nif a:\n  b\n```\n"),
        "{read}"
    );
}

#[test]
fn a_scan_is_named_as_such() {
    assert!(refusal("a.pdf", pdf(&["/Scan Do".into()])).starts_with("it is a scanned PDF"));
}

#[test]
fn a_file_that_needs_a_password_is_named_as_such() {
    let key = "ab".repeat(32);
    let lock = format!("<< /Filter /Standard /V 1 /R 2 /P -4 /O <{key}> /U <{key}> >>");
    let trailer = format!("9 0 obj\n{lock}\nendobj\ntrailer\n<< /Encrypt 9 0 R /ID [<ab> <ab>]");
    let file = pdf(&[text(10, 50, 700, "Secret")]).replace("trailer\n<<", &trailer);
    assert!(refusal("a.pdf", file).starts_with("it is encrypted"));
}

#[test]
fn a_page_that_draws_too_much_and_a_form_that_draws_itself_meet_the_limits() {
    let huge = " ".repeat(Limits::PDF_PAGE.max() as usize) + "q Q";
    assert!(refusal("a.pdf", pdf(&[huge])).ends_with("16 MiB"));
    assert!(refusal("a.pdf", pdf(&["/Loop Do".into()])).ends_with("256 levels"));
}

#[test]
fn a_footnote_is_no_digit_and_an_empty_cell_keeps_its_place() {
    let page = [
        text(10, 200, 700, "North"),
        text(10, 300, 700, "South"),
        text(10, 72, 686, "Sheep"),
        text(10, 200, 686, "83"),
        text(6, 211, 690, "2"),
        text(10, 300, 686, "9"),
    ];
    let read = converted("a.pdf", pdf(&[page.concat()]));
    assert!(
        read.ends_with("|  | North | South |\n| --- | --- | --- |\n| Sheep | 83^2 | 9 |\n"),
        "{read}"
    );
}
