"""Helpers that read a report's HTML or Markdown as a browser would."""

from html.parser import HTMLParser

from markdown_it import MarkdownIt

MARKUP = [
    "<script>document.title = 1</script><img src=x.png>",
    "</pre></code></summary></details></td></table><h1>",
    "\"'><b class='x'> &amp; &#60; <!-- {{ 7 * 7 }}",
    "a | b \\| c ``` d ` e ~~f~~ **g** _h_ $i$",
    "![picture](x.png) [link](x.html) <x:y>",
    "a\n\n# heading\n```\n- item\n    code",
    "- item",
    "1. item",
    "===",
    "@someone `#12` :smile: file://x www.x.invalid",
]


class Page(HTMLParser):
    """A page's elements with their attributes, its text, and the text of each <pre>."""

    def __init__(self, html):
        super().__init__()
        self.elements = []
        self.text = ""
        self.prose = ""
        self.blocks = []
        self.open = set()
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        if tag != "code":
            self.elements.append((tag, attributes))
        self.blocks += [""] * (tag == "pre")
        self.open.add(tag)

    def handle_endtag(self, tag):
        self.open.discard(tag)

    def handle_data(self, data):
        self.text += data
        self.prose += " " if "code" in self.open else data
        if "pre" in self.open:
            self.blocks[-1] += data

    def count(self, text):
        return " ".join(self.text.split()).count(" ".join(text.split()))


def render_markdown(markdown):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)
