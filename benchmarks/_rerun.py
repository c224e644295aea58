"""What it costs to run a notebook from a cold kernel."""

import time

import nbformat
from nbclient import NotebookClient

# Linux counts this in KiB.
PEAK_MEMORY = "import resource; print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)"


def rerun(path):
    """Seconds of wall-clock time, and the kernel's peak memory in bytes."""
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(PEAK_MEMORY))
    start = time.perf_counter()
    NotebookClient(notebook, kernel_name="python3").execute(cwd=path.parent)
    return time.perf_counter() - start, int(notebook.cells[-1].outputs[0].text)
