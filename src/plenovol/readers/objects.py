"""Images that other libraries hold in memory. Each gives the volume that its file would.

No library is imported here unless one of its objects is given.
"""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from plenovol.core.volume import Volume
from plenovol.errors import InputError
from plenovol.readers.arrays import open_array, unnamed_array
from plenovol.readers.dimensions import Dimension, open_named_array
from plenovol.readers.geometry import RAS_FROM_LPS, affine
from plenovol.readers.image import Components, Image, Index, Layout, Voxels
from plenovol.readers.text_header import Fields
from plenovol.readers.vtk_grid import Attribute, grid_image

_MOST_UNEVENNESS = 0.05  # of a step: coordinates may have been rounded
_DICOM_MODALITY = "0008|0060"


def open_object(source: Any, axes: str | None) -> Image:
    if isinstance(source, Volume):
        return _open_volume(source)
    classes = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(source).__mro__}
    libraries = {library for library, _ in classes}
    if ("SimpleITK", "Image") in classes:
        return _open_simpleitk(source)
    if "itk" in libraries and hasattr(source, "GetBufferedRegion"):
        return _open_itk(source)
    if ("nibabel", "SpatialImage") in classes:
        from plenovol.readers.nifti import open_nibabel

        return open_nibabel(source)
    if "vtkmodules" in libraries and not isinstance(source, np.ndarray):
        return _open_vtk(source)
    if "xarray" in libraries:
        return _open_xarray(source, axes)
    if libraries & {"PIL", "pydicom"}:
        raise InputError("it is one picture or data set, not a volume: give the path of its file or folder")
    if axes is None and any(hasattr(source, name) for name in ("affine", "spacing")):  # such as TorchIO's or ANTs'
        raise InputError(
            f"the geometry of a {type(source).__name__} is not read: give its file, or Volume(array, world_from_voxel)"
        )
    return open_array(source, axes is not None)


def _open_volume(volume: Volume) -> Image:
    image = replace(
        open_array(volume.data),
        world_from_voxel=volume.world_from_voxel,
        unknown_spacing="",
        placement="header",
        modality=volume.modality,
        inverted=volume.inverted,
        anatomical=volume.anatomical,
        from_volume=True,
        hints=[volume.hints],
    )
    if volume.colors is None:
        return image
    channels = [*np.moveaxis(volume.colors, -1, 0), volume.data]
    return replace(
        image,
        layout=Layout("XYZC", (*volume.data.shape, 4)),
        fetch=lambda index: channels[cast(int, index[3])][index[:3]],
        dtype=[channel.dtype for channel in channels],
        components=Components("coloured", 4),
    )


def _open_simpleitk(source: Any) -> Image:
    import SimpleITK

    modality = source.GetMetaData(_DICOM_MODALITY).strip() if source.HasMetaDataKey(_DICOM_MODALITY) else None
    image = _itk_image(source, SimpleITK.GetArrayViewFromImage(source), source.GetDirection(), source.GetOrigin())
    return replace(image, modality=modality or None)


def _open_itk(source: Any) -> Image:
    import itk

    origin = source.TransformIndexToPhysicalPoint(source.GetBufferedRegion().GetIndex())
    return _itk_image(source, itk.array_view_from_image(source), itk.array_from_matrix(source.GetDirection()), origin)


def _itk_image(source: Any, view: Any, direction: Any, origin: Any) -> Image:
    """`view` is [t, z, y, x, component], without the axes that the image lacks. ITK's space is LPS."""
    spacing = tuple(source.GetSpacing())
    if (count := len(spacing)) < 3:
        raise InputError("it is a 2D image, not a volume")
    image = unnamed_array(view)
    steps = (np.reshape(direction, (count, count)) * spacing)[:3, :3]
    return replace(
        _copying(image, source),
        layout=Layout(("C" * (view.ndim - count) + "XYZTC")[: view.ndim], image.layout.shape),
        world_from_voxel=RAS_FROM_LPS @ affine(steps, tuple(origin)[:3]),
        unknown_spacing="",
        placement="header",
        anatomical=True,
    )


