"""Fixtures that run the report command, and a browser for its pages."""

import json
import os
import shutil
import signal

import pytest

from ensemble_conformance.cli.main import main
from optional_dependencies import require, require_package
from report_pages import Page, render_markdown


@pytest.fixture
def run_report(tmp_path, monkeypatch, capsys):
    """Save each report, or text; return the command's exit code and what it printed."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.chdir(tmp_path)

    def run_report(reports, *options):
        for i, report in enumerate(reports):
            text = report if isinstance(report, str) else json.dumps(report.as_json())
            (tmp_path / f"{i}.json").write_text(text)
        code = main(["report", *(f"{i}.json" for i in range(len(reports))), *options])
        return code, "".join(capsys.readouterr())

    return run_report


@pytest.fixture(params=["html", "markdown"])
def render_page(request, run_report, tmp_path):
    def render_page(*reports):
        assert run_report(reports, f"--{request.param}", "page") == (0, "")
        text = (tmp_path / "page").read_text("utf-8")
        return Page(text if request.param == "html" else render_markdown(text))

    return render_page


@pytest.fixture
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    require(chromium and driver, "chromium with chromedriver")
    require_package("selenium")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
        " --disable-component-update --disable-sync"
    )
    for flag in flags.split() + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser
