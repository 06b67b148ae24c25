"""What a page is told. `make types` derives page/messages.d.ts from these and from the requests.

An answer has the `type` of its request.
"""

from typing import Literal

from plenovol.core.settings import Heuristic, Method, Warp
from plenovol.fields.player.headers import FieldHeader, Header, LengthUnit, Picture, Table
from plenovol.looks.formats.native import LightingTable
from plenovol.support.checks import Vector
from plenovol.viewer.exports import Export
from plenovol.viewer.settings import Layer, Mode, Moment, Pose, Settings


class _Answer(Header):
    to: int | None


class Histogram(Table):
    low: float
    high: float
    counts: list[int]


class LayerFacts(Table):
    """`blank_presets` would show nothing of it."""

    name: str
    blank_presets: list[str]
    histogram: Histogram


class LabelList(Table):
    """`colors` are #rrggbb."""

    numbers: list[int]
    names: list[str]
    colors: list[str]


class Greys(Table):
    window: float
    level: float


class PanelSize(Table):
    width: int
    height: int


class Warps(Table):
    default: Warp
    paper: Warp


class Opened(_Answer):
    """The volume and the choices on offer. Settings that were made for one `scene` suit only that.

    `scan_drawn` is false where the volume is itself the labels. `usual_display` is that of a quilt, unless one is
    chosen. The payload is the calibration's phases, if there is a `panel`: see `Calibration.phases`.
    """

    type: Literal["open"] = "open"
    scene: str
    name: str
    series: int | None
    series_choices: list[tuple[int | None, str]]
    shape: tuple[int, int, int]
    spacing: Vector
    anatomical: bool
    unit: LengthUnit
    bounds: tuple[Vector, Vector]
    frames: int
    scan_drawn: bool
    layers: list[LayerFacts]
    labels: LabelList | None
    cut_greys: Greys
    may_have_table: bool
    presets: list[str]
    colormaps: list[str]
    methods: list[Method]
    heuristics: list[Heuristic]
    warps: Warps
    grids: list[tuple[int, int]]
    sizes: list[tuple[int, int]]
    displays: list[str]
    usual_display: str
    exports: dict[str, Export]
    initial: Settings
    panel: PanelSize | None = None
    default_lighting: LightingTable = LightingTable()


class Legend(Table):
    """`colours` run evenly from `low` to `high`."""

    colours: list[tuple[int, int, int]]
    low: float
    high: float
    unit: str


class LiveField(FieldHeader):
    """A draft, or else `checked`. Its cameras converge on `focus`. `estimated_psnr` is in dB, from true pixels."""

    to: int
    mode: Mode
    checked: bool
    focus: float
    background: Vector
    caption: str
    legend: Legend | None
    method: str
    heuristic: str | None
    display: str | None
    times: dict[str, float]
    estimated_psnr: float | Literal["exact"] | None


class Waiting(Header):
    """Why the next field will be slow to come."""

    type: Literal["waiting"] = "waiting"
    text: str


class Restyled(_Answer):
    type: Literal["restyle"] = "restyle"
    layers: tuple[Layer, ...]


class Framed(_Answer):
    type: Literal["side"] = "side"
    camera: Pose


class Picked(_Answer):
    """The `focus` that makes it sharp, and the number of its `label`."""

    type: Literal["pick"] = "pick"
    focus: float | None
    label: int | None


class Recorded(_Answer):
    type: Literal["keyframe"] = "keyframe"
    keyframe: Moment


class Refusals(_Answer):
    """Why each choice that would be refused would be, by keys such as "method:learned" and "grid:12x12"."""

    type: Literal["refusals"] = "refusals"
    reasons: dict[str, str]


class Saved(_Answer):
    type: Literal["save"] = "save"
    text: str
    path: str


class Casting(_Answer):
    type: Literal["cast"] = "cast"
    text: str


class Problem(_Answer):
    type: Literal["problem"] = "problem"
    text: str


Answer = Opened | Restyled | Framed | Picked | Recorded | Refusals | Saved | Casting | Problem
Reply = Answer | LiveField | Picture | Waiting
