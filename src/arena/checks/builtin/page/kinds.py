"""Names the kinds of file that are meant to be looked at."""

from arena.checks.builtin.markdown import HTML, MARKDOWN

SVG = ".svg"
IMAGES = (SVG, ".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif")
MERMAID = (".mmd", ".mermaid")
STYLES = (".css",)
# Slides that no browser can draw.
DECKS = (".pptx", ".ppt", ".odp")
VISUAL = (*HTML, *MARKDOWN, *IMAGES, *MERMAID, *STYLES, *DECKS)
# The check that Arena adds by itself.
CHANGED = "@page --changed"