def _copying(image: Image, owner: Any) -> Image:
    """For a view of memory that is freed with `owner`: the Volume must outlive it."""

    def fetch(index: Index, _kept_alive: Any = owner) -> Voxels:
        return image.fetch(index).copy(order="F")

    return replace(image, fetch=fetch, in_memory=False)


def _open_vtk(source: Any) -> Image:
    from vtkmodules.util.numpy_support import vtk_to_numpy

    if not source.IsA("vtkImageData"):
        name = type(source).__name__
        raise InputError(f"it is a {name}, not image data: resample it with vtkResampleToImage or ImageData.sample")

    def attribute(array: Any, in_cells: bool) -> Attribute:
        values = vtk_to_numpy(array).ravel()

        def reader(shape: tuple[int, ...]) -> Any:
            return _copying(unnamed_array(values.reshape(shape[::-1])), array).fetch

        components = array.GetNumberOfComponents()
        return Attribute(array.GetName() or "", components, in_cells, values.dtype, reader, values.size)

    attributes = []
    for section, in_cells in ((source.GetPointData(), False), (source.GetCellData(), True)):
        arrays = map(section.GetArray, range(section.GetNumberOfArrays()))
        numeric = [array for array in arrays if array is not None and not array.IsA("vtkBitArray")]
        numeric.sort(key=lambda array: array is not section.GetScalars())
        attributes += [attribute(array, in_cells) for array in numeric]
    direction = [source.GetDirectionMatrix().GetElement(*at) for at in np.ndindex(3, 3)]
    grid = {"Spacing": source.GetSpacing(), "Origin": source.GetOrigin(), "Direction": direction}
    fields = Fields((name, " ".join(map(str, values))) for name, values in grid.items())
    return grid_image(fields, source.GetExtent(), attributes)


def _open_xarray(source: Any, axes: str | None) -> Image:
    if hasattr(source, "data_vars"):
        if len(names := list(source.data_vars)) != 1:
            raise InputError(f"it has {len(names)} variables: give one of them, as in dataset[name]")
        source = source[names[0]]
    source_axes = {str(name).lower(): name for name in source.dims}
    lazy = source.data if source.chunks else _LazyVariable(getattr(source, "variable", source))
    coordinates = dict(getattr(source, "coords", {}))
    dimensions = [_dimension(str(name), coordinates.get(name)) for name in source.dims]
    image = open_named_array(lazy, [dimension for dimension, _ in dimensions], axes)
    for axis, (dimension, even) in zip(image.layout.axes[::-1], dimensions, strict=True):
        if axis in "XYZ" and not even:
            raise InputError(
                f"its coordinates along {dimension.name!r} are not evenly spaced: resample them with interp(), "
                "or drop them with drop_vars() and give spacing"
            )
    if np.shape(direction := source.attrs.get("direction")) == (3, 3) and set("xyz") <= set(source_axes):
        # itk.xarray_from_image: the coordinates are ITK's origin and spacing, and the matrix runs z, y, x.
        x, y, z = (dimensions[source.dims.index(source_axes[axis])][0] for axis in "xyz")
        steps = np.flip(direction) * [each.step or 1 for each in (x, y, z)]
        matrix = RAS_FROM_LPS @ affine(steps, (x.start, y.start, z.start))
        return replace(image, world_from_voxel=matrix, anatomical=True)
    return image


class _LazyVariable:
    """Indexes an xarray variable without loading the rest of its file."""

    def __init__(self, variable: Any) -> None:
        self.shape, self.dtype, self._variable = variable.shape, variable.dtype, variable

    def __getitem__(self, index: Any) -> Any:
        return self._variable[index].values


def _dimension(name: str, coordinate: Any) -> tuple[Dimension, bool]:
    """A dimension of an xarray, and whether its coordinates are evenly spaced."""
    if coordinate is None or coordinate.dtype.kind not in "uif" or coordinate.size < 2:
        return Dimension(name), True
    values = coordinate.values.astype(float)
    even, step = np.linspace(values[0], values[-1], len(values), retstep=True)
    unit = str(coordinate.attrs.get("units", coordinate.attrs.get("unit", "")))
    is_even = bool(step and np.abs(values - even).max() <= _MOST_UNEVENNESS * abs(step))
    return Dimension(name, float(step), values[0], unit), is_even
