"""The dashboard, in the system's Chromium."""

import json
import re
import shutil
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

from conftest import Node, node_with_runbook

LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
MARKUP = "<img src=x onerror=alert(1)>"
RESTORE = "how do I restore a snapshot"
VISAS = "# Travel\n\nBook early.\n\n## Visas\n\nApply for a visa six weeks before the journey.\n"

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    program = shutil.which("chromium")
    assert program, "install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[LOOPBACK_ONLY])


@pytest.fixture
def page(browser: Browser, node: Node) -> Iterator[Page]:
    """Signed in as the owner. The test fails if the page breaks its policy, or a script throws."""
    with browser.new_context() as context:
        page = context.new_page()
        faults: list[str] = []
        context.on("weberror", lambda it: faults.append(str(it.error)))
        context.on("dialog", lambda it: faults.append(it.message))
        context.on("console", lambda it: faults.append(it.text) if "Policy" in it.text else None)
        enter(page, node)
        yield page
    assert faults == []


@pytest.fixture
def friend(node: Node, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Node]:
    friend = node_with_runbook(tmp_path_factory.mktemp("friend"))
    node.run("start")
    friend.run("start")
    invite = json.loads(friend.run("trust", "invite", "--name", "laptop", "--json"))["invite"]
    node.run("trust", "add", "studio", invite)
    yield friend
    friend.run("stop")


def enter(page: Page, node: Node) -> None:
    page.goto(node.run("ui", "--no-browser").strip())
    expect(page.get_by_label("Your question")).to_be_focused()


def go(page: Page, name: str) -> None:
    page.get_by_role("navigation").get_by_role("link", name=re.compile(f"^{name}")).click()
    expect(page.locator("nav [aria-current]")).to_contain_text(name)


def press(within: Page | Locator, name: str) -> None:
    within.get_by_role("button", name=name, exact=True).click()


def ask(page: Page, intent: str) -> None:
    page.get_by_label("Your question").fill(intent)
    page.keyboard.press("Enter")


def post(node: Node, route: str, body: object) -> Any:
    address = json.loads(node.run("status", "--json"))["api"]
    bearer = (node.home / "token").read_text().strip()
    request = Request(address + route, json.dumps(body).encode())
    request.add_header("Authorization", f"Bearer {bearer}")
    with urlopen(request) as reply:
        return json.load(reply)["data"]


def job(node: Node, title: str, command: str) -> None:
    """Makes a task that would run `command` in the folder `work`."""
    step = {"id": "run", "tool": "exec", "with": {"command": command}}
    workflows = {"workflows": [{"name": "run", "steps": [step]}]}
    node.write("job/manifest.yaml", "id: job\n")
    node.write("job/tools/tools.yaml", "tools: [{id: exec}]\n")
    node.write("job/agents/workflows.yaml", json.dumps(workflows))
    node.write("work/old/report.txt", "old")
    node.run("add", "job")
    task = {"bundle": "job", "workflow": "run", "dir": str(node.folder / "work"), "write": True}
    post(node, "/api/tasks", {"title": title, **task})


def test_ask_consent_answer_and_a_citation_that_opens_at_its_passage(
    page: Page, node: Node, friend: Node
) -> None:
    go(page, "Bundles")
    friend.write("travel/visas.md", VISAS)
    friend.run("build", "travel", "--name", "travel")
    digest = json.loads(friend.run("publish", "travel", "--json"))[0]["digest"]
    expect(page.get_by_role("link", name="travel")).to_be_visible()

    go(page, "Ask")
    ask(page, "travel visas")
    expect(page.locator(".consent")).to_contain_text(digest)
    assert json.loads(node.run("show", "studio/travel", "--json"))["state"] == "announced"
    press(page, "Consent and answer")
    expect(page.locator(".outcome > .prose")).to_contain_text("six weeks before the journey")
    expect(page.locator(".turn")).to_have_count(1)

    page.get_by_label("Rate 4 of 5").click()
    expect(page.locator(".stars .on")).to_have_count(4)
    page.locator("a.cite").first.click()
    expect(page.locator("#passage")).to_be_in_viewport()
    expect(page.locator(".cited", has_text="six weeks")).to_be_visible()


