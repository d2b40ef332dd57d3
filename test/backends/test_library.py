"""The library of kernels must have been built from the headers that Python reads."""

import shutil

import pytest

from unisim_ros.backends import BackendError, CpuBackend, cpu, layout


@pytest.fixture
def headers(tmp_path, monkeypatch):
    copy = shutil.copytree(layout.KERNEL_FOLDER, tmp_path / "kernels")
    monkeypatch.setattr(layout, "KERNEL_FOLDER", copy)
    cpu.library.cache_clear()
    layout.headers.cache_clear()
    yield copy
    layout.headers.cache_clear()


def test_the_library_fits_its_headers_wherever_they_lie(headers):
    assert CpuBackend(threads=1).threads == 1


def test_headers_that_an_earlier_install_left_behind_are_not_read(headers):
    (headers / "data/gone.hpp").write_text("enum Driver { LEFT_BEHIND };")
    (headers / "data/dangling.hpp").symlink_to(headers / "nowhere.hpp")
    assert CpuBackend(threads=1).threads == 1
    assert "enum Driver" in layout.declarations()
    assert "LEFT_BEHIND" not in layout.declarations()


@pytest.mark.parametrize("header", ["collision/contacts.hpp", "models/drone.hpp"])
def test_a_library_is_refused_once_a_header_has_changed(headers, header):
    path = headers / header
    path.write_text(path.read_text().replace("0.5", "0.6"))
    with pytest.raises(BackendError, match="built from other sources; build the package again"):
        CpuBackend()
