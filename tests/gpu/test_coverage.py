"""How much of a file runs on a GPU, and from which driver on."""

import pytest

from binaudit.elf.facts import Facts
from binaudit.gpu import drivers
from binaudit.gpu.coverage import unit_need, units_by_route
from binaudit.gpu.drivers import Cuda
from tests.fixtures.devices import DEVICE
from tests.fixtures.parsers import window_of


@pytest.mark.parametrize(
    ("gpu", "counts", "driver"),
    [
        ("sm_89", (1, 0, 0), (Cuda(13, 0), "cubins of CUDA 13.0")),
        ("sm_121", (0, 1, 0), (Cuda(13, 0), "PTX 9.0")),
        ("sm_80", (0, 0, 1), None),
        ("gfx942", (0, 0, 0), None),
    ],
)
def test_coverage_of_a_fat_binary_from_nvcc_13(gpu, counts, driver):
    with window_of((DEVICE / "mixed.fatbin").read_bytes()) as window:
        units = units_by_route(Facts(window), gpu)
        needs = [unit_need(unit, gpu) for unit in units["native"] + units["ptx"]]
    assert (len(units["native"]), len(units["ptx"]), len(units["missing"])) == counts
    assert [(need.cuda, need.reason) for need in needs] == ([driver] if driver else [])


def test_ptx_versions_do_not_always_follow_cuda_versions():
    needs = [drivers.for_ptx((8, minor)) for minor in range(5, 10)]
    assert needs == [(12, 5), (12, 7), (12, 8), (12, 9), None]


def test_a_branch_outside_the_table_is_known_by_its_neighbours():
    driver = drivers.of_branch(540)
    assert [driver.supports(Cuda(12, minor)) for minor in (2, 3, 4)] == [True, None, False]
    assert drivers.of_branch(900).supports(Cuda(13, 0))
    assert drivers.of_branch(900).supports(Cuda(14, 0)) is None
