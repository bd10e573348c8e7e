"""Every name that the headers can give to a machine or a type of segment."""

from functools import cache
from itertools import product

from elftools.elf import enums

from binaudit.elf.tables.headers import machine_name
from binaudit.elf.tables.records import ByteOrder

COMMON_MACHINES = (
    "x86_64",
    "i686",
    "aarch64",
    "armv7l",
    "ppc64",
    "ppc64le",
    "s390x",
    "riscv64",
    "loongarch64",
    "cuda",
    "amdgpu",
    "bpf",
)

_ORDERS: tuple[ByteOrder, ...] = ("<", ">")


@cache
def machine_names() -> list[str]:
    names = set()
    for constant, bits, order in product(enums.ENUM_E_MACHINE, (32, 64), _ORDERS):
        names.add(machine_name(constant.removeprefix("EM_"), bits, order))
    return sorted(names)


@cache
def segment_types() -> list[str]:
    """Those of all machines."""
    constants = set()
    for table_name, table in vars(enums).items():
        if table_name.startswith("ENUM_P_TYPE"):
            constants.update(table)
    return sorted(name.removeprefix("PT_") for name in constants if name.startswith("PT_"))
