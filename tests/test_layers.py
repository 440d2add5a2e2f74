import re
from graphlib import TopologicalSorter

from cureport.places import PACKAGE


def test_no_folder_imports_in_a_circle():
    imports = {}
    for path in (path for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py"):
        own, source = path.relative_to(PACKAGE).parts[0].removesuffix(".py"), path.read_text(encoding="utf-8")
        named = re.findall(r"from cureport\.(\w+)", source)
        named += [name for names in re.findall(r"from cureport import (.+)", source) for name in names.split(", ")]
        imports.setdefault(own, set()).update(set(named) - {own})
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("cohort") < order.index("models") < order.index("results") < order.index("report")
