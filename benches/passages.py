"""Reads Markdown and HTML documentation, and cuts it into passages that could be whole answers."""

import random
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from html.parser import HTMLParser
from pathlib import Path

SHORTEST = 40
LONGEST = 3000
# One long changelog must not outweigh a hundred short pages.
MOST_PER_FILE = 20

FENCE = re.compile(r"\s*(`{3,}|~{3,})([^`]*)$")
HEADING = re.compile(r"#{1,6} |.*\n[=~^-]{3,}\s*$")


@dataclass(frozen=True)
class Passage:
    text: str
    file: Path

    @property
    def half(self) -> str:
        """All passages of one file are in the same half, since they resemble each other."""
        name = f"{self.file.parent.name}/{self.file.name}"
        without_version = re.sub(r"[\d.]", "", name)
        return "held-out" if zlib.crc32(without_version.encode()) % 2 else "tuning"


class HtmlBlocks(HTMLParser):
    """Turns the paragraphs, headings, lists, tables and code of a page into blocks of Markdown."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[str] = []
        self.open_tag: str | None = None
        self.depth = 0
        self.text = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self.open_tag is None and re.fullmatch(r"p|pre|h\d|ul|ol|table", tag):
            self.open_tag = tag
            self.text = ""
        self.depth += tag == self.open_tag
        if self.open_tag != "pre":
            self.text += {"li": "\n- ", "tr": "\n| ", "code": "`", "br": " "}.get(tag, "")

    def handle_data(self, data: str) -> None:
        self.text += data if self.open_tag == "pre" else re.sub(r"[ \t\r\n]+", " ", data)

    def handle_endtag(self, tag: str) -> None:
        if self.open_tag != "pre":
            self.text += {"td": " | ", "th": " | ", "code": "`", "p": " "}.get(tag, "")
        if tag != self.open_tag:
            return
        self.depth -= 1
        if self.depth > 0:
            return
        self.open_tag = None
        text = self.text.strip()
        if tag == "pre":
            self.blocks.append(f"```\n{text}\n```")
        elif text:
            self.blocks.append(f"## {text}" if tag.startswith("h") else re.sub(" +", " ", text))


def markdown_blocks(text: str) -> Iterator[str]:
    """Splits at blank lines, apart from those in fenced code."""
    lines: list[str] = []
    open_fence = ""
    for line in [*text.splitlines(), ""]:
        fence = FENCE.match(line)
        if fence and not open_fence:
            open_fence = fence[1]
        elif fence and fence[1].startswith(open_fence) and not fence[2].strip():
            open_fence = ""
        if line.strip() or open_fence:
            lines.append(line)
        elif lines:
            yield "\n".join(lines)
            lines = []


def blocks_of(file: Path) -> list[str]:
    try:
        text = file.read_text(encoding="utf-8")
    except (UnicodeDecodeError, OSError):
        return []
    if file.suffix == ".html":
        parser = HtmlBlocks()
        parser.feed(text)
        return parser.blocks
    blocks = list(markdown_blocks(text))
    # A Python package's description follows a block of headers.
    return blocks[1:] if file.name == "METADATA" else blocks


def passages_of(blocks: list[str], chance: random.Random) -> Iterator[str]:
    """Joins blocks into passages, each of which ends with a section or a paragraph.

    None ends on a heading, or on a paragraph that leads into the code, list or table after it.
    """
    taken: list[str] = []
    for block, following in zip(blocks, [*blocks[1:], "# "], strict=False):
        taken.append(block)
        ends_section = HEADING.match(following)
        leads_on = block.rstrip("*_ ").endswith((":", "\N{FULLWIDTH COLON}"))
        is_heading = HEADING.match(block) and "\n" not in block.rstrip("=~^- \n")
        may_end = ends_section or (following[0].isupper() and chance.random() < 0.3)
        if may_end and not leads_on and not is_heading:
            yield "\n\n".join(taken)
        if may_end and (ends_section or not (leads_on or is_heading)):
            taken = []


def collect(folders: list[Path], count: int) -> list[Passage]:
    """Returns up to `count` different passages. The same files always give the same ones."""
    chance = random.Random(1)
    found: dict[str, Passage] = {}
    for folder in folders:
        for file in sorted(folder.rglob("*")):
            if file.suffix not in (".md", ".html") and file.name != "METADATA":
                continue
            texts = passages_of(blocks_of(file), chance)
            fitting = [text for text in texts if SHORTEST <= len(text) <= LONGEST]
            for text in chance.sample(fitting, min(len(fitting), MOST_PER_FILE)):
                found.setdefault(text, Passage(text, file))
    return chance.sample(list(found.values()), min(len(found), count))