def test_holds_appear_live_and_approval_finishes_only_the_one_shown(page: Page, node: Node) -> None:
    go(page, "Review")
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    job(node, "Tidy up", 'rm -rf "$DIR/old" && echo tidied')
    first = page.locator(".hold", has_text="Tidy up")
    expect(first.locator("mark")).to_contain_text("rm -rf")
    expect(first).to_contain_text(f"$DIR is {node.folder / 'work'}")

    reason = first.get_by_label("Reason")
    reason.press_sequentially("It is backed")
    job(node, "Hide something", 'rm -rf "$DIR/\u202etxt.a"')
    second = page.locator(".hold", has_text="Hide something")
    expect(second.locator("pre .unseen")).to_have_text("U+202E")
    expect(reason).to_be_focused()
    page.keyboard.type(" up")
    assert (node.folder / "work/old").exists()
    press(first, "Approve once")

    expect(page.get_by_text("Approved. The task has finished.")).to_be_visible()
    expect(page.locator(".hold")).to_have_count(1)
    assert not (node.folder / "work/old").exists()
    second.get_by_label("Reason").fill("No")
    press(second, "Reject")
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()

    go(page, "Audit")
    page.get_by_label("Event, such as").fill("gate.approved")
    expect(page.locator(".entry summary")).to_have_text([re.compile("It is backed up")])
    press(page, "Verify")
    press(page, "Check every entry")
    expect(page.get_by_text("Every link and signature holds")).to_be_visible()


@pytest.fixture
def image_server() -> Iterator[tuple[str, list[str]]]:
    """Its address, and the paths that were asked of it."""
    asked: list[str] = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def test_markup_stays_text_and_no_remote_image_is_loaded(
    page: Page, node: Node, image_server: tuple[str, list[str]]
) -> None:
    address, asked = image_server
    images = f'![chart]({address}/a.png) <img src="{address}/b.png"> [run](javascript:alert(1))'
    node.write("odd/manifest.yaml", json.dumps({"id": "odd", "description": MARKUP}))
    node.write(f"odd/rag/{MARKUP}.md", f"# Quokkas\n\nQuokkas eat leaves. {MARKUP} {images}\n")
    node.run("add", "odd")

    def stays_text(place: str) -> None:
        expect(page.locator(place).first).to_contain_text(MARKUP)
        expect(page.locator("main :is(img, script, [href^=javascript])")).to_have_count(0)

    ask(page, f"what do quokkas eat {MARKUP}")
    stays_text(".outcome > .prose")
    expect(page.locator(".outcome > .prose")).to_contain_text("[image: chart]")
    page.locator("a.cite").first.click()
    stays_text("h1")
    go(page, "Tasks")
    stays_text("tbody")
    go(page, "Bundles")
    stays_text("#results")
    page.get_by_role("link", name="odd").click()
    stays_text(".files")

    node.write("home/friends.yaml", json.dumps([{"name": MARKUP, "addresses": ["127.0.0.1:9"]}]))
    go(page, "Friends")
    stays_text("main")
    assert asked == []


def test_an_upload_becomes_a_bundle_that_is_published_and_revoked(
    page: Page, tmp_path: Path
) -> None:
    (tmp_path / "visas.md").write_text(VISAS)
    go(page, "Bundles")
    page.get_by_role("link", name="Build a bundle").click()
    page.get_by_role("textbox", name="Name").fill("travel")
    press(page, "Build")
    expect(page.get_by_role("alert")).to_contain_text("Choose files")
    page.locator("input[multiple]").set_input_files(tmp_path / "visas.md")
    press(page, "Build")
    expect(page.locator(".files")).to_contain_text("visas.md")

    press(page, "Publish")
    press(page, "Sign and publish")
    press(page, "Revoke")
    page.get_by_label("Reason").fill("It is out of date")
    press(page.get_by_role("dialog"), "Revoke")
    expect(page.get_by_text("took this release back: It is out of date")).to_be_visible()


def test_a_demo_user_joins_by_a_link_and_sees_only_what_they_may_do(
    browser: Browser, page: Page, node: Node
) -> None:
    node.run("user", "open", "runbook", "--public")
    go(page, "Users")
    press(page, "Demo invite")
    press(page, "Make the invite")
    with browser.new_context(viewport={"width": 390, "height": 800}) as phone:
        guest = phone.new_page()
        guest.goto(page.get_by_label("Invite link").input_value())
        guest.get_by_label("Name").fill("guest")
        guest.get_by_label("Choose a password").fill("correct horse")
        press(guest, "Start the demo")
        ask(guest, RESTORE)
        expect(guest.locator(".outcome > .prose")).to_contain_text("pgrestore")
        expect(guest.locator("nav a")).to_have_text(["Ask", "Bundles", "Tasks"])
        expect(guest.get_by_text("9 tasks left")).to_be_visible()
        press(guest, "Sign out")
        guest.get_by_label("Name").fill("guest")
        guest.get_by_label("Password").fill("correct horse")
        press(guest, "Sign in")
        expect(guest.get_by_role("link", name=RESTORE)).to_be_visible()


def test_two_nodes_on_one_host_keep_their_sessions_apart(page: Page, friend: Node) -> None:
    other = page.context.new_page()
    enter(other, friend)
    press(other, "Sign out")
    expect(other.get_by_role("heading", name="Sign in")).to_be_visible()
    ask(page, RESTORE)
    expect(page.locator(".outcome > .prose")).to_contain_text("pgrestore")


def test_a_step_is_shown_while_it_runs(page: Page, node: Node) -> None:
    go(page, "Tasks")
    job(node, "Wait for it", 'until [ -e "$DIR/go" ]; do sleep 0.1; done; echo went')
    page.get_by_role("link", name="Wait for it").click()
    expect(page.locator(".step").get_by_label("Running")).to_be_visible()
    node.write("work/go", "")
    expect(page.locator(".step").get_by_label("Succeeded")).to_be_visible()
    expect(page.locator(".outcome")).to_have_text("went")


def test_a_task_for_an_agent_is_made_found_cancelled_and_retried(page: Page) -> None:
    go(page, "Agents")
    press(page, "Add an agent")
    page.get_by_label("Name").fill("coder")
    press(page, "Make its token")
    expect(page.get_by_label("Token", exact=True)).to_have_value(re.compile("^bft_"))
    page.keyboard.press("Escape")

    go(page, "Tasks")
    press(page, "New task")
    page.get_by_label("Title", exact=True).fill("Write the notes")
    page.get_by_label("Done by").select_option("coder")
    press(page, "Create")
    expect(page.get_by_text("Waiting for coder")).to_be_visible()
    press(page, "Cancel")
    press(page, "Retry")
    expect(page.get_by_text("Waiting for coder")).to_be_visible()

    go(page, "Tasks")
    expect(page.locator("tbody tr")).to_have_count(2)
    page.get_by_label("Outcome").select_option("cancelled")
    expect(page.locator("tbody .badge")).to_have_text(["Cancelled"])


def test_a_friend_is_put_in_a_circle_and_seen_to_leave(page: Page, friend: Node) -> None:
    go(page, "Friends")
    expect(page.locator(".mesh .connected")).to_contain_text("studio")
    page.locator("summary", has_text="studio").click()
    press(page, "Add to a circle")
    page.get_by_role("textbox", name="Circle").fill("clients")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Take studio out of clients")).to_be_visible()
    press(page, "Mirror")
    expect(page.get_by_role("button", name="Stop mirroring")).to_be_visible()
    friend.run("stop")
    expect(page.locator(".mesh .offline")).to_contain_text("studio")


def test_a_second_enter_neither_consents_nor_removes(page: Page, node: Node, friend: Node) -> None:
    def twice(name: str) -> None:
        page.get_by_role("button", name=name).first.press("Enter")
        expect(page.get_by_role("dialog").get_by_label("Close")).to_be_focused()
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_be_hidden()

    friend.run("publish", "runbook")
    go(page, "Bundles")
    twice("Fetch")
    page.get_by_role("link", name="runbook").first.click()
    twice("Remove")
    states = [it["state"] for it in json.loads(node.run("list", "--json"))]
    assert states == ["installed", "announced"]


def test_a_host_shows_its_key_without_a_reload_and_its_own_page_has_the_same(
    page: Page, node: Node, friend: Node
) -> None:
    other = page.context.new_page()
    enter(other, friend)
    go(other, "Friends")
    own_id = other.locator("#own-id").inner_text()
    other.close()
    node.run("trust", "remove", "studio")
    go(page, "Friends")
    address = json.loads(friend.run("status", "--json"))["listen"][0]
    friend.run("stop")
    node.run("trust", "add", "coop", address)
    page.locator("summary", has_text="coop").click()
    friend.run("start")
    expect(page.locator(".notice", has_text="It shows the key")).to_contain_text(own_id)
