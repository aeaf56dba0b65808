import os
import shutil
import subprocess
import sys

import pytest

from tests.support import MARKUP

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)


@pytest.fixture
def url():
    command = [sys.executable, "-m", "c2f_hf", "demo"]
    environment = os.environ | {
        "GRADIO_SERVER_NAME": "127.0.0.2"
    }  # the command's own choice must win
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


@pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on PATH")
def test_parse_edit_the_sketch_and_refill_in_a_browser(url, tmp_path):
    from playwright.sync_api import expect, sync_playwright

    assert url.startswith("http://127.0.0.1:")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        dialogs = []
        page.on("dialog", lambda dialog: dialogs.append(dialog.dismiss()))
        page.route(lambda address: not address.startswith(url), lambda route: route.abort())
        page.goto(url)
        request, sketch = (page.get_by_role("textbox", name=name) for name in ("Request", "Sketch"))
        output = page.locator(".c2f .output")

        request.fill("call the function zorble")
        page.get_by_role("button", name="Parse").click()
        expect(output).to_have_text("zorble()")
        expect(sketch).to_have_value("NAME ( )")

        sketch.fill("return NAME ( )")
        page.get_by_role("button", name="Refill").click()
        expect(output).to_have_text("return zorble()")
        page.screenshot(path=tmp_path / "demo.png")

        sketch.fill("<b>x</b>")
        sketch.press("Enter")
        expect(page.locator(".c2f")).to_contain_text("the sketch has '<b>x</b>'")

        request.fill(f"return the string '{MARKUP}'.")
        request.press("Enter")
        expect(page.locator(".c2f")).to_contain_text(f"return the string '{MARKUP}'.")
        assert page.locator(".c2f img, .c2f script, .c2f b").count() == len(dialogs) == 0
        assert not page.evaluate("window.gradio_config.analytics_enabled")


def test_without_gradio_the_error_says_what_to_install(c2f, monkeypatch):
    monkeypatch.setitem(sys.modules, "gradio", None)
    status, _, error = c2f("demo")
    assert status == 2 and "c2f_hf[demo]" in error
