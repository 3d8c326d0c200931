"""Real JupyterLab in headless Chromium, on localhost, with a home folder of its own."""

import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat
from playwright.sync_api import expect, sync_playwright

PATIENCE_SECONDS = 240  # every wait is on a condition, so only a failure takes this long
BROWSERS = ("chromium", "chromium-browser")
BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
SETTINGS = {
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/extensionmanager-extension:plugin": {"enabled": False},
    # By default, completions that take over a second are dropped.
    "@jupyterlab/completer-extension:manager": {"providerTimeout": PATIENCE_SECONDS * 1000},
    # Otherwise a cell that is out of sight is not in the page.
    "@jupyterlab/notebook-extension:tracker": {"windowingMode": "none"},
}
NOTEBOOK = "jupyterapp.shell.currentWidget"


class Lab:
    def __init__(self, page, folder, url, token):
        self.page, self.folder, self.url, self.token = page, folder, url, token

    def create(self, name, sources):
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, self.folder / name)
        self.open(name)

    def open(self, name):
        self.page.goto(f"{self.url}lab/tree/{name}?token={self.token}&reset")
        self.page.wait_for_function(f"window.jupyterapp && {NOTEBOOK}?.context?.path === {name!r}")
        self.wait_for_kernel()
        self.page.evaluate("jupyterapp.shell.collapseLeft()")

    def wait_for_kernel(self):
        self.page.wait_for_function(f"{NOTEBOOK}.sessionContext.session?.kernel?.status === 'idle'")

    def cell(self, number):
        return self.page.locator(".jp-Notebook:visible .jp-CodeCell").nth(number)

    def output(self, number):
        return self.cell(number).locator(".jp-OutputArea")

    def command(self, name, **arguments):
        script = "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }"
        self.page.evaluate(script, [name, arguments])

    def run(self, number):
        self.page.evaluate(f"{NOTEBOOK}.content.activeCellIndex = {number}")
        self.command("notebook:run-cell")
        expect(self.cell(number).locator(".jp-InputPrompt")).not_to_contain_text("*")

    def saved(self, name):
        self.page.evaluate(f"{NOTEBOOK}.context.save()")
        return nbformat.read(self.folder / name, as_version=4)

    def theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        self.page.wait_for_selector(f'[data-jp-theme-name="JupyterLab {name}"]', state="attached")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")


@contextmanager
def running_lab(chromium, folder, home, **page_options):
    """A `Lab` that serves `folder`, and keeps its settings and its ledger in `home`."""
    token = secrets.token_hex(16)
    with _server(folder, home, token) as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=BROWSER_FLAGS, timeout=PATIENCE_SECONDS * 1000
        )
        try:
            page = browser.new_page(**{"viewport": {"width": 1280, "height": 1400}} | page_options)
            page.set_default_timeout(PATIENCE_SECONDS * 1000)
            expect.set_options(timeout=PATIENCE_SECONDS * 1000)
            yield Lab(page, folder, url, token)
        finally:
            browser.close()


@contextmanager
def _server(folder, home, token):
    for plugin, values in SETTINGS.items():
        path = home / "config/lab/user-settings" / f"{plugin.replace(':', '/')}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("LEDGER_", "JUPYTER"))}
    environment = inherited | {
        "HOME": str(home),
        "LEDGER_DB": str(home / "hermes.db"),
        "IPYTHONDIR": str(home / "ipython"),
        "JUPYTER_TOKEN": token,
        **{f"JUPYTER_{x.upper()}_DIR": str(home / x) for x in ("config", "data", "runtime")},
    }
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--ip=127.0.0.1", "--port=0"),
        *(["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
        "--LabApp.expose_app_in_browser=True",
        "--LabApp.extension_manager=readonly",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    log = home / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(command, cwd=folder, env=environment, stderr=output)
    try:
        yield _address(server, home / "runtime", log)
    finally:
        server.terminate()
        try:
            server.wait(60)
        except subprocess.TimeoutExpired:
            server.kill()


def _address(server, runtime, log):
    """The server takes any free port, and notes which in a file once it listens."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        for note in runtime.glob("jpserver-*.json"):
            if (text := note.read_text()).endswith("}"):
                return json.loads(text)["url"]
        time.sleep(0.2)
    raise RuntimeError(f"JupyterLab did not start:\n{log.read_text()}")
