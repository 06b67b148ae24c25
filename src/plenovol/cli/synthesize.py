"""Make a light field from one picture and either its depth or a model that guesses it."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from plenovol.cli.job_options import add_warp_options, pair, warp_from
from plenovol.cli.output_options import add_display_options, add_output_options, output_options
from plenovol.errors import InputError
from plenovol.support.paths import user_path

if TYPE_CHECKING:
    from plenovol.fields.output import Output
    from plenovol.synthesis.single_image import PredictedField

_OPTIONS = ("method", "depth_kind", "near", "far", "depth_scale", "focus", "fov", "grid", "baseline", "depthiness")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", type=Path, help="the picture: .png, .jpg, .tif, ...")
    add = parser.add_argument_group("the depth").add_argument
    add("--depth", type=Path, metavar="FILE", help=".pfm, 16-bit .png, .tif or .npy, the size of the picture")
    add("--depth-kind", choices=("z-buffer", "eye", "disparity", "relative"),
        help="eye: along the axis; disparity: pixels per view; relative: bright is near")  # fmt: skip
    add("--near", type=float, help="a Z-buffer's near clipping distance")
    add("--far", type=float, help="its far clipping distance")
    add("--method", choices=("warp", "learned"), help="learned adds the shipped network, or --model, to the warp")
    add("--depth-scale", type=float, metavar="FACTOR", help="multiplies eye depth or disparity")
    add = parser.add_argument_group("with no depth").add_argument
    add("--model", type=Path, metavar="MODEL", help="rendered, for volume renderings; or an .onnx file")
    add("--lambertian", type=Path, metavar="FILE", help="also write the plain warp, with no occlusions or softening")
    add("--ray-depths", type=Path, metavar="FILE", help="and every ray's disparity: numbers in a .npy, or else colours")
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
    from plenovol.fields.displays.choose import choose_display
    from plenovol.fields.output import Contents, plan_outputs
    from plenovol.fields.save import write
    from plenovol.synthesis.single_image import model_path
    from plenovol.synthesis.synthesize import prepare

    options = {name: value for name in _OPTIONS if (value := getattr(arguments, name)) is not None}
    display = choose_display(arguments.display, arguments.calibration, arguments.cone)
    if display is None and arguments.cone is not None:
        raise InputError("--cone applies to a display: add --display NAME")
    extras = {"lambertian": arguments.lambertian, "disparity": arguments.ray_depths}
    extras = {name: user_path(path) for name, path in extras.items() if path}
    options |= {"display": display, "warp": warp_from(arguments), "extras": list(extras)}
    synthesis = prepare(arguments.image, arguments.depth, arguments.model, **options)

    inputs = list(filter(None, [arguments.image, arguments.depth, arguments.model and model_path(arguments.model)]))
    paths = [*arguments.outputs, *extras.values()]
    outputs = plan_outputs(paths, output_options(arguments), Contents.of_rig(synthesis.rig), inputs)
    field: Any = synthesis.render()
    print(field.summary())
    for output, part in zip(outputs, ["field"] * len(arguments.outputs) + list(extras), strict=True):
        if part == "disparity":
            _write_ray_depths(field, output)
        else:
            write(field.lambertian if part == "lambertian" else field, output)
        print("wrote", output.path)


def _write_ray_depths(field: "PredictedField", output: "Output") -> None:
    """As numbers in a .npy; in any other format, as a light field of their colours."""
    import numpy as np

    from plenovol.core.lightfield import LightField
    from plenovol.fields.formats.maps import write_numbers
    from plenovol.fields.save import write
    from plenovol.support.atomic import replacing
    from plenovol.support.false_colour import coloured

    rays = np.asarray(field.ray_disparity)
    if output.options.format == "array":
        with replacing(output.path) as scratch:
            write_numbers(rays, scratch)
        return
    limits = float(rays.min()), float(rays.max())
    views = np.array([[coloured(view, limits=limits) for view in row] for row in rays])
    write(LightField(views, field.rig, depth=field.depth), output)
