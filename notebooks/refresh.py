"""Run tutorials again and save their outputs: `python notebooks/refresh.py [NAME.ipynb ...]`.

With no name it runs them all. A notebook whose outputs did not change is saved byte for byte as
it was, and one that fails is not saved.
"""

import os
import sys
import tempfile
from pathlib import Path

import matplotlib.font_manager
import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}
WIDGET = "application/vnd.jupyter.widget-view+json"


def refresh(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    # With no folders to search, the only kernel is this interpreter's own.
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = NotebookClient(
        notebook,
        km=kernel,
        record_timing=False,
        coalesce_streams=True,
        store_widget_state=False,
        resources={"metadata": {"path": path.parent}},
    )
    with tempfile.TemporaryDirectory() as home:
        inherited = {key: text for key, text in os.environ.items() if not key.startswith("LEDGER_")}
        # In a new home, matplotlib would list the fonts again, and say so on a slow machine.
        inherited["MPLCONFIGDIR"] = matplotlib.get_cachedir()
        client.execute(env=inherited | {"HOME": home, "USERPROFILE": home}, cleanup_kc=True)
    notebook.metadata = nbformat.from_dict(METADATA)
    for number, cell in enumerate(notebook.cells, 1):
        cell.id = f"cell-{number}"
        if cell.cell_type == "code":
            # A progress bar leaves an empty output, but only on a slow machine.
            cell.outputs = [output for output in cell.outputs if output.get("data") != {}]
            for output in cell.outputs:
                # A widget's id is random and dies with its kernel. Its static table stays.
                output.get("data", {}).pop(WIDGET, None)
    notebook.nbformat_minor = 5
    nbformat.write(notebook, path)


def main(names: list[str]) -> int:
    status = 0
    for path in map(Path, names or sorted(Path(__file__).parent.glob("*.ipynb"))):
        try:
            refresh(path)
            print(f"{path.name}: saved")
        except CellExecutionError as error:
            print(f"{path.name}: not saved\n{error}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    raise SystemExit(main(sys.argv[1:]))
