import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes a library's version the given one, as pip records it."""

    def record(name, version):
        folder = tmp_path / "site" / f"{name}-{version}.dist-info"
        folder.mkdir(parents=True)
        (folder / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
        monkeypatch.syspath_prepend(folder.parent)

    return record


def test_the_floors_admit_what_colab_has():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    ours = {canonicalize_name(each.name): each.specifier for group in groups for each in map(Requirement, group)}
    pins = [line.split("==") for line in (ROOT / ".ci/colab.txt").read_text().splitlines() if "==" in line]
    colab = {canonicalize_name(name): version for name, version in pins}
    admitted = {name: colab[name] in ours[name] for name in colab.keys() & ours.keys()}
    assert admitted["torch"]
    assert [name for name, fits in admitted.items() if not fits] == []


@pytest.mark.parametrize(("name", "version"), [("transformers", "4.57.1"), ("peft", "0.14.0")])
def test_an_old_extra_is_named_with_the_line_that_upgrades_it(name, version, install, cli, toy_file, tiny):
    model = tiny("t5")
    install(name, version)
    assert cli("train", toy_file, "--model", model, "--lora=2").is_refusal(
        f"{name} {version} is installed", f'pip install --upgrade "{name}>='
    )


def test_a_missing_extra_is_named(cli, toy_file, monkeypatch):
    monkeypatch.setitem(sys.modules, "mlflow", None)
    assert cli("train", toy_file, "--track=mlflow").is_refusal("not installed", 'pip install ".[mlflow]"')


def test_a_crash_is_blamed_on_a_library_only_if_that_is_old(install, cli, toy_file, monkeypatch):
    monkeypatch.delattr("torch.cuda.device_count")
    with pytest.raises(AttributeError, match="device_count"):
        cli("train", toy_file)
    install("torch", "1.13.1+cpu")
    assert cli("train", toy_file).is_refusal("torch 1.13.1+cpu is installed", 'pip install --upgrade "torch>=')
