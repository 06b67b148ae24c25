"""Make a light field from one picture and its depth, from any renderer."""

import argparse
from pathlib import Path

from plenovol.cli.job_options import add_warp_options, pair, warp_from
from plenovol.cli.output_options import add_display_options, add_output_options, output_options

_OPTIONS = ("depth_kind", "near", "far", "depth_scale", "focus", "fov", "grid", "baseline", "depthiness")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", type=Path, help="the picture: .png, .jpg, .tif, ...")
    add = parser.add_argument_group("the depth").add_argument
    add(
        "--depth",
        type=Path,
        required=True,
        metavar="FILE",
        help=".pfm, 16-bit .png, .tif or .npy, the size of the picture",
    )
    add("--depth-kind", choices=("z-buffer", "eye", "disparity", "relative"),
        help="eye: along the axis; disparity: pixels per view; relative: bright is near")  # fmt: skip
    add("--near", type=float, help="a Z-buffer's near clipping distance")
    add("--far", type=float, help="its far clipping distance")
    add("--depth-scale", type=float, metavar="FACTOR", help="multiplies eye depth or disparity")
    add = parser.add_argument_group("the cameras").add_argument
    add(
        "--focus",
        type=float,
        help="the depth or disparity that does not move (the middle depth; disparity 0)",
    )
    add("--fov", type=float, metavar="DEGREES", help="the picture's vertical field of view (30)")
    add("--grid", type=pair, metavar="ROWSxCOLUMNS", help="views (8x8)")
    add(
        "--baseline",
        type=float,
        help="between views, in the depth's units (half a degree, seen from the focus)",
    )
    add_output_options(parser)
    add_display_options(parser)
    add_warp_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from plenovol.displays.choose import choose_display
    from plenovol.errors import InputError
    from plenovol.synthesis.synthesize import Synthesis
    from plenovol.writers.output import Contents, plan_outputs
    from plenovol.writers.save import write

    options = {name: value for name in _OPTIONS if (value := getattr(arguments, name)) is not None}
    display = choose_display(arguments.display, arguments.calibration, arguments.cone)
    if display is None and arguments.cone is not None:
        raise InputError("--cone applies to a display: add --display NAME")
    synthesis = Synthesis(arguments.image, arguments.depth, display=display, warp=warp_from(arguments), **options)
    inputs = [arguments.image, arguments.depth]
    outputs = plan_outputs(arguments.outputs, output_options(arguments), Contents.of_rig(synthesis.rig), inputs)
    field = synthesis.render()
    print(field.summary())
    for output in outputs:
        write(field, output)
        print("wrote", output.path)
