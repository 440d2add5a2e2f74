import gzip

import pytest

from cureport.errors import InputError
from cureport.readers import read_cases
from cureport.study.schema import Data


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        raw = content.encode() if isinstance(content, str) else content
        (tmp_path / name).write_bytes(gzip.compress(raw) if name.endswith(".gz") else raw)
        return tmp_path / name

    return write


@pytest.fixture
def read(write):
    """Writes a file and reads its cases."""

    def read(name, content, variables=(), optional=(), **data):
        return read_cases(Data(path=[write(name, content)], **data), variables, optional)

    return read


@pytest.fixture
def refusal(read):
    """The message with which a file is refused."""

    def refusal(*arguments, **keywords):
        with pytest.raises(InputError) as error:
            read(*arguments, **keywords)
        return str(error.value)

    return refusal
