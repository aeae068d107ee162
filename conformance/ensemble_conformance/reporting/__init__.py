"""The outcomes of a check or an audit, as objects, JSON, text, HTML and Markdown."""
