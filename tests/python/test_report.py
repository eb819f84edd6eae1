"""The page, opened as a file."""

import re
import shlex
import shutil

import pandas as pd
import pytest
from pages import HOSTILE, choices, current, expect_answers, given_in, png, press, row_with, save, write_sites
from playwright.sync_api import expect
from support import command

SIMULATE = ["simulate", "a.csv", "b.csv", "--out", "out"]


@pytest.fixture
def report(tmp_path):
    write_sites(tmp_path)
    command(tmp_path, *SIMULATE)
    return tmp_path / "out/a/report.html"


def answer_some(page, count):
    """Confirms the next rows from the keyboard, and gives their ids and labels."""
    answers = {}
    for _ in range(count):
        answers[current(page).get_attribute("data-id")] = choices(current(page))[0]
        press(page, "Enter")
    return answers


def test_the_top_names_the_site_the_data_and_what_was_added(tab, report):
    page = tab(report)
    assert page.title() == "colabel report: Site a · a.csv"
    assert re.search(r"on .*20\d\d.*, with b", page.inner_text("#made"))
    assert page.inner_text("#peers").startswith("b added 1 class: kettle")
    assert re.fullmatch(r"\d+\s*unknown, in 2 clusters", page.inner_text("#unknown"))
    assert set(HOSTILE) <= set(page.locator("#classes td:first-child").all_inner_texts())


def test_answers_survive_a_reload_and_closing_the_browser(launch, report, tmp_path):
    with launch(tmp_path / "profile") as browser:
        page = browser.new_page()
        page.goto(report.as_uri())
        answers = answer_some(page, 5)
        page.reload()
        expect(page.locator("#queue > .answered")).to_have_count(5)
        page.close()
    with launch(tmp_path / "profile") as browser:
        page = browser.new_page()
        page.goto(report.as_uri())
        assert current(page).get_attribute("data-id") not in answers
        assert save(page, tmp_path / "corrections.csv") == answers


@pytest.mark.parametrize("site", ["a", "b"])
def test_the_suggested_command_works_and_a_second_file_holds_the_first_review(tab, report, tmp_path, site):
    answers = {}
    for _ in range(2):
        page = tab(tmp_path / f"out/{site}/report.html")
        answers |= answer_some(page, 3)
        assert save(page, tmp_path / "corrections.csv") == answers
        command(tmp_path, *SIMULATE, *shlex.split(page.inner_text("#command")))
        # The next review may be in another browser.
        page.evaluate("localStorage.clear()")
    assert len(answers) == 6
    assert answers.items() <= given_in(tmp_path / "out" / site).items()


def test_unsaved_answers_outlast_changed_rows_but_do_not_pass_to_other_data(tab, report, tmp_path):
    answer_some(tab(report), 3)
    table = pd.read_csv(tmp_path / "a.csv")
    for rows, count in [(table[1:], 3), (table.assign(f0=table.f1), 0)]:
        rows.to_csv(tmp_path / "a.csv", index=False)
        command(tmp_path, *SIMULATE)
        expect_answers(tab(report), count)


def test_two_tabs_share_their_answers(tab, report, tmp_path):
    one, other = tab(report), tab(report)
    for place, page in enumerate([one, other]):
        page.bring_to_front()
        page.locator("#queue > li").nth(place).locator("button[value=unknown]").click()
        expect_answers(other, place + 1)
    assert len(save(other, tmp_path / "corrections.csv")) == 2


@pytest.mark.parametrize("header", ["id,label,suggested", "id,label,remark"])
def test_enter_keeps_a_label_that_looks_wrong(tab, tmp_path, header):
    write_sites(tmp_path, noise=0.7)
    (tmp_path / "mine.csv").write_text(f"{header}\n=row <9>,keyboard,\n")
    command(tmp_path, *SIMULATE, "--labels", "mine.csv", "-")
    page = tab(tmp_path / "out/a/report.html")
    lead = "You answered" if "suggested" in header else "Given as"
    expect(current(page).locator(".status")).to_contain_text(f"{lead} keyboard, which looks wrong")
    expect(current(page).get_by_text("Keep mine")).to_be_visible()
    press(page, "Enter")
    expect(row_with(page, "=row <9>").locator(".keep")).to_be_hidden()
    assert save(page, tmp_path / "corrections.csv") == {"=row <9>": "keyboard"}
    page.reload()
    assert current(page).get_attribute("data-id") != "=row <9>"


