"""Confines this process where there is no bubblewrap: Landlock for files, seccomp for the rest."""

import ctypes
import errno
import os
import struct

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _MAKE_CHAR, _MAKE_BLOCK = 1, 2, 4, 8, 1 << 6, 1 << 11
_RIGHTS_BY_ABI = {1: 13, 2: 14, 3: 15, 4: 15}  # how many bits each version handles; 16 from version 5
_DEVICES = ("/dev/null", "/dev/zero", "/dev/urandom", "/dev/random")

# System calls, by their numbers on x86-64 and on ARM64. None means that it has no such call.
_DENIED = {
    "socket": (41, 198), "io_uring_setup": (425, 425),
    # Leaving the process group would outlive the run.
    "setsid": (112, 157), "setpgid": (109, 154),
    "ptrace": (101, 117), "process_vm_readv": (310, 270), "process_vm_writev": (311, 271),
    "pidfd_open": (434, 434), "setpriority": (141, 140), "perf_event_open": (298, 241), "bpf": (321, 280),
    "unshare": (272, 97), "setns": (308, 268), "userfaultfd": (323, 282),
    "add_key": (248, 217), "request_key": (249, 218), "keyctl": (250, 219),
    "shmget": (29, 194), "shmat": (30, 196), "shmctl": (31, 195), "semget": (64, 190), "semop": (65, 193),
    "semctl": (66, 191), "semtimedop": (220, 192), "msgget": (68, 186), "msgsnd": (69, 189), "msgrcv": (70, 188),
    "msgctl": (71, 187), "mq_open": (240, 180), "mq_unlink": (241, 181),
    # Landlock does not cover changes to a file's attributes.
    "chmod": (90, None), "fchmod": (91, 52), "fchmodat": (268, 53), "fchmodat2": (452, 452),
    "chown": (92, None), "fchown": (93, 55), "lchown": (94, None), "fchownat": (260, 54),
    "utime": (132, None), "utimes": (235, None), "futimesat": (261, None), "utimensat": (280, 88),
    "setxattr": (188, 5), "lsetxattr": (189, 6), "fsetxattr": (190, 7), "setxattrat": (463, 463),
    "removexattr": (197, 14), "lremovexattr": (198, 15), "fremovexattr": (199, 16), "removexattrat": (466, 466),
    "file_setattr": (469, 469), "truncate": (76, 45),
}  # fmt: skip
_SIGNALS = {
    "kill": (62, 129), "tkill": (200, 130), "tgkill": (234, 131), "rt_sigqueueinfo": (129, 138),
    "rt_tgsigqueueinfo": (297, 240), "pidfd_send_signal": (424, 424),
}  # fmt: skip
_SOCKETPAIR, _PRLIMIT, _CAPSET = (53, 199), (302, 261), (126, 91)
_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | errno.EPERM

_libc = ctypes.CDLL(None, use_errno=True)


def _checked(function: str, *arguments: int | bytes | None) -> int:
    result = getattr(_libc, function)(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
    if result < 0:
        raise OSError(f"{function} {arguments[0]!r} failed: {os.strerror(ctypes.get_errno())}")
    return int(result)


def _restrict_files(readable: list[str], scratch: str) -> int:
    abi = _checked("syscall", _CREATE_RULESET, None, 0, 1)
    everything = (1 << _RIGHTS_BY_ABI.get(abi, 16)) - 1
    attributes = struct.pack("QQQ", everything, 0, 3 if abi >= 6 else 0)  # 3: no signal or socket reaches out
    ruleset = _checked("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    rules = {path: _EXECUTE | _READ_FILE | (_READ_DIR if os.path.isdir(path) else 0) for path in readable}
    rules |= dict.fromkeys(_DEVICES, _READ_FILE | _WRITE_FILE) | {scratch: everything & ~(_MAKE_CHAR | _MAKE_BLOCK)}
    for path, rights in rules.items():
        descriptor = os.open(path, os.O_PATH)
        _checked("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, descriptor), 0)
        os.close(descriptor)
    _checked("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
    return abi


def _filter(column: int, architecture: int, abi: int) -> list[tuple[int, int, int, int]]:
    """Return a BPF program. An instruction is a code, two jumps (if true, if false) and a value."""
    refuse, allow = (_RETURN, 0, 0, _REFUSE), (_RETURN, 0, 0, _ALLOW)
    program = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, architecture), refuse]
    program += [(_LOAD, 0, 0, 0), (_IF_AT_LEAST, 0, 1, 0x40000000), refuse]  # the x32 calls
    for numbers in _DENIED.values():
        if (number := numbers[column]) is not None:
            program += [(_IF_EQUAL, 0, 1, number), refuse]
    # Calls allowed for one value of one argument. A datagram pair could still send to an outside address.
    only = [(_SOCKETPAIR[column], 1, 0xF, 1), (_PRLIMIT[column], 0, 0xFFFFFFFF, 0)]
    if abi < 6:
        only += [(numbers[column], 0, 0xFFFFFFFF, os.getpid()) for numbers in _SIGNALS.values()]
    for number, argument, mask, value in only:
        program += [(_IF_EQUAL, 0, 5, number), (_LOAD, 0, 0, 16 + 8 * argument), (_AND, 0, 0, mask)]
        program += [(_IF_EQUAL, 0, 1, value), allow, refuse]
    return [*program, allow]


def confine(readable: list[str], scratch: str) -> None:
    if (machine := os.uname().machine) not in _MACHINES:
        raise OSError(f"there is no seccomp filter for {machine}")
    column, architecture = _MACHINES[machine]
    _checked("prctl", 38, 1, 0, 0, 0)  # no new privileges, also across exec
    abi = _restrict_files(readable, scratch)
    _checked("syscall", _CAPSET[column], struct.pack("Ii", 0x20080522, 0), bytes(24))  # root keeps no capability
    program = _filter(column, architecture, abi)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *instruction) for instruction in program))
    _checked("prctl", 22, 2, struct.pack("HP", len(program), ctypes.addressof(code)), 0, 0)
