"""What can be asked about a processor's code, and who answers for each machine."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from binaudit.code.addresses import AddressMap
from binaudit.code.arrays import Numbers
from binaudit.code.processors.arm import encodings as arm_encodings
from binaudit.code.processors.arm import stores as arm_stores
from binaudit.code.processors.arm.references import ArmReferences
from binaudit.code.processors.hits import ReferenceReader
from binaudit.code.processors.pieces import WantedPieces
from binaudit.code.processors.state import State
from binaudit.code.processors.x86 import encodings as x86_encodings
from binaudit.code.processors.x86 import stores as x86_stores
from binaudit.code.processors.x86.references import X86References
from binaudit.code.regions import Region
from binaudit.elf.facts import Facts

# From some code and its address, to sites in it and the address that each leads to.
_Scan = Callable[[bytes, int], tuple[Numbers, Numbers]]


@dataclass(frozen=True, kw_only=True)
class Processor:
    references: Callable[[Facts, AddressMap], ReferenceReader]
    address_loads: _Scan
    branches: _Scan
    # Where callers enter the PLT stub that reads its GOT slot at a site.
    stub_entry: Callable[[Region, int], int | None]
    # Where code may hold a wanted piece of a literal, and what some code at an address stores.
    literal_sites: Callable[[Region, WantedPieces], Iterator[int]]
    follow_stores: Callable[[State, bytes, int], None]
    # By type of relocation: the size of an operand that counts from its own end.
    end_relative_sizes: Mapping[int, int]
    has_literal_pools: bool  # whether whole addresses are stored among its code


PROCESSORS = {
    "x86_64": Processor(
        references=X86References,
        address_loads=x86_encodings.address_loads,
        branches=x86_encodings.branches,
        stub_entry=x86_encodings.stub_entry,
        literal_sites=x86_stores.literal_sites,
        follow_stores=x86_stores.follow,
        end_relative_sizes=x86_encodings.END_RELATIVE_SIZES,
        has_literal_pools=False,
    ),
    "aarch64": Processor(
        references=ArmReferences,
        address_loads=arm_encodings.address_loads,
        branches=arm_encodings.branches,
        stub_entry=arm_encodings.stub_entry,
        literal_sites=arm_stores.literal_sites,
        follow_stores=arm_stores.follow,
        end_relative_sizes={},
        has_literal_pools=True,
    ),
}