def test_a_double_click_answers_one_row(tab, report):
    page = tab(report)
    for count in range(1, 8):
        row = page.locator("#queue > li").nth(count - 1)
        row.locator(".choice > button").first.dblclick()
        expect_answers(page, count)
    # Here the first click closes the list, and leaves another row's button under the pointer.
    current(page).locator("input").click()
    page.locator("[role=option]").nth(2).dblclick()
    expect_answers(page, 8)


def test_a_double_tap_answers_one_row(playwright, report):
    with playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser:
        page = browser.new_page(has_touch=True, is_mobile=True, viewport={"width": 375, "height": 700})
        page.goto(report.as_uri())
        for count in range(1, 5):
            button = page.locator("#queue > li").nth(count - 1).locator("button[value=unknown]")
            button.scroll_into_view_if_needed()
            box = button.bounding_box()
            for _ in range(2):
                page.touchscreen.tap(box["x"] + 20, box["y"] + 10)
            expect_answers(page, count)
            page.wait_for_timeout(600)


def test_text_is_no_class_until_it_is_confirmed(tab, report, tmp_path):
    page = tab(report)
    id_ = current(page).get_attribute("data-id")
    page.keyboard.type("abandoned")
    press(page, "Escape")
    page.keyboard.type("left behind")
    page.click("#title")
    page.keyboard.type("keybaord")
    assert page.locator("[role=option]").all_inner_texts() == ["keyboard", "New class: keybaord"]
    # Enter alone, however often, adds no class.
    press(page, "Enter")
    expect(page.locator("#confirm")).to_be_visible()
    press(page, "Enter")
    expect(current(page).locator("input")).to_have_value("keybaord")
    expect_answers(page, 0)
    press(page, "ArrowUp", "Enter")
    assert save(page, tmp_path / "corrections.csv") == {id_: "keyboard"}


def test_keys_work_at_once_and_a_digit_is_a_class(tab, report, tmp_path):
    page = tab(report)
    id_ = current(page).get_attribute("data-id")
    press(page, "2", "Enter")
    assert page.locator("#queue > li button[value=unknown]").count() == page.locator("#queue > li").count() == 100
    # No key answers a row that is out of sight.
    page.locator("#privacy").click()
    press(page, "Enter")
    assert save(page, tmp_path / "corrections.csv") == {id_: "2"}


def test_a_track_is_asked_once_and_its_answer_replaces_all_its_labels(tab, tmp_path):
    write_sites(tmp_path, 30, 8, group=[f"track {row // 4}" for row in range(32 * 8)])
    flags = [*SIMULATE, "--identities"]
    command(tmp_path, *flags)
    page = tab(tmp_path / "out/a/report.html")
    tracks = page.locator("#queue .track > small").all_inner_texts()
    assert len(set(tracks)) == len(tracks) > 20
    for _ in range(10):
        press(page, "ArrowRight", "Enter")
    # This track has two labelled rows.
    page.get_by_role("button", name="keyboard", exact=True).last.click()
    page.locator("#browsed > li", has_text="Given as").locator("button[value=unknown]").click()
    press(page, "Escape")
    assert len(save(page, tmp_path / "corrections.csv")) == 12
    command(tmp_path, *flags, "--labels", "corrections.csv", "-")


@pytest.mark.parametrize("least", ["0", "0.999"])
def test_the_counts_agree_with_the_table(tab, tmp_path, least):
    write_sites(tmp_path)
    summary = command(tmp_path, *SIMULATE, "--min-confidence", least)["a"]
    page = tab(tmp_path / "out/a/report.html")
    sources = page.locator("#classes td:last-child").all_inner_texts()
    learned, absent = sources.count("b"), sources.count("b (absent here)")
    assert (
        (learned, absent) == (len(summary["learned_from_peer"]), len(summary["absent"])) == ((1, 0) if least == "0" else (0, 1))
    )
    assert page.inner_text("#learned b") == str(learned)
    assert ("1 absent" in page.inner_text("#learned")) == bool(absent)
    assert "unlabelled" not in page.inner_text("#review")


