"""What the pages copy from other files is current, and the specification's links are enforced."""

import re
import runpy
import shutil
import subprocess
import sys
import tomllib

import pytest

from command_line import TESTS, make_environment
from optional_dependencies import get_interpreter, import_package, require_package

ROOT = TESTS.parents[1]
DOCS = ROOT / "docs"
PLAIN_PAGES = ["README.md", "docs/tutorial.md", "docs/citing.md"]


def read_text(name):
    return (ROOT / name).read_text("utf-8")


@pytest.mark.parametrize("name", PLAIN_PAGES)
def test_a_plain_page_has_no_directive_and_no_broken_link(name):
    text = read_text(name)
    assert not re.search(r"\A---|\{%|\{\{ |```\{|:::|\{[\w:]+\}`", text)
    links = re.findall(r"\]\((?!https?:)([^)#]+)", text)
    assert links
    assert [link for link in links if not (ROOT / name).parent.joinpath(link).exists()] == []


@pytest.mark.parametrize("name", ["myboost_adapter.py", "test_myboost.py", "adaboost.js"])
def test_the_tutorial_shows_the_current_file(name):
    assert read_text(f"docs/examples/{name}") in read_text("docs/tutorial.md")


def test_the_citations_agree_with_the_package():
    project = tomllib.loads(read_text("pyproject.toml"))["project"]
    fields = dict(re.findall(r'^(\w+): "?(.*?)"?$', read_text("CITATION.cff"), re.M))
    page = read_text("docs/citing.md")
    assert (fields["version"], fields["license"]) == (project["version"], project["license"])
    assert set(re.findall(r"\d+\.\d+\.\d+", page)) == {project["version"]}
    assert f"{{{fields['title']}}}" in page
    cited_ids = set(re.findall(r"\| `([\w-]+)` \| `spec/", page))
    assert set() < cited_ids <= tomllib.loads(read_text("docs/spec/statements.toml")).keys()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")  # the trial values include deprecated ones
@pytest.mark.parametrize(
    ("library", "package"),
    [
        ("scikit-learn", "sklearn"),
        ("XGBoost", "xgboost"),
        ("LightGBM", "lightgbm"),
        ("CatBoost", "catboost"),
        ("logitboost", "sklearn"),
        ("mlxtend", "sklearn"),
    ],
)
def test_a_parameter_table_is_current(library, package):
    require_package(package)
    table = runpy.run_path(DOCS / "refresh_parameters.py")["render_table"](library)
    advice = f"run: python docs/refresh_parameters.py {library}"
    assert f"\n\n{table}\n" in read_text("docs/parameters.md"), advice


@pytest.mark.slow
def test_the_parameter_table_of_imbalanced_learn_is_current(tmp_path):
    for name in "refresh_parameters.py", "parameters.md":
        shutil.copy(DOCS / name, tmp_path)
    command = [get_interpreter("ENSEMBLES"), tmp_path / "refresh_parameters.py", "imbalanced-learn"]
    subprocess.run(command, env={"PYTHONPATH": ROOT / "conformance"}, check=True)
    assert (tmp_path / "parameters.md").read_text("utf-8") == read_text("docs/parameters.md")


def copy_specification(directory, file_name, old, new):
    """Copy docs/spec into `directory`, with the first `old` in `file_name` replaced by `new`."""
    path = shutil.copytree(DOCS / "spec", directory / "spec") / file_name
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new, 1), "utf-8")


WITHOUT_TEST = "statements.toml", '["test_equation_2_1_on_a_quadratic"]', "[]"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (WITHOUT_TEST, "equation-2-1 has no test"),
        (("statements.toml", "on_a_quadratic", "gone"), "has the unknown test"),
        (("statements.toml", "adaboost#1", "adaboost#9"), "has the unknown code"),
        (("statements.toml", "adaboost-tree/plain", "adaboost-tree/outlier"), "unknown check"),
        (("statements.toml", "no_checks =", "#"), "has no check"),
        (("statements.toml", '"adaboost.start"', '"adaboost.end"'), "has the unknown step"),
        (("adaboost.md", '"adaboost-step-1"', '"renamed"'), "renamed has no test"),
        (("adaboost.md", '"adaboost-step-1"', '"renamed"'), "step-1 is in the pages 0 times"),
        (("adaboost.md", "## Worked", "$$x = 1$$\n## Worked"), "a formula outside a statement"),
    ],
)
def test_a_broken_link_of_a_statement_is_found(tmp_path, monkeypatch, edit, message):
    require_package("sphinx")
    monkeypatch.syspath_prepend(DOCS / "_ext")
    copy_specification(tmp_path, *edit)
    assert message in "\n".join(import_package("statements").list_defects(tmp_path / "spec"))


@pytest.mark.slow
@pytest.mark.exhaustive
def test_the_docs_build_fails_if_a_statement_has_no_test(tmp_path):
    require_package("sphinx")
    copy_specification(tmp_path, *WITHOUT_TEST)
    command = [sys.executable, "-m", "sphinx", "-q", "-c", DOCS, tmp_path, tmp_path / "html"]
    process = subprocess.run(command, env=make_environment(), capture_output=True, text=True)
    assert process.returncode != 0
    assert "statement equation-2-1 has no test" in process.stderr
