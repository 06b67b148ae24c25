"""The papers' experiments, repeated on the volumes at hand: see `study.reproduce`."""

# Name -> "module in this package:function". Each takes a `Study` and returns its section of the report, in Markdown.
EXPERIMENTS: dict[str, str] = {
    "table1": "warps:table1",
    "figure2": "warps:figure2",
    "figure6": "networks:figure6",
    "table2": "unseen:table2",
    "figure5": "networks:figure5",
    "timing": "timing:timing",
    "single-image": "single_image:rendered",
    "photographs": "single_image:photographs",
}
