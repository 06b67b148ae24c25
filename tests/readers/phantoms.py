"""One asymmetric phantom, saved in every format, by that format's own tools where they exist."""

import gzip

import mrcfile
import nibabel
import nrrd
import numpy as np
import PIL.Image
import SimpleITK
import tifffile

MARK, MARK_VALUE = (5, 1, 3), 250
DATA = np.random.default_rng(0).integers(0, 200, (7, 6, 5)).astype(np.int16)
DATA[MARK] = MARK_VALUE
SPACING = np.array([0.5, 0.75, 2.0])
ORIGIN = np.array([10.0, -20.0, 30.0])
ROTATION = nibabel.eulerangles.euler2mat(0.3, -0.2, 0.5)
LPS = np.diag([-1.0, -1.0, 1.0])

OBLIQUE = nibabel.affines.from_matvec(ROTATION * SPACING, ORIGIN)
ALIGNED = np.diag([*SPACING, 1])
FACING = nibabel.affines.from_matvec(np.array([[-1, 0, 0], [0, 0, -1], [0, -1, 0]]) * SPACING)


def flat(data=DATA, dtype="<i2"):
    return data.astype(dtype).tobytes(order="F")


def by_nibabel(kind):
    def write(path):
        kind(DATA, OBLIQUE).to_filename(path)
        return OBLIQUE

    return write


def by_itk(compressed):
    def write(path):
        image = SimpleITK.GetImageFromArray(DATA.T)
        rotation = LPS if path.suffix == ".vtk" else ROTATION  # ITK writes no direction there
        image.SetSpacing(SPACING)
        image.SetOrigin(LPS @ ORIGIN)
        image.SetDirection((LPS @ rotation).ravel())
        SimpleITK.WriteImage(image, path, compressed)
        return nibabel.affines.from_matvec(rotation * SPACING, ORIGIN)

    return write


def by_pynrrd(encoding):
    def write(path):
        geometry = {"space directions": OBLIQUE[:3, :3].T / 1000, "space origin": ORIGIN / 1000}
        nrrd.write(str(path), DATA, {"space": "RAS", "space units": ["m"] * 3, "encoding": encoding} | geometry)
        return OBLIQUE

    return write


def vtk_image(arrays=None, cells=False):
    from vtkmodules.util.numpy_support import numpy_to_vtk
    from vtkmodules.vtkCommonDataModel import vtkImageData

    image = vtkImageData()
    image.SetDimensions(np.add(DATA.shape, cells))
    image.SetSpacing(SPACING)
    image.SetOrigin(LPS @ ORIGIN)
    image.SetDirectionMatrix((LPS @ ROTATION).ravel())
    section = image.GetCellData() if cells else image.GetPointData()
    for name, values in (arrays or {"density": DATA}).items():
        array = numpy_to_vtk(values.reshape(DATA.size, -1, order="F").copy(), deep=True)
        array.SetName(name)
        section.AddArray(array)
    section.SetActiveScalars("density")
    return image


def save_vtk(path, image=None, **settings):
    from vtkmodules.vtkIOLegacy import vtkStructuredPointsWriter
    from vtkmodules.vtkIOXML import vtkXMLImageDataWriter

    writer = vtkXMLImageDataWriter() if path.suffix == ".vti" else vtkStructuredPointsWriter()
    writer.SetFileName(str(path))
    writer.SetInputData(vtk_image() if image is None else image)
    for name, value in settings.items():
        getattr(writer, f"Set{name}")(value)
    assert writer.Write()
    return OBLIQUE if path.suffix == ".vti" else nibabel.affines.from_matvec(LPS * SPACING, ORIGIN)


def write_imagej(path):
    metadata = {"axes": "ZYX", "spacing": 2000, "unit": "micron"}
    tifffile.imwrite(path, DATA.T, imagej=True, resolution=1 / (SPACING[:2] * 1000), metadata=metadata)
    return FACING


def write_ome(path):
    sizes = {"PhysicalSizeX": 500, "PhysicalSizeY": 750, "PhysicalSizeZ": 2, "PhysicalSizeZUnit": "mm"}
    tifffile.imwrite(path, DATA.T, ome=True, compression="lzw", metadata={"axes": "ZYX"} | sizes)
    return FACING


def write_slices(path):
    path.mkdir()
    for k in range(DATA.shape[2]):
        PIL.Image.fromarray(DATA[:, :, k].T.astype(np.uint16)).save(path / f"slice{k + 8}.png")
    return FACING @ np.diag([*1 / SPACING, 1])


def write_mrc(path):
    with mrcfile.new(path, DATA.T.copy(), compression="gzip" if path.suffix == ".gz" else None) as file:
        file.voxel_size = tuple(SPACING * 1e7)
        file.header.origin = tuple(ORIGIN * 1e7)
    return nibabel.affines.from_matvec(np.diag(SPACING), ORIGIN)


