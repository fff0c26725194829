"""`remnic ui`, in real Chromium."""

import shutil

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import Session, at, configure, git, need, texts, write

HTML = '<img src=x onerror="document.title=1"><script>document.title=1</script></textarea><b>&amp;'


@pytest.fixture
def page():
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    program = need(next(found, None), "Chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser.new_page()
        browser.close()


def test_the_link_works_once_and_other_sites_cannot_post(api, launch):
    memory, link = at(api).remember("Kept."), launch("ui", "--no-open")
    base = link.partition("/login")[0]
    with (
        httpx.Client(base_url=base, trust_env=False) as browser,
        httpx.Client(trust_env=False) as stranger,
    ):
        assert browser.get("/").status_code == browser.get("/login?code=é").status_code == 401
        assert browser.get(link, follow_redirects=True).status_code == 200
        assert stranger.get(link).status_code == 401
        forged = browser.post(
            f"/memory/{memory.id}/forget", headers={"Origin": "http://127.0.0.1:1"}
        )
        assert forged.status_code == 403
    assert at(api).list() == [memory]


def test_search_edit_forget_and_restore_on_the_keyboard(api, launch, page):
    at(api).remember(f"Walrus {HTML}", tags=[HTML], refs=[HTML])
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(link := launch("ui", "--no-open"))
    page.get_by_role("link", name="github.com/acme/api").press("Enter")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("walrus\n")
    expect(page.locator(".why")).to_contain_text("words +")
    page.get_by_role("link", name=f"Walrus {HTML}").press("Enter")
    expect(page.get_by_role("textbox", name="Text")).to_have_value(f"Walrus {HTML}")
    assert page.locator("img, script, .card b").count() == 0
    page.get_by_label("Category").fill("two words")
    page.get_by_role("textbox", name="Text").fill("Otter\npassword=hunter2")
    page.get_by_role("button", name="Save").press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("one short word")
    page.get_by_label("Category").fill("decision")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("masked")
    page.get_by_role("button", name="Forget").press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Forgotten")
    assert at(api).list() == []
    page.get_by_role("button", name="Restore").press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Restored")
    assert texts(at(api).list()) == ["Otter\npassword=[masked:password]"]
    assert all(url.startswith(link.partition("/login")[0]) for url in requested)


def test_branches_stale_memories_the_log_and_both_themes(api, launch, page):
    at(api).remember("issue_refund lives in src/pay.py.")
    Session(api).start()
    write(api, {"src/pay.py": ""})
    configure(codingMode__branchScope=True)
    git(api, "checkout", "-qb", "<b>topic")
    at(api).remember("On the branch.")
    page.goto(launch("ui", "--no-open"))
    page.get_by_role("link", name="github.com/acme/api").click()
    page.get_by_role("link", name="Stale").click()
    expect(page.locator(".card .text")).to_have_text(["issue_refund lives in src/pay.py."])
    page.get_by_role("link", name="<b>topic").click()
    expect(page.locator(".card .text")).to_have_text(["On the branch."])
    page.get_by_role("button", name="Promote <b>topic").click()
    expect(page.locator("aside")).to_have_count(0)
    assert {memory.scope_branch for memory in at(api).list()} == {None}
    page.get_by_role("link", name="Shown to sessions").click()
    expect(page.locator("tbody")).to_contain_text("issue_refund")
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
