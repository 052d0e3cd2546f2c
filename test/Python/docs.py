# REQUIRES: python-packages
# RUN: %venv %s
"""The Python blocks of the docs run, page by page."""

import re
import shutil

from kilntest import SOURCE

shutil.copytree(SOURCE / "examples", "examples")
for page in ("python.md", "cluster.md"):
    blocks = re.findall(r"^```python\n(.*?)^```", (SOURCE / "docs" / page).read_text(), re.M | re.S)
    assert blocks
    exec(compile("".join(blocks), page, "exec"), {})
