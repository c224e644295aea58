"""A button that takes the reader's own file."""

import io
import os
from base64 import b64encode
from collections.abc import Callable
from html import escape
from typing import Any

import ipywidgets
from IPython.display import display

from .figures import STATIC_PAGE

NOTE = "To upload your own file here, open this notebook in Binder or JupyterLab and run it."


def upload(analyse: Callable[[bytes], Any], *, label: str = "Upload a table") -> None:
    """Display a button that hands a file's bytes to `analyse`, then shows the result and its ``plot()``, if any.

    An error is shown as its message. The file goes only to the notebook's own kernel, and is not saved.
    Jupyter takes uploads of up to 10 MB; give a larger file by its path. The static page shows a note instead. ::

        book.upload(lambda file: audit.sensors(file, reference="truth"))
    """
    if os.environ.get(STATIC_PAGE):
        display({"text/html": f'<p class="fusion-upload"><em>{NOTE}</em></p>'}, raw=True)
    else:
        display(_widgets(analyse, label)._repr_mimebundle_() | {"text/plain": NOTE}, raw=True)


def _widgets(analyse: Callable[[bytes], Any], label: str) -> ipywidgets.VBox:
    button = ipywidgets.FileUpload(description=label, layout={"width": "16em"})
    # Jupyter drops a larger file without telling the kernel, so the limit stays in view.
    limit = ipywidgets.HTML("A CSV, TSV or xlsx file of up to 10 MB. Give a larger one by its path.")
    status, results = ipywidgets.HTML(), ipywidgets.VBox()

    def receive(_change: object) -> None:
        if not button.value:
            return
        file = button.value[0]
        name = _text(file["name"])
        status.value, results.children = f"Working on {name}...", ()
        try:
            result = analyse(bytes(file["content"]))
            html = result._repr_html_() if hasattr(result, "_repr_html_") else f"<pre>{_text(result)}</pre>"
            results.children = (ipywidgets.HTML(html),)
            if hasattr(result, "plot") and not hasattr(result, "iloc"):  # a DataFrame's plot is not a summary
                results.children += (_picture(result.plot()),)
            status.value = f"Results for {name}"
        except Exception as error:  # ipywidgets would hide it in a log
            reason = error if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
            status.value = (
                f'<div role="alert" style="line-height:1.45"><b>Could not use {name}:</b> {_text(reason)}</div>'
            )
        button.value = ()  # so that the same file, corrected, can be sent again

    button.observe(receive, names="value")
    return ipywidgets.VBox([button, limit, status, results]).add_class("fusion-upload")


def _text(text: object) -> str:
    return f'<span class="tex2jax_ignore mathjax_ignore">{escape(str(text)).replace("$", "<span>$</span>")}</span>'


def _picture(figure: Any) -> ipywidgets.HTML:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=150)
    return ipywidgets.HTML(
        f'<img alt="A plot of the results above" width="{100 * figure.get_figwidth():.0f}" style="max-width:100%" '
        f'src="data:image/png;base64,{b64encode(stream.getvalue()).decode()}">'
    )
