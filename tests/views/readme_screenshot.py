"""Take the README's picture in real JupyterLab: `python tests/views/readme_screenshot.py`."""

import io
import shutil
import tempfile
from pathlib import Path

from jupyter_lab import BROWSERS, running_lab
from PIL import Image

ROOT = Path(__file__).parents[2]
CELLS = [
    "%load_ext hermes_nb\n%runs scan fixtures/sweep\n"
    "%runs table results --role inputs=arm --tune lr --overall mean --digits 3",
]
# The cursor's marks, and the space after the last cell.
WITHOUT = ".jp-Collapser, .jp-cell-toolbar, .jp-Notebook-footer { visibility: hidden }"
NEXT_CELL_OUTLINE_PX = 3


def main():
    chromium = next(filter(None, map(shutil.which, BROWSERS)), None)
    if chromium is None:
        raise SystemExit("This needs chromium on PATH.")
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as home:
        shutil.copytree(ROOT / "fixtures/sweep", Path(folder, "fixtures/sweep"))
        screen = {"viewport": {"width": 1180, "height": 1400}, "device_scale_factor": 1.5}
        with running_lab(chromium, Path(folder), Path(home), **screen) as lab:
            lab.create("results.ipynb", [*CELLS, ""])
            for number in range(len(CELLS) + 1):
                lab.run(number)
            first, last = lab.cell(0).bounding_box(), lab.cell(len(CELLS) - 1).bounding_box()
            bottom = last["y"] + last["height"] - NEXT_CELL_OUTLINE_PX
            clip = first | {"height": bottom - first["y"]}
            picture = lab.page.screenshot(clip=clip, style=WITHOUT)
    small = Image.open(io.BytesIO(picture)).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
    small.save(ROOT / "docs/images/compare.png", optimize=True)


if __name__ == "__main__":
    main()
