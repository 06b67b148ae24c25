"""Score one light field against another, view by view."""

import argparse
import json
from pathlib import Path

from plenovol.cli.field_options import FIELD_HELP, add_field_options, check_name, field_from
from plenovol.cli.job_options import pair
from plenovol.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("field", type=Path, help=FIELD_HELP)
    add("truth", type=Path, help="the light field that it should equal, as from --method reference or direct")
    add("--convention", default="novel", choices=("novel", "all", "paper", "basiclfsr", "basiclfsr-sr"),
        help="novel (default) leaves the reference view out, all scores it, paper counts it as 100 dB; "
        "BasicLFSR's two are on luma")  # fmt: skip
    add("--metrics", type=lambda text: text.lower().replace(",", " ").split(), metavar="NAMES",
        help="with commas between (psnr,ssim and, with the flip extra, flip)")  # fmt: skip
    add("--lpips", type=Path, action="append", metavar="FILE",
        help="add LPIPS, with torchvision's AlexNet or VGG-16 weights from this file")  # fmt: skip
    add("--input-view", type=pair, action="append", metavar="ROW,COLUMN", dest="inputs",
        help="a view that the synthesis was given (the reference view); may be repeated")  # fmt: skip
    add = parser.add_argument_group("the output, besides the table").add_argument
    add("--json", type=Path, metavar="FILE", help="every score; - prints it in place of the table")
    add("--heat-map", type=Path, metavar="FILE", help="the scores over the grid: .png, .svg or .pdf")
    add(
        "--differences",
        type=Path,
        metavar="PATH",
        help="the error of each pixel: a folder, a mosaic (.png) or a sweep (.gif)",
    )
    add_field_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from plenovol.evaluation.report import HEAT_MAP_ENDINGS, save_heat_map, table
    from plenovol.evaluation.scores import differences, evaluate
    from plenovol.fields.options import OutputOptions
    from plenovol.fields.output import Contents, plan_outputs
    from plenovol.fields.save import write
    from plenovol.support.atomic import replacing

    sources = [arguments.field, arguments.truth]
    prints_json = arguments.json == Path("-")
    json_path = None if prints_json else arguments.json
    for path, suffixes in ((json_path, (".json",)), (arguments.heat_map, HEAT_MAP_ENDINGS)):
        if path:
            check_name(path, suffixes, sources)
    field, truth = (field_from(path, arguments) for path in sources)
    outputs = []
    if arguments.differences:
        contents = Contents(field.views.shape[:4], field.rig or truth.rig)
        outputs = plan_outputs([arguments.differences], OutputOptions(), contents, sources)
        if arguments.heat_map and arguments.heat_map.resolve() == outputs[0].path.resolve():
            raise InputError(f"cannot write {arguments.heat_map}: it is named twice")

    options = {name: getattr(arguments, name) for name in ("convention", "metrics", "lpips", "inputs")}
    evaluation = evaluate(field, truth, **options)
    document = json.dumps(evaluation.as_dict())
    print(document if prints_json else table(evaluation))
    if json_path:
        with replacing(json_path) as scratch:
            scratch.write_text(document + "\n", "utf-8")
    if arguments.heat_map:
        save_heat_map(evaluation, arguments.heat_map)
    for output in outputs:
        write(differences(field, truth), output)
    for path in filter(None, [json_path, arguments.heat_map, *(output.path for output in outputs)]):
        if not prints_json:
            print("wrote", path)
