"""The manual's code blocks, so that tests can run what it tells people to type."""

from markdown_it import MarkdownIt

from tests.processes import ROOT


def code_blocks(page, *languages):
    """Return (language, code) for each of the page's blocks in those languages, in order."""
    tokens = MarkdownIt().parse((ROOT / page).read_text(encoding="utf-8"))
    fences = (token for token in tokens if token.type == "fence")
    return [(fence.info, fence.content) for fence in fences if fence.info in languages]
