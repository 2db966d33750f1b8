"""All that differs between Linux, macOS and Windows, and the compiler's one lock."""

import ctypes
import os
import sys
import threading
from collections.abc import Callable
from typing import BinaryIO

if sys.platform == "win32":
    import msvcrt

    _C_LIBRARY = ctypes.PyDLL("ucrtbase")
    _KERNEL, _SECURITY = ctypes.WinDLL("kernel32"), ctypes.WinDLL("advapi32")
    _OWNER_OF_FILE = 1, 1  # SE_FILE_OBJECT and OWNER_SECURITY_INFORMATION.
    _PROCESS_TOKEN = ctypes.c_void_p(-4)
    _OWNERS = 1, 4  # TokenUser, and TokenOwner: an elevated process gives its files to the administrators.
    _MEM_RESET, _PAGE_READWRITE = 0x80000, 4
    _WITHOUT_WAITING = 0  # No pipe lies among files.

    # llvmlite has no JITLink here. The older linker mishandles COFF, and may put sections over 2 GB apart.
    TRIPLE_SUFFIX, CODE_MODEL, HAS_JIT_LINK = "-elf", {"reloc": "static", "codemodel": "large"}, False
    # A C function that lets the system take pages back, and its arguments after their start and size.
    OFFER_PAGES, OFFER_ARGUMENTS = _KERNEL.VirtualAlloc, (_MEM_RESET, _PAGE_READWRITE)

    def around_fork(**hooks: Callable[[], object]) -> None:
        """Windows cannot fork."""

    def physical_memory() -> int:
        status = (ctypes.c_uint64 * 8)(64)  # A MEMORYSTATUSEX, which starts with its own size.
        _KERNEL.GlobalMemoryStatusEx(status)
        return int(status[1])

    def _identity(kind: int) -> "ctypes.Array[ctypes.c_void_p]":
        """A record whose first word points to one of this process's security identifiers."""
        record, size = (ctypes.c_void_p * 16)(), ctypes.byref(ctypes.c_uint32())
        _SECURITY.GetTokenInformation(_PROCESS_TOKEN, kind, record, ctypes.sizeof(record), size)
        return record

    def is_private(file: BinaryIO) -> bool:
        """Whether this user owns it. Who else may write it is left to the folder's access list."""
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(file.fileno()))
        owner, record = ctypes.c_void_p(), ctypes.c_void_p()
        wanted = ctypes.byref(owner), None, None, None, ctypes.byref(record)
        if _SECURITY.GetSecurityInfo(handle, *_OWNER_OF_FILE, *wanted):
            return False
        is_own = any(_SECURITY.EqualSid(owner, ctypes.c_void_p(it[0])) for it in map(_identity, _OWNERS))
        _KERNEL.LocalFree(record)
        return is_own

else:
    _C_LIBRARY = ctypes.PyDLL(None)
    _MADV_FREE = 8 if sys.platform == "linux" else 5  # `mmap` lacks it if Python was built on an old system.

    TRIPLE_SUFFIX, CODE_MODEL, HAS_JIT_LINK = "", {"reloc": "pic", "codemodel": "small"}, True
    OFFER_PAGES, OFFER_ARGUMENTS = _C_LIBRARY.madvise, (_MADV_FREE,)
    _WITHOUT_WAITING = os.O_NONBLOCK
    around_fork = os.register_at_fork

    def physical_memory() -> int:
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")

    def is_private(file: BinaryIO) -> bool:
        """Whether only this user can have written it."""
        status = os.fstat(file.fileno())
        return status.st_uid == os.geteuid() and not status.st_mode & 0o022


def opener(path: str, flags: int) -> int:
    """For `open`: a new file is private, and a named pipe is not waited for."""
    return os.open(path, flags | _WITHOUT_WAITING, 0o600)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


# With this argument, `OFFER_PAGES` asks for huge pages instead.
MADV_HUGEPAGE = 14 if sys.platform == "linux" else None

# How the names of its files begin. Homebrew keeps them outside the prefix.
STANDARD_LIBRARY = sys.base_prefix, os.path.dirname(threading.__file__), "<frozen"

# It sees what `os.environ` sets. A small call cannot afford the exceptions inside `os.environ.get`.
getenv = _C_LIBRARY.getenv
getenv.restype = ctypes.c_char_p

# Held for every use of LLVM, and for imports that are put off until they are needed. It is also held across
# `fork`, so that a child never inherits half a compilation or half a module.
LOCK = threading.RLock()
around_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)
