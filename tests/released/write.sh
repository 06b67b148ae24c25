#!/bin/sh
# Writes one file of each kind that users store, into the current folder, with whichever plenovol `python` imports.
# The folders beside this script are its output, each by the release that it is named after. Never rewrite them.
set -e
plenovol() { python -m plenovol "$@"; }

python - <<'END'
import nibabel
import numpy as np

import plenovol as pv
from plenovol.looks.formats.native import save_look

points = np.moveaxis(np.indices((12, 10, 8)), 0, -1)
balls = [radius - np.linalg.norm(points - centre, axis=-1) for centre, radius in (((4, 4, 3), 3), ((9, 6, 5), 2))]
nibabel.save(nibabel.Nifti1Image(np.int16(400 + 400 * np.max(balls, 0).clip(-1, 1)), np.eye(4)), "scan.nii.gz")
save_look(pv.choose_look(pv.load_volume("scan.nii.gz"), preset="ct-bone"), "look.toml")
pv.save_recipe(pv.Recipe("scan.nii.gz", size=16, device="cuda"), "cuda.toml")
END

plenovol render scan.nii.gz --preset ct-bone --azimuth 20 --size 24 --grid 2x3 --depth \
    -o field.npz -o views.npy -o folder --save-recipe grid.toml
plenovol render scan.nii.gz --preset ct-bone --display portrait --size 12x16 --paper -o quilt.png --save-recipe quilt.toml
plenovol render scan.nii.gz --spacing 1 1 1.5 --transfer look.toml --window 500 --level 400 --unlit --background navy \
    --clip 0 0 1 0 0 1 --crop 0 0 0 11 9 9 --view left --zoom 1.2 --focus 1 --size 16 --grid 1x4 --baseline 0.5 \
    --method layers --quality 35 --threads 1 --format anaglyph --separation 2 -o unused.png --save-recipe many.toml
rm unused.png
plenovol dataset scan.nii.gz -o set --size 32 --grid 2 --train 1 --validation 1 --test 1
plenovol train --network angular-edsr --data set --steps 2 --patch 32 --width 2 --depth 1 -o model.onnx
rm model.curves.png
