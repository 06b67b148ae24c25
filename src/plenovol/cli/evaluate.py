"""Score one light field against another, view by view; or methods and models on a data set, in one table."""

import argparse
import json
from pathlib import Path
from typing import Any

from plenovol.cli.arguments import spelling
from plenovol.cli.field_options import FIELD_HELP, add_field_options, check_name, field_from
from plenovol.cli.job_options import pair
from plenovol.cli.scan_options import SCAN_OPTIONS, add_scan_options, scan_keywords
from plenovol.errors import InputError

_SCORING = ("convention", "metrics", "lpips", "inputs")
_WITH_DATA = ("methods", "model", "split", "volume", "csv", *SCAN_OPTIONS)
_WITH_FIELDS = ("heat_map", "differences", "input_layout", "input_grid", "as_stored")


def _words(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("field", type=Path, nargs="?", help=FIELD_HELP)
    add("truth", type=Path, nargs="?", help="the light field that it should equal, as from --method reference")
    add("--convention", default="novel", choices=("novel", "all", "paper", "basiclfsr", "basiclfsr-sr"),
        help="novel (default) leaves the reference view out, all scores it, paper counts it as 100 dB; "
        "BasicLFSR's two are on luma")  # fmt: skip
    add("--metrics", type=_words, metavar="NAMES",
        help="with commas between (psnr,ssim and, for two light fields with the flip extra, flip)")  # fmt: skip
    add("--lpips", type=Path, action="append", metavar="FILE",
        help="add LPIPS, with torchvision's AlexNet or VGG-16 weights from this file")  # fmt: skip
    add("--input-view", type=pair, action="append", metavar="ROW,COLUMN", dest="inputs",
        help="a view that the synthesis was given (the reference view); may be repeated")  # fmt: skip
    add = parser.add_argument_group("a data set, in place of two light fields").add_argument
    add("--data", type=Path, metavar="SET", help="a folder from plenovol dataset")
    add("--split", choices=("test", "validation", "train"), help="the light fields to score (test)")
    add("--methods", type=_words, nargs="*", action="extend", metavar="NAME",
        help="copy, warp, paper-warp, learned, auto, layers, direct or reference (copy warp learned)")  # fmt: skip
    add("--model", nargs="+", action="extend", metavar="FILE", help="ONNX models to score too, or rendered")
    add("--volume", action="append", metavar="VOLUME",
        help="a scan or recipe that the set was made from, to draw it again; may be repeated")  # fmt: skip
    add = parser.add_argument_group("the output, besides the table").add_argument
    add("--json", type=Path, metavar="FILE", help="every score; - prints it in place of the table")
    add("--csv", type=Path, metavar="FILE", help="with --data, the table")
    add("--heat-map", type=Path, metavar="FILE", help="the scores over the grid: .png, .svg or .pdf")
    add("--differences", type=Path, metavar="PATH",
        help="the error of each pixel: a folder, a mosaic (.png) or a sweep (.gif)")  # fmt: skip
    add_field_options(parser)
    add_scan_options(parser)


def run(arguments: argparse.Namespace) -> None:
    if bool(arguments.field if arguments.data else not arguments.truth):
        raise InputError("give either a light field and its truth, or a data set with --data")
    for name in _WITH_FIELDS if arguments.data else _WITH_DATA:
        if (value := getattr(arguments, name, None)) is not None and value is not False:
            raise InputError(
                f"{spelling(name)} applies {'to two light fields, not to' if arguments.data else 'only to'} --data"
            )
    scoring = {name: value for name in _SCORING if (value := getattr(arguments, name)) is not None}
    (_score_data_set if arguments.data else _score_field)(arguments, scoring)


def _score_data_set(arguments: argparse.Namespace, scoring: dict[str, Any]) -> None:
    from plenovol.fields.formats.item import DESIGN_NAME
    from plenovol.learning.comparison import compare

    _check_names(arguments, [arguments.data / DESIGN_NAME, *(arguments.volume or ())])
    methods = arguments.methods and [name for words in arguments.methods for name in words]
    comparison = compare(
        arguments.data, methods, models=arguments.model or (), split=arguments.split or "test",
        volumes=arguments.volume or (), reading=scan_keywords(arguments), **scoring,
    )  # fmt: skip
    _report(arguments, str(comparison), comparison.as_dict())
    if arguments.csv:
        _write_text(arguments, arguments.csv, comparison.as_csv())


def _score_field(arguments: argparse.Namespace, scoring: dict[str, Any]) -> None:
    from plenovol.evaluation.report import save_heat_map, table
    from plenovol.evaluation.scores import differences, evaluate
    from plenovol.fields.options import OutputOptions
    from plenovol.fields.output import Contents, plan_outputs
    from plenovol.fields.save import write

    sources = [arguments.field, arguments.truth]
    _check_names(arguments, sources)
    field, truth = (field_from(path, arguments) for path in sources)
    outputs = []
    if arguments.differences:
        contents = Contents(field.views.shape[:4], field.rig or truth.rig)
        outputs = plan_outputs([arguments.differences], OutputOptions(), contents, sources)
        if arguments.heat_map and arguments.heat_map.resolve() == outputs[0].path.resolve():
            raise InputError(f"cannot write {arguments.heat_map}: it is named twice")

    evaluation = evaluate(field, truth, **scoring)
    _report(arguments, table(evaluation), evaluation.as_dict())
    if arguments.heat_map:
        save_heat_map(evaluation, arguments.heat_map)
        _say_written(arguments, arguments.heat_map)
    for output in outputs:
        write(differences(field, truth), output)
        _say_written(arguments, output.path)


def _prints_json(arguments: argparse.Namespace) -> bool:
    return arguments.json == Path("-")


def _check_names(arguments: argparse.Namespace, sources: list[Path]) -> None:
    from plenovol.evaluation.report import HEAT_MAP_ENDINGS

    json_path = None if _prints_json(arguments) else arguments.json
    for path, suffixes in ((json_path, (".json",)), (arguments.csv, (".csv",)), (arguments.heat_map, HEAT_MAP_ENDINGS)):
        if path:
            check_name(path, suffixes, sources)


def _report(arguments: argparse.Namespace, table: str, document: dict[str, Any]) -> None:
    print(json.dumps(document) if _prints_json(arguments) else table)
    if arguments.json and not _prints_json(arguments):
        _write_text(arguments, arguments.json, json.dumps(document) + "\n")


def _write_text(arguments: argparse.Namespace, path: Path, text: str) -> None:
    from plenovol.support.atomic import replacing

    with replacing(path) as scratch:
        scratch.write_text(text, "utf-8")
    _say_written(arguments, path)


def _say_written(arguments: argparse.Namespace, path: Path) -> None:
    if not _prints_json(arguments):
        print("wrote", path)
