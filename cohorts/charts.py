"""The one look of every chart. Import this only where a chart is drawn: matplotlib loads slowly."""

import io
import threading

import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

INK, MUTED, LINE = "#1b2733", "#55626f", "#d5dce2"
# Told apart with any colour vision; the first is the product's own colour.
PALETTE = ("#0b6580", "#d9822b", "#5b4b9a", "#3d9970", "#b23a48", "#7a8794", "#56b4e9", "#8c6d31")

matplotlib.rcParams.update(
    {
        "axes.axisbelow": True,
        "axes.edgecolor": MUTED,
        "axes.labelcolor": INK,
        "axes.prop_cycle": cycler(color=PALETTE),
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlelocation": "left",
        "axes.titlesize": 11,
        "axes.titleweight": "bold",
        "font.size": 10,
        "grid.color": LINE,
        "legend.frameon": False,
        "svg.hashsalt": "fairsay",  # the same chart gives the same bytes
        "text.color": INK,
        "text.parse_math": False,  # a dollar sign in a group's name is just a dollar sign
        "xtick.color": MUTED,
        "ytick.color": MUTED,
        "ytick.labelcolor": INK,
    }
)

_drawing = threading.Lock()  # matplotlib shares font objects between threads


def new_figure(width: float = 5.0, height: float = 3.2, *, simulated: bool = False) -> Figure:
    """Return an empty figure, sized in inches. Five inches wide is still legible on a phone."""
    figure = Figure(figsize=(width, height), layout="constrained")
    if simulated:
        figure.suptitle("Simulated data", x=0.99, ha="right", fontsize=8, color=MUTED)
    return figure


def image_bytes(figure: Figure, image_format: str) -> bytes:
    """Render as "svg", "png" or "pdf"."""
    buffer = io.BytesIO()
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(image_format)
    with _drawing:
        # Left to savefig, laying the figure out would draw all of it a second time.
        if layout := figure.get_layout_engine():
            layout.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(buffer, format=image_format, dpi=200, metadata=undated)
    return buffer.getvalue()


def svg_bytes(figure: Figure) -> bytes:
    return image_bytes(figure, "svg")
