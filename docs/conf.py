"""Build with: sphinx-build -W docs docs/_build"""

import sys
from importlib import metadata
from pathlib import Path

sys.path.insert(0, str(Path(__file__).with_name("_ext")))

project = "ensemble-oracle"
author = project_copyright = "The ensemble-oracle authors"
version = release = metadata.version(project)

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.viewcode", "computed", "mathml"]
exclude_patterns = ["_build", "_ext"]

# A link to a step, convention, check, test or source that no longer exists is a warning.
nitpicky = True
nitpick_ignore_regex = [("py:(class|obj|data)", ".*")]

myst_enable_extensions = ["colon_fence", "deflist", "dollarmath"]
myst_dmath_allow_space = False
myst_heading_anchors = 4
highlight_language = "none"
smartquotes = False

default_role = "code"  # docstrings put code in single backticks
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_typehints = "none"
toc_object_entries = False

html_theme = "furo"
html_title = project
html_math_renderer = "mathml"
html_copy_source = False
html_static_path = ["_static"]
html_css_files = ["manual.css"]
