"""Formulas become MathML when the docs are built, so they need no script and no network."""

import re

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.writers.html5 import HTML5Translator


def _visit_math(translator: HTML5Translator, node: nodes.Element) -> None:
    is_block = isinstance(node, nodes.math_block)
    mathml = convert(node.astext(), display="block" if is_block else "inline")
    # Browsers space a bar or a slash as they would a plus sign.
    mathml = re.sub(r"<mo(?=[^>]*>&#x000(?:7C|2F);)", '<mo lspace="0" rspace="0"', mathml)
    if "\\" in mathml:
        logging.getLogger(__name__).warning("unknown LaTeX in %s", node.astext(), location=node)
    translator.body.append(f'<div class="formula">{mathml}</div>' if is_block else mathml)
    raise nodes.SkipNode


def setup(app: Sphinx) -> None:
    app.add_html_math_renderer("mathml", (_visit_math, None), (_visit_math, None))
