import doctest
import re
import shlex
from pathlib import Path

from viref_jax.main import main
from viref_jax.sample.dataset import write_demo

ROOT = Path(__file__).parents[1]


def test_the_examples_run_on_the_demos_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_demo(Path("viref-demo"))
    text = (ROOT / "README.md").read_text()
    commands = re.findall(r"^viref ((?:search|describe|index) .*(?:viref-demo|my-index).*)", text, re.MULTILINE)
    assert [main(shlex.split(command)) for command in commands] == [0] * 4
    assert Path("shown/01-demo-11-9.png").exists()
    examples = doctest.DocTestParser().get_doctest(text, {}, "README.md", None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted and not failed


def test_every_link_of_the_manual_leads_to_a_file_and_heading():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor and target.exists() else []
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append((page.name, name, anchor))
    assert not broken
