"""What a page is told. `make types` derives page/messages.d.ts from these and from the requests."""

from typing import Literal

from plenovol.core.settings import Heuristic, Method, Warp
from plenovol.fields.player.headers import FieldHeader, Header, Picture, Table
from plenovol.looks.formats.native import LightingTable, LookTable
from plenovol.support.checks import Vector
from plenovol.viewer.messages import Mode, Pose, Settings
from plenovol.viewer.saving import Export


class Histogram(Table):
    low: float
    high: float
    counts: list[int]


class PanelSize(Table):
    width: int
    height: int


class LengthUnit(Table):
    """For showing lengths, which are all sent in mm."""

    name: str
    mm: float


class Warps(Table):
    default: Warp
    paper: Warp


class Opened(Header):
    """The volume and the choices on offer. `initial` are the recipe's settings, and `settings` those last shown."""

    type: Literal["opened"] = "opened"
    name: str
    shape: tuple[int, int, int]
    spacing: Vector
    anatomical: bool
    unit: LengthUnit
    bounds: tuple[Vector, Vector]
    histogram: Histogram
    frames: int
    presets: list[str]
    methods: list[Method]
    heuristics: list[Heuristic]
    warps: Warps
    displays: list[str]
    exports: dict[str, Export]
    initial: Settings
    settings: Settings
    panel: PanelSize | None = None
    default_lighting: LightingTable = LightingTable()


class Legend(Table):
    """`colours` run evenly from `low` to `high`."""

    colours: list[tuple[int, int, int]]
    low: float
    high: float
    unit: str


class LiveField(FieldHeader):
    """The answer to the request `id`: a draft, or else `checked`. `estimated_psnr` is in dB, from true pixels."""

    id: int
    mode: Mode
    checked: bool
    focus: float
    background: Vector
    caption: str
    legend: Legend | None
    method: str
    times: dict[str, float]
    estimated_psnr: float | Literal["exact"] | None


class Waiting(Header):
    """Why the next field will be slow to come."""

    type: Literal["waiting"] = "waiting"
    text: str


class ChosenLook(Header):
    type: Literal["chosen"] = "chosen"
    look: LookTable


class ChosenCamera(Header):
    type: Literal["chosen"] = "chosen"
    camera: Pose


class Done(Header):
    type: Literal["done"] = "done"
    text: str


class Problem(Header):
    """`request` is the type of the request that failed, if it could be read, and `id` is its id, if it had one."""

    type: Literal["problem"] = "problem"
    text: str
    request: str | None
    id: int | None


Reply = Opened | LiveField | Picture | Waiting | ChosenLook | ChosenCamera | Done | Problem
