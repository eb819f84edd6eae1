"""A whole review, by keyboard and by mouse, in the live page and in the file."""

import json
import urllib.request

import pytest
from pages import answers_in, choices, current, expect_answers, given_in, lines_of, press, save, served, write_sites
from playwright.sync_api import expect
from support import command, sample

import colabel

LABEL = ["label", "a.csv", "--home", "home"]


@pytest.fixture(params=["live", "file"])
def review(request, tab, tmp_path):
    """A page, and what gives its answers once a run has accepted them."""
    write_sites(tmp_path)

    def accepted(path):
        command(tmp_path, *LABEL, "--labels", path, "--out", "next")
        assert answers_in(path).items() <= given_in(tmp_path / "next").items()
        return answers_in(path)

    if request.param == "live":
        with served(tmp_path) as (_, address):
            yield tab(address), lambda: accepted(tmp_path / "live/corrections.csv")
    else:
        command(tmp_path, *LABEL, "--out", "out")
        page = tab(tmp_path / "out/report.html")
        yield page, lambda: save(page, tmp_path / "saved.csv") and accepted(tmp_path / "saved.csv")


def members(page):
    return page.locator("#members .id").all_inner_texts()


def test_by_keyboard(review):
    page, accepted = review
    expected = {}

    def answer(label, *keys):
        expected[current(page).get_attribute("data-id")] = label
        press(page, *keys)
        expect_answers(page, len(expected))

    answer(choices(current(page))[0], "Enter")
    answer(choices(current(page))[1], "ArrowRight", "Enter")
    answer("unknown", "?")
    press(page, "ArrowDown")
    answer("keyboard", *"KEY", "Enter")
    answer("café, au lait", *"lai", "ArrowUp", "Enter")
    answer("=odd", *"=odd", "Enter", "Tab", "Enter")
    answer("2", "2", "Enter")
    press(page, "Control+z")
    assert expected.popitem()[0] == current(page).get_attribute("data-id")
    press(page, "ArrowUp", "Backspace")
    expected.popitem()
    expect_answers(page, len(expected))

    page.locator(".cluster").first.focus()
    press(page, "Enter")
    seen = members(page)
    page.locator("#members input").last.focus()
    press(page, " ", "Control+z", *"a novel", "Enter", "Tab", "Enter")
    expected |= dict.fromkeys(seen[:-1], "a novel")
    expect_answers(page, len(expected))
    assert len(seen) == 10
    assert accepted() == expected


def test_by_mouse(review):
    page, accepted = review
    expected = {}

    def answer(label, *targets):
        row = current(page)
        expected[row.get_attribute("data-id")] = label
        for target in targets:
            row.locator(target).first.click()
        expect_answers(page, len(expected))

    answer(choices(current(page))[0], ".choice > button")
    answer("unknown", "button[value=unknown]")
    answer("keyboard", "input", "[role=option]:has-text('keyboard')")
    answer("2", "input", "[role=option]:text-is('2')")
    page.click("#undo")
    expected.popitem()
    page.click("#answers")
    page.locator("#browsed .clear").first.click()
    expected.popitem()
    expect_answers(page, len(expected))
    page.locator("#browser").get_by_text("Close").click()

    def decide(place, label, *targets):
        page.locator(".cluster").nth(place).click()
        expected.update(dict.fromkeys(members(page), label))
        for target in targets:
            page.click(target)
        expect_answers(page, len(expected))

    decide(-1, "keyboard", "#verdict input", "[role=option]:has-text('keyboard')")
    decide(0, "unknown", "#leave")
    assert accepted() == expected


def test_naming_a_cluster_updates_the_labels_and_the_queue_but_not_the_row_in_hand(tab, tmp_path):
    write_sites(tmp_path, noise=0.8)
    with served(tmp_path) as (_, address):
        page = tab(address)
        ids = "rows => rows.map(row => row.dataset.id)"
        before = page.locator("#queue > li").evaluate_all(ids)
        press(page, "Enter")
        expect_answers(page, 1)
        after = page.locator("#queue > li").evaluate_all(ids)
        assert after[:2] == before[:2]
        assert after[2:] != before[2:]

        expect(page.locator(".cluster")).to_have_count(3)
        page.locator(".cluster").first.click()
        page.fill("#verdict input", "novel")
        page.click("[role=option]")
        page.click("#add")
        expect(page.locator(".cluster")).to_have_count(2)
        page.locator("#classes").get_by_text("novel").click()
        expect(page.locator("#browser-title")).to_have_text("novel: 40 rows")
        expect(page.locator("#browsed > .answered")).to_have_count(10)
    assert sum(line["label"] == "novel" for line in lines_of(tmp_path / "live/labels.csv")) == 40


def test_two_tabs_see_each_other_and_a_stopped_server_saves_nothing_and_says_so(tab, tmp_path):
    write_sites(tmp_path)
    with served(tmp_path) as (server, address):
        one, other = tab(address), tab(address)
        id_ = current(one).get_attribute("data-id")
        one.bring_to_front()
        press(one, "?")
        expect_answers(other, 1)
        other.bring_to_front()
        press(other, "2", "Enter")
        expect(one.locator("#queue .status").first).to_contain_text("You answered 2")
        one.bring_to_front()
        one.click("#undo")
        expect(one.locator(".toolbar .problem")).to_contain_text("changed elsewhere")

        server.kill()
        server.wait()
        one.locator("#queue > li").nth(1).locator("button[value=unknown]").click()
        expect(one.locator(".toolbar .problem")).to_contain_text("the review has stopped")
        expect_answers(one, 1)
    assert answers_in(tmp_path / "live/corrections.csv") == {id_: "2"}


def test_python_serves_arrays_and_gives_the_result(tmp_path):
    features, labels, truth = sample(0)
    labels = [None if label == "unknown" else label for label in labels]
    site = colabel.Site(tmp_path / "home")
    with site.review(features, labels, out=tmp_path / "out", open_browser=False) as review:
        clusters = review.result().clusters
        assert set(clusters) == {0, 1, 2}
        dogs = [{"row": row, "label": "dog"} for row in (3, 8, 13)]
        headers = {"content-type": "application/json"}
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.open(urllib.request.Request(review.address + "answers", json.dumps(dogs).encode(), headers)).close()
        result = review.result()
    assert (result.labels == truth).mean() > 0.97
    again = site.label(features, labels, corrections=tmp_path / "out/corrections.csv")
    assert list(again.labels) == list(result.labels) == [line["label"] for line in lines_of(tmp_path / "out/labels.csv")]
