"""scripts/setup has the one list of the packages that the build needs."""
import re

from support import ROOT

SETUP = (ROOT / "scripts/setup").read_text()
NEEDS = set(re.findall(r"(\S+):\S+", re.search(r"^needs=\((.*?)\)", SETUP, re.S | re.M)[1]))


def test_the_debian_package_needs_the_same():
    field = re.search(r"^Build-Depends:(.*?)^\S", (ROOT / "debian/control").read_text(), re.S | re.M)[1]
    listed = {entry.split()[0] for entry in field.split(",") if entry.strip() and "<!nocheck>" not in entry}
    with_debhelper = {"gcc", "libc6-dev", "make", "autoconf", "automake"}
    assert listed - {"debhelper-compat", "pkgconf"} == NEEDS - with_debhelper - {"pkg-config"} and "pkgconf" in listed


def test_configure_advises_packages_of_the_list():
    advised = set(re.findall(r"\blib[\w.-]+-dev\b", (ROOT / "configure.ac").read_text()))
    assert len(advised) > 5 and advised - NEEDS == {"libcmocka-dev"}


def test_the_workflow_has_no_list_of_its_own():
    workflow = (ROOT / "doc/ci/github-actions.yml").read_text()
    assert re.search(r"^ +scripts/setup .*\n +sudo make -C build install$", workflow, re.M)
    assert "apt" not in workflow and "-dev" not in workflow
