"""Write a stored light field in another format."""

import argparse
from pathlib import Path

from plenovol.cli.field_options import FIELD_HELP, add_field_options, field_from
from plenovol.cli.output_options import add_output_options, output_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("field", type=Path, help=FIELD_HELP)
    add_output_options(parser)
    add_field_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from plenovol.fields.output import Contents, plan_outputs
    from plenovol.fields.save import write

    field = field_from(arguments.field, arguments)
    outputs = plan_outputs(arguments.outputs, output_options(arguments), Contents.of_field(field), [arguments.field])
    print(field.summary())
    for output in outputs:
        write(field, output)
        print("wrote", output.path)
