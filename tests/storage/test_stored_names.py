import os

from hoc_pipeline.storage.stamps import Stamp, read_stamp, write_stamp


def test_a_stamp_keeps_a_file_name_that_is_not_utf_8(tmp_path):
    """As an archive from Windows leaves a texture's."""
    stamp = Stamp("fingerprint", {os.fsdecode(b"box/tea/caf\xe9.png"): "checksum"}, {})
    write_stamp(tmp_path, stamp)
    assert read_stamp(tmp_path) == stamp
