"""A real Chromium."""

import pytest
from selenium import webdriver

from brokers import find_program, wait_until


class Browser(webdriver.Chrome):
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = find_program("chromium")
        options.add_argument("--headless")
        options.add_argument("--no-sandbox")  # CI runs as root
        options.add_argument("--disable-dev-shm-usage")
        options.add_argument("--no-proxy-server")
        options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        super().__init__(options, webdriver.ChromeService(find_program("chromedriver")))

    def resize(self, width, height):
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)

    def value(self, expression):
        return self.execute_script(f"return {expression}")

    def texts(self, selector):
        """Of the elements that are shown."""
        shown = "[...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())"
        return self.execute_script(f"return {shown}.map(e => e.textContent)", selector)

    def await_texts(self, selector, texts):
        wait_until(lambda: self.texts(selector) == texts, texts)

    def press(self, key):
        webdriver.ActionChains(self).send_keys(key).perform()

    def click(self, selector):
        self.find_element("css selector", selector).click()


@pytest.fixture(scope="module")
def chromium():
    with Browser() as browser:
        yield browser


@pytest.fixture
def browser(chromium):
    chromium.resize(1280, 800)
    chromium.get_log("browser")
    yield chromium
    chromium.get("about:blank")
