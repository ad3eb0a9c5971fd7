import errno

from videoevolve.core.errors import DiskFull, underlying


def test_a_group_is_reported_by_its_first_error_and_a_full_disk_by_name():
    other = OSError(errno.EACCES, "Permission denied")
    full = ExceptionGroup("", [ExceptionGroup("", [OSError(errno.EDQUOT, "Disk quota exceeded")]), other])
    assert isinstance(underlying(full), DiskFull) and "quota" in str(underlying(full))
    assert underlying(ExceptionGroup("", [other])) is other
