"""The version of clineval, and of what it runs on."""

__version__ = "0.1.0"

_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "statsmodels", "matplotlib", "reportlab")


def software_versions() -> dict[str, str]:
    """Return the versions of clineval, of Python and of the libraries on which the results depend."""
    # Imported here, so that --help does not wait for them.
    from importlib.metadata import version
    from platform import python_version

    return {"clineval": __version__, "Python": python_version()} | {
        name: version(name) for name in _LIBRARIES
    }
