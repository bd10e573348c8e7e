"""The archive and package formats, one a file."""

from binaudit.inputs.formats.ar import Ar
from binaudit.inputs.formats.asar import Asar
from binaudit.inputs.formats.conda import Conda
from binaudit.inputs.formats.cpio import Cpio
from binaudit.inputs.formats.deb import Deb
from binaudit.inputs.formats.format import Format
from binaudit.inputs.formats.rpm import Rpm
from binaudit.inputs.formats.tar import Tar
from binaudit.inputs.formats.wheel import Wheel
from binaudit.inputs.formats.zip import Zip

# The first that recognises a file reads it, so a package stands before the archive that carries it.
FORMATS: list[Format] = [
    Conda(),
    Wheel(),
    Zip(),
    Deb(),
    Ar(),
    Rpm(),
    Cpio(),
    Asar(),
    Tar(),
]
