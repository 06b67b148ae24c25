"""Formats that are not read, each with a way to one that is."""

from pathlib import Path

from plenovol.errors import InputError

_BIO_FORMATS = "convert it with Bio-Formats: bfconvert INPUT out.ome.tif"
_RESAMPLE = "use ParaView's Resample To Image, and save a .vti"
_PAR_REC = ("a Philips PAR/REC image", "convert it with dcm2niix, or with nibabel's parrec2nii")
_MINC = ("a MINC file", "convert it with minc-toolkit: mnc2nii INPUT out.nii")
_CZI = ("a Zeiss CZI file", _BIO_FORMATS)
_ND2 = ("a Nikon ND2 file", _BIO_FORMATS)
_HDF5 = ("an HDF5 file", "in Python, pass its data set: load_volume(h5py.File(path)[name], axes='zyx')")
_NETCDF = ("a NetCDF file", "in Python, pass its variable: load_volume(xarray.open_dataset(path)[name])")

_BY_ENDING = {
    ".mnc .mnc2": _MINC,
    ".par": _PAR_REC,
    ".head .brik": ("an AFNI data set", "convert it with AFNI's 3dAFNItoNIFTI"),
    ".mif .mih": ("an MRtrix image", "convert it with MRtrix: mrconvert INPUT out.nii"),
    ".v": ("an ECAT image", "convert it with dcm2niix"),
    ".gipl": ("a GIPL image", "in Python, pass SimpleITK.ReadImage(path)"),
    ".ims": ("an Imaris file", _BIO_FORMATS),
    ".czi": _CZI,
    ".zvi": ("a Zeiss ZVI file", _BIO_FORMATS),
    ".nd2": _ND2,
    ".lif .lof .xlef": ("a Leica LIF, LOF or XLEF file", _BIO_FORMATS),
    ".oib .oif .oir .vsi": ("an Olympus file", _BIO_FORMATS),
    ".dv .r3d": ("a DeltaVision file", _BIO_FORMATS),
    ".dm3 .dm4": ("a Gatan Digital Micrograph file", _BIO_FORMATS),
    ".ics .ids": ("an Image Cytometry Standard file", _BIO_FORMATS),
    ".pic": ("a Bio-Rad PIC file", _BIO_FORMATS),
    ".sld .sldy": ("a SlideBook file", _BIO_FORMATS),
    ".isq .aim": ("a Scanco file", "in Python, with itk-ioscanco installed, pass itk.imread(path)"),
    ".txm .txrm": ("a Zeiss Xradia file", "export it as TIFF slices, and give their folder"),
    ".n5": ("an N5 data set", "convert it to OME-Zarr with Fiji's N5 export"),
    ".am .amiramesh": ("an Amira file", _BIO_FORMATS),
    ".h5 .hdf5 .nxs": _HDF5,
    ".nc": _NETCDF,
    ".mat": ("a MATLAB file", "in Python, pass its array: load_volume(scipy.io.loadmat(path)[name])"),
    ".npz": ("an archive of NumPy arrays", "save one of them as .npy, or pass numpy.load(path)[name]"),
    ".vtr .vts .vtu .pvti .vtm .vtkhdf": ("a VTK data set other than a .vti or .vtk image", _RESAMPLE),
    ".stl .obj .ply .vtp .gii": ("a surface mesh, which has no voxels", "give the scan that it was made from"),
}
_BY_START = {b"ZISRAWFILE": _CZI, b"\xda\xce\xbe\x0a": _ND2, b"\x89HDF\r\n": _HDF5, b"CDF\x01": _NETCDF}


def refuse_by_name(path: Path) -> None:
    """Raises if `path` ends as a format that is not read does."""
    name = path.name.lower().removesuffix(".gz").removesuffix(".bz2")
    # MRC tomograms end in .rec too, but have no header beside them.
    if name.endswith(".rec") and any(path.with_suffix(ending).is_file() for ending in (".par", ".PAR")):
        raise _refusal(*_PAR_REC)
    for endings, advice in _BY_ENDING.items():
        if name.endswith(tuple(endings.split())):
            raise _refusal(*advice)


def refuse_by_content(path: Path) -> None:
    """Raises if `path` begins as a format that is not read does."""
    with path.open("rb") as file:
        start = file.read(16)
    for signature, advice in _BY_START.items():
        if start.startswith(signature):
            raise _refusal(*advice)


def _refusal(name: str, advice: str) -> InputError:
    return InputError(f"it is {name}, a format that plenovol does not read; {advice}")
