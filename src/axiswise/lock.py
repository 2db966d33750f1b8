"""The compiler's one lock.

It is held for every use of LLVM, and for imports that are put off until they are needed. It is also held
across `fork`, so that a child never inherits half a compilation or half a module.
"""

import os
import threading

LOCK = threading.RLock()
os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)
