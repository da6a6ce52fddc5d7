"""The HTML files that commands write, in headless Chromium."""

import json
import unicodedata
from pathlib import Path

import pytest
from browsing import MARKUP, PHONE, needs_chromium, unreadable_parts, visiting
from playwright.sync_api import expect
from toy import inflections, reversals, write_tsv

import seqsmith

pytestmark = needs_chromium


def test_the_attention_page_has_working_pickers(browser, cli, marked):
    for out in ("a.html", "a.json"):
        cli("attention", marked, f"{marked}@last", "--text", f"ab {MARKUP}", "--output", f"{MARKUP} B", "--out", out)
    weights = json.loads(Path("a.json").read_bytes())[0]["decoder"]["weights"]
    with visiting(browser, Path("a.html").absolute().as_uri()) as page:
        expect(page.locator("figure")).to_have_count(2)
        expect(page.locator("h1")).to_have_text(f"ab {MARKUP}")
        page.select_option("[name=kind]", "decoder")
        page.select_option("[name=head]", "2")
        page.locator("figure tr").nth(2).locator("td").first.hover()
        shown = page.locator("output").first.inner_text()
        assert float(shown.removeprefix("B → <start>: ")) == pytest.approx(weights[0][1][1][0], abs=1e-3)


def test_a_notebooks_outputs_keep_markup_as_text(browser, marked):
    run = seqsmith.Run(marked)
    Path("cell.html").write_text(
        "<meta charset=utf-8>" + run._repr_html_() + seqsmith.load(run).attention(MARKUP)._repr_html_()
    )
    with visiting(browser, Path("cell.html").absolute().as_uri()) as page:
        expect(page.locator("table")).to_contain_text(MARKUP)
        expect(page.frame_locator("iframe").locator("th[scope=col]").first).to_have_text(MARKUP)


def test_the_error_report(browser, cli, trained):
    seen, unseen = reversals(2100)[100:130], reversals(20)
    rows = [(*pair, "kept") for pair in seen] + [
        (source, f"{MARKUP} {target[2:]}", MARKUP) for source, target in unseen
    ]
    write_tsv(Path("test.tsv"), [("source", "target", "group"), *rows])
    scores = cli("evaluate", trained, "test.tsv", "--report=errors.html", "--by=group", "--json").json["metrics"]
    with visiting(browser, Path("errors.html").absolute().as_uri()) as page:
        expect(page.locator("#scores b").first).to_have_text(f"{scores['accuracy']:.2f}")
        expect(page.locator(".breakdown tr", has_text="unseen").locator("td")).to_have_text(
            ["unseen", "20", "0.00", "", "0.00 to 16.84"]
        )
        expect(page.locator(".breakdown tr", has_text=MARKUP)).to_contain_text("20")
        expect(page.locator("#confusions ins").first).to_have_text(MARKUP)
        expect(page.locator("#worst tr").nth(1).locator("ins").first).to_have_text(MARKUP)
    assert cli("evaluate", trained, "test.tsv", "--report=e.html", "--by=grop").is_refusal("Did you mean group?")
    assert cli("evaluate", trained, "test.tsv", "--by=group").is_refusal("--report")


def test_the_report_is_readable_on_a_phone_and_has_the_tags_and_tidy_groups(browser, cli, tagged):
    cities = ["서울", "서울 ", unicodedata.normalize("NFD", "서울")] * 4
    rows = [(*row, city) for row, city in zip(inflections(12, seed=3), cities, strict=True)]
    write_tsv(Path("test.tsv"), [("lemma", "form", "tags", "city"), *rows])
    assert cli("evaluate", tagged, "test.tsv", "--report=errors.html", "--by=city").status == 0
    with visiting(browser, Path("errors.html").absolute().as_uri(), **PHONE) as page:
        expect(page.locator(".breakdown", has_text="By city").locator("[data-label=examples]")).to_have_text(["12"])
        assert page.locator("#worst .tag").first.inner_text() in {tags for _, _, tags, _ in rows}
        assert unreadable_parts(page) == []


def test_all_heads_are_drawn_if_asked_and_labels_stay_in_view(browser, cli, trained):
    cli("attention", trained, "--text", "abcd" * 10, "--output", "A B", "--head=all", "--out=a.html")
    heads = seqsmith.load(trained).attention("a").cross.weights.shape[1]
    with visiting(browser, Path("a.html").absolute().as_uri(), **PHONE) as page:
        expect(page.locator("figure")).to_have_count(heads)
        expect(page.locator("figcaption").last).to_contain_text(f"head {heads}")
        (first := page.locator("figure").first).locator("td").last.tap()
        expect(first.locator("td").first).not_to_be_in_viewport()
        expect(first.locator("th[scope=row]").first).to_be_in_viewport(ratio=1)


def test_a_transducers_page_shows_its_alignment_and_offers_nothing_else(browser, tagged, tmp_path):
    seqsmith.load(tagged).attention("abc", "ab", features="V").save(tmp_path / "aligned.html")
    with visiting(browser, (tmp_path / "aligned.html").as_uri()) as page:
        expect(page.locator("table.map tr")).to_have_count(1 + 3)
        expect(page.locator("#attention")).to_contain_text("Alignment")
        expect(page.locator("select:visible")).to_have_count(0)
