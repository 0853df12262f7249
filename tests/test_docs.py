import re
import shlex
import subprocess
import sys

import geopandas as gpd


def test_the_scripting_examples_run(provider, checkout, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    page = (checkout / "docs/scripting.md").read_text(encoding="utf-8")
    names = {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", page, re.S):
        if language == "python":
            exec(code, names)
        else:
            command = [sys.executable, checkout / "dev.py", "run", *shlex.split(code)]
            subprocess.run(command, check=True, capture_output=True)
    assert names["scores"]["F_SCORE"] > 0.8
    assert len(gpd.read_file("large.gpkg")) >= names["found"]["COUNT"] > 10
    assert "like an orthomosaic" in capsys.readouterr().out


def test_every_link_in_the_manual_leads_somewhere(checkout):
    for page in [checkout / "README.md", *checkout.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_readme_lists_every_page(checkout):
    readme = (checkout / "README.md").read_text(encoding="utf-8")
    assert [p.name for p in checkout.glob("docs/*.md") if f"docs/{p.name}" not in readme] == []


def test_every_function_that_an_example_imports_exists(checkout):
    pages = "".join(page.read_text(encoding="utf-8") for page in checkout.glob("docs/*.md"))
    imports = re.findall(r"^from slashpiles\S* import .*", pages, re.M)
    assert len(imports) > 10
    exec("\n".join(imports), {})
