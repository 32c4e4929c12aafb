"""What pyproject.toml cannot say: three folders become one namespace, and the compiled modules are optional."""

from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

FOLDERS = ("schemas", "models", "streams")


def dotted(path: Path) -> str:
    return ".".join(("mailstencil", *path.parts))


headers = [str(header) for header in Path("models").rglob("*.h")]
extensions = cythonize(
    [
        Extension(dotted(source.with_suffix("")), [str(source)], depends=headers)
        for source in sorted(Path("models").rglob("*.pyx"))
    ],
    language_level=3,
)
for extension in extensions:
    extension.optional = True  # each has a plain twin, for want of a compiler

setup(
    # Data folders are listed as packages too, which is how setuptools wants them named.
    packages=[
        dotted(path)
        for folder in FOLDERS
        for path in (Path(folder), *Path(folder).rglob("*"))
        if path.is_dir() and "__pycache__" not in path.parts
    ],
    package_dir={f"mailstencil.{folder}": folder for folder in FOLDERS},
    ext_modules=extensions,
    options={"build_ext": {"parallel": True}},
)
