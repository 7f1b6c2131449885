import json

import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from samples import pets, stripes

SCRIPT = "<img src=x onerror=alert(1)><script>"

expect.set_options(timeout=60_000)


@pytest.fixture
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def test_label_by_keyboard_and_save(browser, serve, tmp_path):
    table, truth = pets()
    truth[truth == "007"] = SCRIPT
    table = table.drop(columns="kind").replace({"suit": SCRIPT})
    table.to_csv(tmp_path / "pets.csv", index=False)
    server, page = serve(tmp_path, "pets.csv"), browser.new_page()
    faults, addresses = [], []
    for fault in ("weberror", "console", "dialog"):
        page.context.on(fault, lambda event: faults.append(event))
    page.on("request", lambda request: addresses.append(request.url))
    page.goto(server.link)

    def press(key, typed=""):
        """Returns the row that was showing, once another has taken its place."""
        row = showing()
        page.keyboard.type(typed)
        page.keyboard.press(key)
        expect(page.locator("#id")).not_to_have_text(f"Item {row}")
        return row

    def showing():
        expect(page.locator("#id")).to_contain_text("Item")
        return int(page.locator("#id").inner_text().split()[1])

    classes, given = [], []
    for _ in range(15):
        name = truth[showing()]
        expect(page.locator("#content")).to_contain_text(table["coat"][showing()])
        given.append(
            press(str(classes.index(name) + 1)) if name in classes else press("Enter", name)
        )
        classes += [] if name in classes else [name]
    given.append(press("Enter", truth[showing()][:2].upper()))  # Found by search.
    skipped, mistake = press("Space"), press("Enter", "typo")
    press("Backspace")
    assert showing() == mistake
    expect(page.locator("#classes .name")).to_have_text(classes)
    expect(page.locator("#labelled")).to_have_text("16")
    expect(page.locator("#accuracy")).to_contain_text("%")

    page.click("#write")
    with page.expect_popup() as opened:
        page.click("#report")
    expect(opened.value.locator("h1")).to_have_text("Labelled 74 items from your 16 labels")
    expect(opened.value.locator("#map")).to_contain_text(SCRIPT)
    found = pd.read_csv(tmp_path / "fewlabel-out/predictions.csv")
    assert list(found["label"]) == list(truth)
    assert set(found.query("source == 'given'")["id"]) == set(given) - {skipped, mistake}
    assert json.loads((tmp_path / "fewlabel-out/result.json").read_text())["estimate"]
    assert all(address.startswith(f"http://127.0.0.1:{server.port}/") for address in addresses)
    assert not faults

    # An item that another tab has answered keeps that answer, and this tab moves on.
    server.post("/answer", row=mistake, label=truth[mistake])
    press("Space")
    expect(page.locator("#status")).to_contain_text("Another tab")

    server.kill()
    page.keyboard.press("1")
    expect(page.locator("#status")).to_contain_text("The server has stopped")
    page.goto(serve(tmp_path, "pets.csv").link)
    expect(page.locator("#labelled")).to_have_text("17")


def test_a_picture_that_has_gone_is_said_to_be_so(browser, serve, tmp_path):
    for number, image in enumerate(stripes(6)[0]):
        Image.fromarray(image).save(tmp_path / f"{number}.png")
    server, page = serve(tmp_path, "."), browser.new_page()
    for file in tmp_path.glob("*.png"):
        file.unlink()
    page.goto(server.link)
    expect(page.locator("#content")).to_have_text("This picture can no longer be read.")
