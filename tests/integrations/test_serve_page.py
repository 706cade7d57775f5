"""The page, in a real browser."""

import shutil
import socket
import threading
import tomllib

import pytest
from servers import TOKEN, flats

import dacl

pytest.importorskip("dacl.serve", exc_type=ImportError)
pytest.importorskip("selenium")
import uvicorn
from fastapi import FastAPI
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

MARKUP = '<img src=x onerror="document.title=1">'


@pytest.fixture(scope="module")
def browser():
    if not (driver := shutil.which("chromedriver")):
        pytest.skip("the page is tested with Chromium and its chromedriver")
    options = webdriver.ChromeOptions()
    # Chromium's sandbox does not start under root, as in a container.
    for flag in ("headless", "no-sandbox", "disable-dev-shm-usage", "window-size=1300,1000"):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


class Page:
    def __init__(self, browser, own, address):
        self.browser, self.own, self.address = browser, own, address

    def open(self, library, **options):
        prefix = f"/mounted/{len(self.own.routes)}"
        self.own.mount(prefix, dacl.serve.app(library, **options))
        self.browser.get_log("browser")
        self.browser.get(self.address + prefix)

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.browser.execute_script(script, selector)

    def wait(self, condition):
        return WebDriverWait(self.browser, 30, 0.02).until(lambda _: condition())

    def shows(self, matches):
        self.wait(lambda: self.texts("#matches th button") == list(map(str, matches.ids)))

    def field(self, name):
        return self.find(f".field:has([title={name}]) > :is(input, select)")


@pytest.fixture(scope="module")
def page(browser):
    own = FastAPI()
    server = uvicorn.Server(uvicorn.Config(own, log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield Page(browser, own, f"http://127.0.0.1:{listener.getsockname()[1]}")
        server.should_exit = True
        thread.join()


def test_asking_weighing_and_copying(page):
    page.open(library := flats(), write=True)
    page.shows(library.similar("F0"))
    assert page.texts(".field label") == list(library.attributes)
    assert page.browser.get_log("browser") == []

    page.find("#clear").click()
    page.field("area").send_keys("100")
    page.field("built").send_keys("1991-02-03")
    page.field("commute").send_keys("20 min")
    page.field("view").send_keys("yard")
    query = {"area": 100, "built": library["F1"]["built"], "view": "yard"}
    query["commute"] = library["F4"]["commute"]
    page.shows(before := library.retrieve(query))
    page.wait(lambda: page.texts(".value") == [f"{library.predict(query):.4g}"])
    assert len(page.texts(".reason")) == 20

    page.find('[aria-label="Weight of area"]').send_keys(webdriver.Keys.END)
    page.shows(after := library.retrieve(query, weights={"area": 3}))
    assert list(before.ids) != list(after.ids)
    assert tomllib.loads(page.texts("#toml")[0])["attributes"]["area"]["weight"] == 3
    page.find("#model summary").click()
    page.find("#copy").click()
    page.wait(lambda: page.texts("#copy") == ["Copied"])
    assert library.weights["area"] == 1
    page.find("#save").click()
    page.wait(lambda: library.weights["area"] == 3)

    page.field("area").send_keys("x")
    page.wait(lambda: "100x" in page.find("#problem").text)


def test_text_stays_text_and_nothing_comes_from_elsewhere(page):
    table = {"id": [MARKUP, 2**60 + 1, "</td>"], MARKUP: [MARKUP] * 3, "__proto__": [1, 2, 3]}
    table["<b>"] = ["<i>", MARKUP, MARKUP]
    page.open(library := dacl.CaseLibrary(table, id="id", target="<b>"))
    page.shows(library.similar(MARKUP))
    assert page.texts(".value") == [MARKUP]
    assert page.texts(".field label") == [MARKUP, "__proto__"]
    assert (page.texts("main :is(img, b, i)"), page.browser.title) == ([], "dacl")
    page.find("#matches th button").click()
    page.shows(library.similar(2**60 + 1))
    assert not page.find("#save").is_displayed()
    script = "return performance.getEntriesByType('resource').map((each) => each.name)"
    loaded = page.browser.execute_script(script)
    assert loaded
    assert all(name.startswith(f"{page.address}/mounted/") for name in loaded)
    assert page.browser.get_log("browser") == []


def test_columns_whose_names_are_not_text_have_their_reasons(page):
    page.open(library := dacl.CaseLibrary({0: [1, 2, 4], ("a", "b"): [1, 2, 3]}))
    page.shows(library.similar(0))
    assert len(page.texts(".reason")) == 4


def test_a_category_that_came_later_is_shown(page):
    page.open(library := dacl.CaseLibrary({"view": ["yard"]}))
    page.wait(lambda: page.texts("#matches p") == ["No case matches."])
    library.retain({"view": "sea"})
    page.find("#k").send_keys(webdriver.Keys.UP)
    page.shows(library.similar(0))
    page.find("#matches th button").click()
    page.shows(library.similar(1))
    assert page.texts("option:checked") == ["sea"]


def test_the_page_asks_for_the_token(page):
    page.open(library := flats(), token=TOKEN)
    page.wait(page.find("#token").is_displayed)
    page.find("#token").send_keys("wrong\n")
    page.wait(lambda: "not the token" in page.find("#problem").text)
    page.find("#token").clear()
    page.find("#token").send_keys(f"{TOKEN}\n")
    page.shows(library.similar("F0"))
    assert TOKEN not in page.browser.current_url
