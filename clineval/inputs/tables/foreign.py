"""Formats that are not read, each with the way to export its table."""

from pathlib import Path

from clineval.errors import InputError

_NEVER_LOADED = "which is never loaded, because loading it can run code. If you trust it, export it in Python"
_TO_CSV = '.to_csv("cases.csv")'
_FORMATS = {
    ".rds": (
        "an R object, which is not read. Export it in R: "
        'write.csv(readRDS("{file}"), "cases.csv", row.names = FALSE)'
    ),
    ".rdata .rda": (
        "an R workspace, which is not read. Export its table in R: "
        'write.csv(get(load("{file}")[1]), "cases.csv", row.names = FALSE)'
    ),
    ".pkl .pickle": f'a pickle, {_NEVER_LOADED}: pandas.DataFrame(pandas.read_pickle("{{file}}")){_TO_CSV}',
    ".joblib": f'a joblib pickle, {_NEVER_LOADED}: pandas.DataFrame(joblib.load("{{file}}")){_TO_CSV}',
    ".pt .pth .ckpt": (
        f'a PyTorch pickle, {_NEVER_LOADED}: numpy.savez("cases.npz", **torch.load("{{file}}"))'
    ),
    ".npy": (
        "a single NumPy array, which has no names and is not read. Save it with the truth in Python: "
        'numpy.savez("cases.npz", y_true=y_true, probs=numpy.load("{file}"))'
    ),
    ".h5 .hdf5 .hdf .h5ad": (
        "an HDF5 file, which is not read. Save its arrays with numpy.savez or, if pandas wrote it, "
        f'export it in Python: pandas.read_hdf("{{file}}"){_TO_CSV}'
    ),
    ".mat": 'a MATLAB file, which is not read. Export its table in MATLAB: writetable(T, "cases.csv")',
    ".sas7bdat .xpt": (
        "a SAS data set, which is not read. Export it with PROC EXPORT, or in Python: "
        f'pandas.read_sas("{{file}}", encoding="infer"){_TO_CSV}'
    ),
    ".sqlite .db .mdb .accdb": "a database, which is not read. Export the table as CSV.",
    ".zip .7z .rar .tar .tgz .gz .bz2 .xz .zst": "an archive, which is not read. Unpack it first.",
    ".pdf": "a PDF document, which is not read. Give the table from which it was made, as .xlsx or CSV.",
    ".docx .doc .odt .rtf": "a Word document, which is not read. Paste its table into a workbook (.xlsx).",
    ".numbers": "an Apple Numbers file, which is not read. In Numbers, choose File > Export To > Excel.",
}
_BY_ENDING = {ending: words for endings, words in _FORMATS.items() for ending in endings.split()}


def is_foreign(path: Path) -> bool:
    return path.suffix.lower() in _BY_ENDING


def refuse_foreign(path: Path, ending: str) -> None:
    if ending in _BY_ENDING:
        raise InputError(f"{path.name} is {_BY_ENDING[ending].format(file=path.as_posix())}")
