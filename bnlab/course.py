"""The course's notebooks: where they are installed, and how a student gets a copy."""

from pathlib import Path

from bnlab.errors import InputError
from bnlab.files import write_file

PACKAGE = Path(__file__).parent
# A wheel holds the notebooks inside the package. An editable install runs from the checkout, where they lie beside it.
NOTEBOOKS = PACKAGE / "notebooks" if (PACKAGE / "notebooks").is_dir() else PACKAGE.parent / "notebooks"
START = "00_start_here.ipynb"


def copy_course(folder: Path) -> tuple[list[Path], list[Path]]:
    """Copy the files that the folder lacks. Gives the names of those, and of the files that differ and were kept."""
    copied = []
    kept = []
    for source in sorted(NOTEBOOKS.rglob("*")):
        name = source.relative_to(NOTEBOOKS)
        if source.is_dir() or any(part.startswith((".", "__")) for part in name.parts):
            continue
        target = folder / name
        content = source.read_bytes()
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            if not target.exists():
                write_file(target, content)
                copied.append(name)
            elif target.read_bytes() != content:
                kept.append(name)
        except OSError as error:
            raise InputError(f"Cannot write {error.filename}: {error.strerror}. Choose another folder.") from None
    return copied, kept
