"""What `perfdata diff` writes, with names that would be markup if they were not escaped."""
import html.parser
import json
import re

import pytest
from diffing import Lab
from support import perfdata

NASTY = "</script><b>|`a`\x1b[2J\"&"


@pytest.fixture(scope="module")
def sides(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("formats"))
    return (lab.side({f"main;{NASTY}": 200, "main;old": 300}, noise=0),
            lab.side({f"main;{NASTY}": 400, "main;" + "é" * 200: 300}, noise=0))


def output(sides, format):
    return perfdata("diff", *sides, "--format", format, "--full-names", status=1, errors="strict").stdout


def test_text(sides):
    text = output(sides, "text")
    assert text.startswith("FAIL: 1 regression\n") and "\x1b" not in text
    assert re.search(r"REGRESSION +200 us +400 us +\+100% +\+\d+% to \+\d+% +\+\d+%  </script><b>\|`a`\\x1b", text)
    assert re.search(r"moved +0 +300 us +new +\S*é+ in anon, from old", text)
    assert re.search(r"vanished +300 us +0 +-100% .* old", text)
    assert "by way of main > </script>" in text
    assert re.search(r"smallest detectable change of the total is \+\d+%; \d+ runs a side", text)


def test_markdown(sides):
    text = output(sides, "markdown")
    assert text.startswith("### FAIL")
    assert {line.count("|") - line.count("\\|") for line in text.splitlines() if line.startswith("|")} == {8}
    assert "| `` </script><b>\\|`a`\\x1b[2J\"& ``" in text and "> `` </script><b>|`a`" in text
    assert "<" not in re.sub("`` .*? ``", "", text)


def test_json(sides):
    found = json.loads(output(sides, "json"), parse_constant=pytest.fail)
    assert found["regressions"][1]["function"] == NASTY
    assert (found["moved"][0]["base"], found["moved"][0]["change"]) == (0, None)


class Page(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.elements = []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.elements.append({"tag": tag, "text": "", **dict(attributes)})

    def handle_data(self, data):
        if self.elements:
            self.elements[-1]["text"] += data


def test_html(sides):
    elements = Page(output(sides, "html")).elements
    assert not [element for element in elements if element["tag"] == "b" or "src" in element or "href" in element]
    assert any(element["tag"] == "code" and element["text"].startswith("</script><b>") for element in elements)
    (data,) = (json.loads(element["text"]) for element in elements if element.get("id") == "data")
    tree = data["views"][0]["topDown"]
    boxes = {data["strings"][data["frames"][8 * frame] - 1]: tuple(rest)
             for frame, *rest in zip(tree[1::6], tree[4::6], tree[2::6], tree[5::6])}
    grew, regressed = 3, 4
    assert data["differential"] and boxes["main"] == (5e5, 7e5, grew)
    assert boxes[NASTY.replace("\x1b", "\\x1b")] == (2e5, 4e5, regressed)
    assert [element["text"][:4] for element in elements if element.get("class") == "verdict bad"] == ["FAIL"]


def test_noise_has_no_colour_whatever_its_ratio(tmp_path):
    lab = Lab(tmp_path)
    sides = [lab.side({"main;work": 1000, "main;rare": count}, noise=0) for count in (1, 3)]
    elements = Page(perfdata("diff", *sides, "--format", "html").stdout).elements
    (data,) = (json.loads(element["text"]) for element in elements if element.get("id") == "data")
    assert set(data["views"][0]["topDown"][5::6]) == {2}
    assert any(element.get("class") == "verdict good" for element in elements)


@pytest.mark.parametrize("name, format", [("a.md", "markdown"), ("a.json", "json"), ("a.html", "html"), ("a", "text")])
def test_the_output_file_chooses_the_format(sides, tmp_path, name, format):
    assert not perfdata("diff", *sides, "-o", tmp_path / name, "--full-names", status=1).stdout
    assert (tmp_path / name).read_text() == output(sides, format)


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_names_are_short(tmp_path, format):
    lab = Lab(tmp_path)
    sides = [lab.side({"main;void std::sort<int*>(int*, int*)": count, "main;draw": 500}) for count in (500, 900)]
    text = perfdata("diff", *sides, "--format", format, status=1).stdout.split('id="data"')[0]
    assert "std::sort" in text and "int*" not in text