def test_pictures_enlarge_and_a_moved_folder_is_noted(tab, tmp_path):
    write_sites(tmp_path, id=[f"picture #{row}.png" for row in range(320)])
    (tmp_path / "photos").mkdir()
    for row in range(320):
        (tmp_path / f"photos/picture #{row}.png").write_bytes(png([row // 40 * 30, 90, 200]))
    assert command(tmp_path, *SIMULATE, "--pictures", "photos")["a"]["notes"] == []
    page = tab(tmp_path / "out/a/report.html")
    assert page.locator("#queue .examples img").count() > 100
    press(page, " ")
    expect(page.locator("#viewer img")).to_have_js_property("naturalWidth", 300)
    press(page, " ")
    expect(page.locator("#viewer")).to_be_hidden()
    expect(page.locator("#no-pictures")).to_be_hidden()

    (tmp_path / "photos").rename(tmp_path / "moved")
    page.locator("#queue > li").last.locator(".picture").first.click()
    expect(page.locator("#no-pictures")).to_be_visible()
    command(tmp_path, *SIMULATE, "--pictures", "photos")
    assert "if it has moved, name it with --pictures" in tab(tmp_path / "out/a/report.html").inner_text("#notes")


def test_a_class_a_dot_and_a_region_open_their_rows(tab, tmp_path):
    write_sites(tmp_path, noise=0.7, text=[f"<b>words</b> of row {row}" for row in range(320)])
    command(tmp_path, *SIMULATE)
    labels = pd.read_csv(tmp_path / "out/a/labels.csv").label
    page = tab(tmp_path / "out/a/report.html")

    def shown():
        expect(page.locator("#browser")).to_be_visible()
        rows = [int(text.split()[-1]) for text in page.locator("#browsed .subject dd").all_inner_texts()]
        press(page, "Escape")
        return rows

    page.locator("#classes").get_by_text("kettle").click()
    assert sorted(shown()) == list(labels.index[labels == "kettle"])
    page.locator("#map").scroll_into_view_if_needed()
    boxes = [dot.bounding_box() for dot in page.locator("#map circle[data-label=kettle]").all()]
    page.mouse.click(boxes[0]["x"] + 4, boxes[0]["y"] + 4)
    assert labels[shown()[0]] == "kettle"
    page.mouse.move(min(box["x"] for box in boxes), min(box["y"] for box in boxes))
    page.mouse.down()
    page.mouse.move(max(box["x"] for box in boxes) + 10, max(box["y"] for box in boxes) + 10, steps=3)
    page.mouse.up()
    assert sorted(shown()) == list(labels.index[labels == "kettle"])
    mean = page.locator("#map path[data-label=kettle]").bounding_box()
    assert min(abs(mean["x"] - box["x"]) + abs(mean["y"] - box["y"]) for box in boxes) < 15


def test_450_classes_can_be_searched_and_sorted_and_fit_a_phone(tab, tmp_path):
    write_sites(tmp_path, 450, 6)
    command(tmp_path, *SIMULATE, "--min-cell", "3")
    page = tab(tmp_path / "out/a/report.html")
    expect(page.locator("#classes tr")).to_have_count(451)
    page.click("th button[value=rows]")
    counts = [int(text) for text in page.locator("#classes td:nth-child(2)").all_inner_texts()]
    assert counts == sorted(counts, reverse=True) != sorted(counts)
    for width in (1280, 340):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator(".scroll").evaluate_all("boxes => boxes.every(box => box.scrollWidth <= box.clientWidth)")
    page.fill("#search", "CLASS 44")
    assert sorted(page.locator("#classes td:first-child").all_inner_texts()) == ["class 44", *(f"class 44{n}" for n in range(4))]
