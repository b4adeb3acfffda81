import os
import subprocess
import sys
import tempfile

from litmine.store.temporary_directory import create_temporary_directory

KILLED_PROCESS_CODE = """
import os
from litmine.store.temporary_directory import create_temporary_directory
with create_temporary_directory() as directory:
    (directory / "ids").write_text("1")
    os.kill(os.getpid(), 9)
"""


def test_directory_of_a_killed_process_is_deleted_and_a_live_one_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with create_temporary_directory() as live_directory:
        (live_directory / "ids").write_text("1")
        environment = os.environ | {"TMPDIR": str(tmp_path)}
        subprocess.run([sys.executable, "-c", KILLED_PROCESS_CODE], env=environment, check=False)
        assert len(list(tmp_path.glob("*/ids"))) == 2
        with create_temporary_directory():
            assert list(tmp_path.glob("*/ids")) == [live_directory / "ids"]
    assert not list(tmp_path.iterdir())
