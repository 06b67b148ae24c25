"""Volumes in 3D textures, which the kernels read as the flat arrays that they expect."""

from typing import Any, NamedTuple

from plenovol.gpu.wgsl.primitives import texel
from plenovol.kernels.lanes import float_from_bits, select, to_float


class Words(NamedTuple):
    """A texture's bits."""

    texture: Any
    length: int  # 0 if there is nothing to read
    row: int
    sheet: int
    shifts: tuple[int, int] | None  # their logarithms, if both are powers of two

    def element(self, index: int) -> int:
        if self.shifts is None:
            z, within = divmod(index, self.sheet)
            y, x = divmod(within, self.row)
        else:
            x, y, z = index & self.row - 1, (index & self.sheet - 1) >> self.shifts[0], index >> self.shifts[1]
        return int(texel(self.texture, x, y, z))


class Texels(NamedTuple):
    """Stands for `Grid.voxels`. One shader serves every type of voxel.

    Values, labels and colours are apart, so that a read in a mixture chooses only among the textures of its own sort.
    """

    values: Words
    labels: Words
    words: Words  # as in `Voxels`: each voxel's own colour
    is_float: bool
    mask: int  # the bits of an unsigned integer, or all

    def element(self, index: int) -> float:
        values: Any = self.values
        bits = values[index]
        return select(self.is_float, float_from_bits(bits), to_float(bits & self.mask))
