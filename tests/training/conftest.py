import pytest

from ecorl_ma.registry.loading import registered


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays out a third party's package as pip would, with one module and its entry points."""

    def install(module, source, entry_points):
        site = tmp_path / "site"
        info = site / f"{module}-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(entry_points)
        (site / f"{module}.py").write_text(source)
        monkeypatch.syspath_prepend(site)
        registered.cache_clear()

    yield install
    registered.cache_clear()
