"""The explorer in Chromium, which .ci/install-browser installs."""

import shutil

import pytest
from explorer import exploring, lantern, make_hostile
from playwright.sync_api import expect, sync_playwright

from onward.web.pages import PAGES

pytestmark = pytest.mark.outside
expect.set_options(timeout=20_000)


@pytest.fixture
def browser():
    program = shutil.which("chromium") or pytest.fail("run .ci/install-browser")
    with sync_playwright() as playwright:
        no_names = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program, args=[no_names])


def watched(browser, **options):
    """A page that keeps its errors, which include breaches of the policy, and its requests."""
    page = browser.new_context(**options).new_page()
    page.errors, page.asked = [], []
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("console", lambda message: "status of 404" in message.text or page.errors.append(message.text))
    page.on("request", lambda request: page.asked.append(request))
    return page


def test_every_page_fits_wide_and_narrow_in_light_and_dark(browser, tmp_path):
    repo, _ = lantern(tmp_path)
    repo.text("audit", "enable")
    repo.add("Audited")
    with exploring(repo) as explorer:
        found = {address.partition("?")[0]: address for address in reversed(explorer.crawl())}
        assert set(found) == set(PAGES)
        for width, scheme, colour in (
            (1360, "light", "rgb(247, 247, 245)"),
            (360, "dark", "rgb(17, 19, 22)"),
        ):
            page = watched(browser, viewport={"width": width, "height": 800}, color_scheme=scheme)
            for address in found.values():
                assert page.goto(explorer.url + address).status == 200
                expect(page.locator("h1")).to_be_visible()
                expect(page.locator(".menu [aria-current]")).to_have_count(1)
                expect(page.locator("body")).to_have_css("background-color", colour)
                assert page.evaluate("document.documentElement.scrollWidth") <= width, address
            assert page.errors == []
            assert all(
                each.url.startswith(explorer.url) and not each.headers.get("referer") for each in page.asked
            )


def test_keys_filters_and_following_the_files(browser, tmp_path):
    repo, ids = lantern(tmp_path)
    page = watched(browser, permissions=["clipboard-read", "clipboard-write"], color_scheme="light")
    with exploring(repo) as explorer:
        page.goto(explorer.url)
        page.keyboard.type("jjjkc")
        expect(page.get_by_text("Copied")).to_be_visible()
        assert page.evaluate("navigator.clipboard.readText()") == f"onward approve {ids['Print']}"
        page.keyboard.type("t?")
        expect(page.locator("dialog")).to_be_visible()
        page.keyboard.press("Escape")
        page.keyboard.type("3")
        page.wait_for_url("**/board")
        expect(page.locator("body")).to_have_css("background-color", "rgb(17, 19, 22)")

        page.keyboard.type("/a hold")
        expect(page.locator(".card")).to_have_count(2)
        assert page.url.endswith("board?q=a+hold")
        page.evaluate("window.kept = true")
        repo.add("Cancel a hold")
        expect(page.locator(".card")).to_have_count(3)
        page.keyboard.type(" after")
        expect(page.locator(".card")).to_have_count(1)
        assert page.evaluate("window.kept")
        page.reload()
        expect(page.locator("#q")).to_have_value("a hold after")
        page.keyboard.type("j")
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("Expire a hold after seven days")

        page.goto(f"{explorer.url}task?id={ids['Lend']}")
        page.locator("#attempt-1 summary").click()
        repo.write(f"onward/tasks/{ids['Lend']}.md", "Rewritten by hand.")
        expect(page.get_by_text("Rewritten by hand.")).to_be_visible()
        expect(page.locator("#attempt-1 ol")).to_be_hidden()

        page.goto(f"{explorer.url}graph")
        page.locator(f'[data-node="{ids["Lend"]}"]').hover()
        expect(page.locator(".line.lit")).to_have_count(4)
        page.select_option("#milestone", "M03")
        expect(page.locator(".node")).to_have_count(3)
        assert page.errors == []
    expect(page.locator("#pulse")).to_have_text("Not connected")


@pytest.mark.parametrize("without_policy", [False, True])
def test_hostile_content_does_nothing(browser, repo, without_policy):
    """Escaping alone must hold, with the content security policy as a second line."""
    make_hostile(repo)
    repo.text("explore", "--export", "plan.html")
    page = watched(browser, bypass_csp=without_policy)
    with exploring(repo) as explorer:
        exported = (repo.root / "plan.html").as_uri()
        inside = [f"{exported}#{each}" for each in ("plan", "graph", "task?id=M01.a", "milestone?id=M01")]
        for url in [*(explorer.url + each for each in (*explorer.crawl(), "memory?q=beacon")), *inside]:
            page.goto(url)
            expect(page.locator("h1")).to_have_count(1)
            assert (
                page.evaluate("[window.hacked, document.querySelector('img, iframe, [href^=java i]')]")
                == [None] * 2
            )
        assert [each.url for each in page.asked if not each.url.startswith((explorer.url, exported))] == []
    assert page.errors == []


def test_the_policy_stops_a_script_that_got_in(browser, repo):
    repo.text("explore", "--export", "plan.html")
    page = watched(browser)
    with exploring(repo) as explorer:
        for url in (explorer.url, (repo.root / "plan.html").as_uri()):
            page.goto(url)
            page.evaluate(
                "document.body.append(Object.assign(document.createElement('script'), {text: 'hacked=1'}))"
            )
            assert page.evaluate("window.hacked") is None


def test_an_export_works_alone(browser, tmp_path):
    repo, ids = lantern(tmp_path)
    repo.rows(*(f"| M04.t{number} Shelve row {number} | `[ ]` | |" for number in range(120)), milestone="M04")
    repo.text("explore", "--export", tmp_path / "plan.html")
    shutil.rmtree(repo.root)
    page = watched(browser)
    page.goto((tmp_path / "plan.html").as_uri())
    page.get_by_text("Holds and reminders").click()
    expect(page.locator(".row").get_by_text("Charge fines")).to_be_visible()
    page.locator(".actions").get_by_text("Graph").click()
    page.locator(f'[data-node="{ids["Charge"]}"]').click()
    expect(page.locator("h1")).to_have_text("Charge fines for late returns")
    page.go_back()
    expect(page.locator("h1")).to_have_text("Graph")
    page.keyboard.type("3")
    expect(page.locator("h1")).to_have_text("Tasks")
    page.select_option("#standing", "waived")
    expect(page.locator(".row")).to_have_count(1)
    page.select_option("#standing", "")
    page.keyboard.type("/shelve")
    expect(page.locator(".row")).to_have_count(120)
    page.keyboard.type(" t119")
    expect(page.locator(".row")).to_have_count(1)
    page.reload()
    page.locator(".row").click()
    expect(page.locator("h1")).to_have_text("Shelve row 119")
    assert page.errors == [] and all(each.url.startswith("file:") for each in page.asked)