def pvm(data=DATA):
    return b"PVM3\n%d %d %d\n0.5 0.75 2\n2\n" % data.shape + flat(data, ">u2") + b"Jane Doe\0\0\0\0"


def dds(content, planes=2, row=7):
    """A plain twin of the decoder: runs of five differences, each in the narrowest width that holds them."""
    stream = b"".join(content[plane::planes] for plane in range(planes))
    steps = np.diff(list(stream), prepend=0)
    if row > 1:
        steps[row + 1 :] -= steps[1:-row].copy()
    differences = ((steps + 128) % 256 - 128).tolist()
    bits = f"{planes - 1:02b}{row - 1:016b}"
    for start in range(0, len(differences), 5):
        run = differences[start : start + 5]
        width = next(n for n in range(2, 9) if all(0 <= each + 2 ** (n - 1) < 2**n for each in run))
        bits += f"{len(run):07b}"
        bits += (
            f"{width - 1:03b}" + "".join(f"{each + 2 ** (width - 1):0{width}b}" for each in run) if any(run) else "000"
        )
    return b"DDS v3d\n" + np.packbits([int(bit) for bit in bits]).tobytes()


def write_pvm(path):
    path.write_bytes(dds(pvm()) if "packed" in path.name else pvm())
    return ALIGNED


def write_inviwo(path):
    path.with_suffix(".raw").write_bytes(flat(dtype=">i2"))
    basis = OBLIQUE[:3, :3] * DATA.shape
    corner = ORIGIN - OBLIQUE[:3, :3].sum(axis=1) / 2
    if path.suffix == ".dat":
        rows = "".join(f"BasisVector{n + 1}: {x} {y} {z}\n" for n, (x, y, z) in enumerate(basis))
        path.write_text(
            f"RawFile: {path.stem}.raw\nResolution: 7 6 5\nFormat: INT16\nByteOrder: BigEndian\n{rows}"
            "Offset: {} {} {}\n".format(*corner)
        )
    else:
        columns = "".join(
            f'<col{n} x="{x}" y="{y}" z="{z}" w="{n // 3}"/>' for n, (x, y, z) in enumerate([*basis.T, corner])
        )
        path.write_text(
            f'<InviwoVolume><RawFile content="{path.stem}.raw"/><Format content="INT16"/>'
            f'<ByteOrder content="1"/><Dimension x="7" y="6" z="5"/>'
            f"<BasisAndOffset>{columns}</BasisAndOffset></InviwoVolume>"
        )
    return OBLIQUE


def write_npy(path):
    np.save(path, DATA)
    return np.eye(4)


def write_nrrd_slices(path):
    for k in range(DATA.shape[2]):
        path.with_name(f"slice{k + 1:02}.gz").write_bytes(gzip.compress(flat(DATA[:, :, k])))
    path.write_text(
        "NRRD0005\ntype: short\ndimension: 3\nsizes: 7 6 5\nspacings: 0.5 0.75 2\nendian: little\n"
        "encoding: gzip\ndata file: slice%02d.gz 1 5 1\n"
    )
    return np.diag([-1, -1, 1, 1]) @ ALIGNED


# Each writes DATA and returns its true affine.
WRITERS = {
    "one.nii": by_nibabel(nibabel.Nifti1Image),
    "two.nii.gz": by_nibabel(nibabel.Nifti2Image),
    "pair.hdr": by_nibabel(nibabel.Nifti1Pair),
    "pair.img.gz": by_nibabel(nibabel.Nifti2Pair),
    "analyze.img": by_nibabel(nibabel.Spm2AnalyzeImage),
    "freesurfer.mgz": by_nibabel(nibabel.MGHImage),
    "itk.nii.gz": by_itk(True),
    "itk.nrrd": by_itk(True),
    "itk.nhdr": by_itk(False),
    "itk.mha": by_itk(True),
    "itk.mhd": by_itk(False),
    "itk.vtk": by_itk(False),
    "bzip2.nrrd": by_pynrrd("bzip2"),
    "text.nrrd": by_pynrrd("ascii"),
    "slices.nhdr": write_nrrd_slices,
    "text.vtk": save_vtk,
    "packed.vti": save_vtk,
    "imagej.tif": write_imagej,
    "lzw.ome.tif": write_ome,
    "slices": write_slices,
    "map.mrc": write_mrc,
    "map.map.gz": write_mrc,
    "plain.pvm": write_pvm,
    "packed.pvm": write_pvm,
    "inviwo.dat": write_inviwo,
    "inviwo.ivf": write_inviwo,
    "array.npy": write_npy,
}
